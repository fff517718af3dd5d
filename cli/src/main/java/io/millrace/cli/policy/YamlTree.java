package io.millrace.cli.policy;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.NodeEvent;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.parser.Parser;
import org.snakeyaml.engine.v2.parser.ParserImpl;
import org.snakeyaml.engine.v2.scanner.StreamReader;

/**
 * Composes SnakeYAML's events into {@link Node}s. SnakeYAML's own composer has no limit on depth, and limits the number
 * of aliases, whereas we need their expanded size. No scalar is given a type here, so {@code 010}, {@code no} and a MAC
 * stay as they were typed.
 */
final class YamlTree {
    static final int MAX_DEPTH = 32;
    static final int MAX_VALUES = 2_000_000;

    /** The scanner copies an unfinished token at each refill, so a small buffer makes a long one quadratic. */
    private static final int MAX_BUFFER_CHARS = 1 << 22;
    /** Sizes saturate at this value, which is far above any limit and far from overflow. */
    private static final long MAX_EXPANDED_SIZE = 1L << 40;

    private static final String MERGE = "<<";
    private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");
    private static final Pattern BARE_IPV6 = Pattern.compile("[\\s\\[,](::|\\[[\\p{XDigit}:.]{2,45}]:\\d)");

    private final Parser parser;
    private final Map<String, Node> anchors = new HashMap<>();
    private int values;

    private YamlTree(Parser parser) {
        this.parser = parser;
    }

    static Node of(String text) {
        LoadSettings settings = LoadSettings.builder()
                .setCodePointLimit(Integer.MAX_VALUE)
                .setBufferSize(Math.min(text.length() + 1, MAX_BUFFER_CHARS))
                .build();
        StreamReader reader = new StreamReader(settings, text);
        try {
            return new YamlTree(new ParserImpl(settings, reader)).onlyDocument();
        } catch (MarkedYamlEngineException e) {
            throw syntax(e, text);
        } catch (YamlEngineException | IllegalArgumentException e) { // the second, for an escape beyond Unicode
            throw new PolicyLineException(
                    reader.getLine() + 1, "bad YAML: " + MessageText.shorten(String.valueOf(e.getMessage())));
        }
    }

    private Node onlyDocument() {
        Node root = null;
        parser.next();
        while (!parser.checkEvent(Event.ID.StreamEnd)) {
            int line = lineOf(parser.next().getStartMark());
            Node document = node(0);
            parser.next();
            if (!(document instanceof Node.Empty)) {
                if (root != null) {
                    throw new PolicyLineException(line, "a second document starts here; a policy file holds one");
                }
                root = document;
            }
        }
        if (root == null) {
            throw new PolicyLineException(1, "the file is empty; a policy needs 'uplink' and 'ports'");
        }
        return root;
    }

    private Node node(int depth) {
        NodeEvent event = (NodeEvent) parser.next();
        int line = lineOf(event.getStartMark());
        count(1, line);
        if (event instanceof AliasEvent alias) {
            return anchored(alias.getAlias().getValue(), line);
        }
        if (depth > MAX_DEPTH) {
            throw new PolicyLineException(line, "nested more than " + MAX_DEPTH + " deep");
        }
        Node node;
        if (event instanceof ScalarEvent scalar) {
            refuseTag(scalar.getTag(), line);
            node = scalar.isPlain() && NULLS.contains(scalar.getValue())
                    ? new Node.Empty(line)
                    : new Node.Scalar(line, scalar.getValue(), scalar.isLiteral());
        } else {
            refuseTag(((CollectionStartEvent) event).getTag(), line);
            node = event.getEventId() == Event.ID.SequenceStart ? sequence(line, depth) : mapping(line, depth);
            parser.next();
        }
        event.getAnchor().ifPresent(anchor -> anchors.put(anchor.getValue(), node));
        return node;
    }

    private Node sequence(int line, int depth) {
        List<Node> items = new ArrayList<>();
        long expandedSize = 1;
        while (!parser.checkEvent(Event.ID.SequenceEnd)) {
            Node item = node(depth + 1);
            items.add(item);
            expandedSize += item.expandedSize();
        }
        return new Node.Sequence(line, items, Math.min(expandedSize, MAX_EXPANDED_SIZE));
    }

    private Node mapping(int line, int depth) {
        Map<String, Value> entries = new LinkedHashMap<>();
        long expandedSize = 1;
        while (!parser.checkEvent(Event.ID.MappingEnd)) {
            int keyLine = lineOf(parser.peekEvent().getStartMark());
            if (!(node(depth + 1) instanceof Node.Scalar key)) {
                throw new PolicyLineException(keyLine, "a key must be a name, not a list, a mapping or nothing");
            }
            Value earlier = entries.get(key.text());
            if (earlier != null) {
                throw new PolicyLineException(
                        keyLine,
                        "repeated key " + MessageText.quote(key.text()) + "; the first is on line " + earlier.line());
            }
            Node value = node(depth + 1);
            entries.put(key.text(), new Value(key.text(), keyLine, value));
            expandedSize += key.expandedSize() + value.expandedSize();
        }
        merge(entries);
        return new Node.Mapping(line, entries, Math.min(expandedSize, MAX_EXPANDED_SIZE));
    }

    /** {@code <<: *defaults} adds the keys that the mapping lacks. */
    private void merge(Map<String, Value> entries) {
        Value merged = entries.remove(MERGE);
        if (merged != null) {
            for (Value source : merged.oneOrList()) {
                List<Value> inherited = source.entries();
                count(1 + inherited.size(), merged.line());
                inherited.forEach(entry -> entries.putIfAbsent(entry.name(), entry));
            }
        }
    }

    private Node anchored(String name, int line) {
        Node node = anchors.get(name);
        if (node == null) {
            throw new PolicyLineException(
                    line, "alias " + MessageText.quote("*" + name) + " names no anchor that ends before it");
        }
        return node;
    }

    private void count(int more, int line) {
        values += more;
        if (values > MAX_VALUES) {
            throw new PolicyLineException(line, "the policy has more than " + MAX_VALUES + " keys and values");
        }
    }

    /** Someone who writes {@code dst_port: ! 22} means "not 22", and YAML would read 22. */
    private static void refuseTag(Optional<String> tag, int line) {
        if (tag.isPresent()) {
            throw new PolicyLineException(
                    line, "'!' starts a YAML tag, which a policy cannot have; to exclude, use an earlier rule");
        }
    }

    private static PolicyLineException syntax(MarkedYamlEngineException failure, String text) {
        int line = Math.min(lineOf(failure.getProblemMark()), (int) text.lines().count());
        int opened = failure.getContextMark().isPresent() ? lineOf(failure.getContextMark()) : line;
        boolean misaligned = failure.getProblem().matches("expected <block end>, but found '<block.*");
        String cause = "bad YAML: "
                + (misaligned
                        ? "this line's indentation fits nothing above it"
                        : MessageText.shorten(failure.getProblem()));
        if (opened < line) {
            cause += " (" + failure.getContext() + " from line " + opened + ")";
        }
        if (BARE_IPV6
                .matcher(text.lines().skip(line - 1).findFirst().orElse(""))
                .find()) {
            cause += "; put the IPv6 address in quotes";
        }
        return new PolicyLineException(line, cause);
    }

    private static int lineOf(Optional<Mark> mark) {
        return mark.isPresent() ? mark.get().getLine() + 1 : 1;
    }
}
