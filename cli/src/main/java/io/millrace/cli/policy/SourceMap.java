package io.millrace.cli.policy;

import static java.util.stream.Collectors.joining;

import io.millrace.engine.Explanation;
import io.millrace.engine.Prefix;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Finds, in a policy's file, the layers and rules that an engine names by number. Immutable. */
public final class SourceMap {
    /** {@code at} is {@code FILE:LINE}, and {@code text} what is written there, on one short line. */
    public record Location(String at, String text) {}

    private static final int MAX_ITEMS = 8;
    /** In the name of an answer: a branch's prefix, and the place of a layer there. */
    private static final Pattern BRANCH = Pattern.compile("branch (\\S+), layer (\\d+): ");

    private final String file;
    private final Map<String, Node> ports = new HashMap<>();

    SourceMap(String file, List<Policy.ParsedPort> parsed) {
        this.file = file;
        parsed.forEach(port -> ports.put(port.port().name(), port.text()));
    }

    /** The ACL's rule or the balancer's service that gave an answer, or else its layer, which may be in a branch. */
    public Optional<Location> of(Explanation.Ruling answer) {
        Optional<Node> layer = Optional.ofNullable(ports.get(answer.port()))
                .flatMap(node -> entry(node, "layers"))
                .flatMap(layers -> item(layers, answer.layer() - 1));
        for (MatchResult step : BRANCH.matcher(answer.name()).results().toList()) {
            layer = layer.flatMap(node -> entry(node, Layers.BRANCH))
                    .flatMap(branch -> layersOf(branch, Prefix.of(step.group(1))))
                    .flatMap(layers -> item(layers, Integer.parseInt(step.group(2)) - 1));
        }
        return locate(layer, answer);
    }

    private Optional<Location> locate(Optional<Node> layer, Explanation.Ruling answer) {
        Optional<Node> acl = layer.flatMap(node -> entry(node, "acl"));
        return acl.flatMap(node -> entry(node, answer.outbound() ? "out" : "in"))
                .or(() -> layer.flatMap(node -> entry(node, "balancer")).flatMap(node -> entry(node, "services")))
                .flatMap(rules -> item(rules, answer.rule() - 1))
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

    private static Optional<Node> layersOf(Node branch, Prefix prefix) {
        return ((Node.Mapping) branch)
                .entries().values().stream()
                        .filter(entry -> Prefix.of(entry.name().strip()).equals(prefix))
                        .map(Value::node)
                        .findFirst();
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
