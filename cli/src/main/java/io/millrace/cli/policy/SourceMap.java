package io.millrace.cli.policy;

import static java.util.stream.Collectors.joining;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds, in a policy's file, the layers and rules that an engine names by number. Immutable. */
public final class SourceMap {
    /** {@code at} is {@code FILE:LINE}, and {@code text} what is written there, on one short line. */
    public record Location(String at, String text) {}

    private static final int MAX_ITEMS = 8;

    private final String file;
    private final Map<String, Node> ports = new HashMap<>();

    SourceMap(String file, List<Policy.ParsedPort> parsed) {
        this.file = file;
        parsed.forEach(port -> ports.put(port.port().name(), port.text()));
    }

    /** An ACL's rule or a balancer's service, or with a negative {@code rule} the layer itself. Both count from 0. */
    public Optional<Location> of(String port, int position, boolean outbound, int rule) {
        Optional<Node> layer = Optional.ofNullable(ports.get(port))
                .flatMap(node -> entry(node, "layers"))
                .flatMap(layers -> item(layers, position));
        Optional<Node> acl = layer.flatMap(node -> entry(node, "acl"));
        return acl.flatMap(node -> entry(node, outbound ? "out" : "in"))
                .or(() -> layer.flatMap(node -> entry(node, "balancer")).flatMap(node -> entry(node, "services")))
                .flatMap(rules -> item(rules, rule))
                .map(this::location)
                .or(() -> layer.map(
                        node -> acl.isPresent() ? new Location(at(node), "no rule matches") : location(node)));
    }

    /** A layer or a rule is a mapping of one key, which reads best without its braces. */
    private Location location(Node node) {
        String text = text(node, 4);
        return new Location(at(node), MessageText.shorten(text.substring(1, text.length() - 1)));
    }

    private String at(Node node) {
        return file + ":" + node.line();
    }

    private static Optional<Node> entry(Node node, String key) {
        return node instanceof Node.Mapping mapping
                ? Optional.ofNullable(mapping.entries().get(key)).map(Value::node)
                : Optional.empty();
    }

    private static Optional<Node> item(Node node, int index) {
        return node instanceof Node.Sequence list
                        && index >= 0
                        && index < list.items().size()
                ? Optional.of(list.items().get(index))
                : Optional.empty();
    }

    private static String text(Node node, int depth) {
        if (node instanceof Node.Scalar scalar) {
            return MessageText.shorten(scalar.text()).strip().replace('\n', ' ');
        }
        if (depth == 0) {
            return "...";
        }
        if (node instanceof Node.Sequence list) {
            return list.items().stream()
                    .limit(MAX_ITEMS)
                    .map(item -> text(item, depth - 1))
                    .collect(joining(", ", "[", list.items().size() > MAX_ITEMS ? ", ...]" : "]"));
        }
        if (node instanceof Node.Mapping mapping) {
            return mapping.entries().values().stream()
                    .limit(MAX_ITEMS)
                    .map(value -> value.name() + ": " + text(value.node(), depth - 1))
                    .collect(joining(", ", "{", mapping.entries().size() > MAX_ITEMS ? ", ...}" : "}"));
        }
        return "";
    }
}
