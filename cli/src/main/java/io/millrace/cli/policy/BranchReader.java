package io.millrace.cli.policy;

import io.millrace.engine.Layer;
import io.millrace.engine.Prefix;
import io.millrace.policy.Branch;
import java.util.IdentityHashMap;
import java.util.List;

final class BranchReader {
    private BranchReader() {}

    static Branch read(Value layer, Layers layers) {
        Branch.Builder branch = Branch.builder();
        IdentityHashMap<Node, List<Layer>> stacks = new IdentityHashMap<>();
        for (Value entry : layer.entries()) {
            Prefix prefix = entry.key("a branch's prefix").as(Prefix::of);
            if (entry.isEmpty()) { // a prefix that lost its layers must not come to pass everything
                throw entry.expected("a list of layers, or [] to pass its packets as they are");
            }
            List<Layer> stack = stacks.computeIfAbsent(entry.node(), node -> layers.read(entry.list()));
            entry.build(() -> branch.on(prefix, stack));
        }
        return branch.build();
    }
}
