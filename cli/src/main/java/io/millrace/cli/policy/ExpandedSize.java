package io.millrace.cli.policy;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;

/** Adds up the size that aliases expand a policy to, and refuses one that is too large. */
final class ExpandedSize {
    /** No file within the other limits reaches it without aliases. */
    private static final long MAX_VALUES = 2L * YamlTree.MAX_VALUES;

    private final Set<Node> counted = Collections.newSetFromMap(new IdentityHashMap<>());
    private long values;

    void add(Value part) {
        values += part.node().expandedSize();
        if (values > MAX_VALUES) {
            throw part.error("aliases expand the policy to more than " + MAX_VALUES
                    + " values; an alias of a whole layer counts only once");
        }
    }

    /** A whole layer that aliases repeat is read once, and so counts once. */
    void addLayer(Value layer) {
        if (counted.add(layer.node())) {
            add(layer);
        }
    }
}
