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

    boolean same(Node one, Node other) {
        return number(one) == number(other);
    }

    private int number(Node node) {
        Integer number = walked.get(node);
        if (number == null) {
            number = number(content(node));
            walked.put(node, number);
        }
        return number;
    }

    private String content(Node node) {
        if (node instanceof Node.Scalar scalar) {
            return "text " + scalar.text();
        }
        List<Integer> parts = new ArrayList<>();
        if (node instanceof Node.Sequence sequence) {
            sequence.items().forEach(item -> parts.add(number(item)));
            return "list " + parts;
        }
        if (node instanceof Node.Mapping mapping) {
            mapping.entries()
                    .forEach((key, value) -> parts.addAll(List.of(number("key " + key), number(value.node()))));
            return "mapping " + parts;
        }
        return "nothing";
    }

    private int number(String content) {
        return numbers.computeIfAbsent(content, unseen -> numbers.size());
    }
}
