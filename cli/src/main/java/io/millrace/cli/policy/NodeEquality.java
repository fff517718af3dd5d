package io.millrace.cli.policy;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/**
 * Tells whether nodes say the same, whatever their lines, comments and quotes. Each distinct content gets a number, so a
 * node is walked once however many aliases name it.
 */
final class NodeEquality {
    private final Map<String, Integer> numbers = new HashMap<>();
    private final IdentityHashMap<Node, Integer> walked = new IdentityHashMap<>();

    private final Map<String, Node> oneSets;
    private final Map<String, Node> otherSets;

    /** For nodes of two files, with these sets. A reference to a set says what the set does. */
    NodeEquality(Map<String, Node> oneSets, Map<String, Node> otherSets) {
        this.oneSets = oneSets;
        this.otherSets = otherSets;
    }

    boolean same(Node one, Node other) {
        return number(one, oneSets) == number(other, otherSets);
    }

    private int number(Node node, Map<String, Node> sets) {
        Integer number = walked.get(node);
        if (number == null) {
            number = number(content(node, sets));
            walked.put(node, number);
        }
        return number;
    }

    private String content(Node node, Map<String, Node> sets) {
        if (node instanceof Node.Scalar scalar) {
            Node set = sets.get(scalar.text().strip());
            return set == null ? "text " + scalar.text() : "set " + number(set, sets) + " " + scalar.text();
        }
        List<Integer> parts = new ArrayList<>();
        if (node instanceof Node.Sequence sequence) {
            sequence.items().forEach(item -> parts.add(number(item, sets)));
            return "list " + parts;
        }
        if (node instanceof Node.Mapping mapping) {
            mapping.entries()
                    .forEach((key, value) -> parts.addAll(List.of(number("key " + key), number(value.node(), sets))));
            return "mapping " + parts;
        }
        return "nothing";
    }

    private int number(String content) {
        return numbers.computeIfAbsent(content, unseen -> numbers.size());
    }
}
