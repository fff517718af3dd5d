package io.millrace.cli.policy;

import io.millrace.engine.Decision;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/** Adds up the size that aliases expand a policy to, and refuses one that is too large. */
final class ExpandedSize {
    /** No file within the other limits reaches it without aliases. */
    private static final long MAX_VALUES = 2L * YamlTree.MAX_VALUES;

    private final Set<Node> counted = Collections.newSetFromMap(new IdentityHashMap<>());
    private long values;

    void add(Value part) {
        add(part, part.node().expandedSize());
    }

    /** A whole layer that aliases repeat is read once, and so counts once. */
    void addLayers(List<Value> items) {
        addLayers(items, 0);
    }

    /** Nesting is checked here, before anything is read, since aliases can nest deeper than a stack. */
    private void addLayers(List<Value> items, int nesting) {
        for (Value layer : Layers.listed(items)) {
            if (!counted.add(layer.node())) {
                continue;
            }
            if (!layer.name().equals(Layers.BRANCH)) {
                add(layer);
            } else if (nesting == Decision.MAX_NESTING) {
                throw layer.error("branches are nested more than " + nesting + " deep");
            } else {
                for (Value prefix : layer.entries()) {
                    add(prefix, 1 + prefix.list().size());
                    addLayers(prefix.list(), nesting + 1);
                }
            }
        }
    }

    private void add(Value part, long size) {
        values += size;
        if (values > MAX_VALUES) {
            throw part.error("aliases expand the policy to more than " + MAX_VALUES
                    + " values; an alias of a whole layer counts only once");
        }
    }
}
