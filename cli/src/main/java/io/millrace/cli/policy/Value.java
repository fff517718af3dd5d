package io.millrace.cli.policy;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A node with its key, and methods to read it as the type that the key takes. A value that does not fit causes a
 * {@link PolicyLineException} at its line.
 *
 * @param name its key, or its list's
 * @param line of its key, or of the item
 */
record Value(String name, int line, Node node) {
    private static final List<String> YES_AND_NO = List.of("true", "false", "yes", "no", "on", "off");

    boolean isEmpty() {
        return node instanceof Node.Empty;
    }

    /** Quoted or not, without the space around it. */
    String text() {
        if (node instanceof Node.Scalar scalar) {
            return scalar.text().strip();
        }
        throw expected("one value");
    }

    /** The text as a builder or a parser reads it. */
    <T> T as(Function<String, T> parser) {
        String text = text();
        return build(() -> parser.apply(text));
    }

    /** Decimal, whatever zeros lead it. */
    int integer(int min, int max) {
        String text = text();
        long number = text.matches("[0-9]{1,18}") ? Long.parseLong(text) : -1;
        if (number < min || number > max) {
            throw expected("a whole number from " + min + " to " + max);
        }
        return (int) number;
    }

    boolean bool() {
        int index = YES_AND_NO.indexOf(text().toLowerCase(Locale.ROOT));
        if (index < 0) {
            throw expected("true or false");
        }
        return index % 2 == 0;
    }

    /** One of these lower-case words, written in any case. */
    String oneOf(List<String> words) {
        String word = text().toLowerCase(Locale.ROOT);
        if (!words.contains(word)) {
            throw error("unknown " + name + " " + MessageText.quote(text()) + MessageText.advice(word, words));
        }
        return word;
    }

    /** A constant by its name, written in any case. */
    <E extends Enum<E>> E oneOf(Class<E> type) {
        List<String> words = Arrays.stream(type.getEnumConstants())
                .map(constant -> constant.name().toLowerCase(Locale.ROOT))
                .toList();
        return type.getEnumConstants()[words.indexOf(oneOf(words))];
    }

    /** Reads a list. A key with no value reads as an empty list. */
    List<Value> list() {
        if (node instanceof Node.Sequence sequence) {
            return sequence.items().stream()
                    .map(item -> new Value(name, item.line(), item))
                    .toList();
        }
        if (isEmpty()) {
            return List.of();
        }
        throw expected("a list, with '- ' before each item");
    }

    List<Value> oneOrList() {
        return node instanceof Node.Sequence ? list() : List.of(this);
    }

    /**
     * Passes one value or a list to a builder. If the builder refuses, a binary search finds the first bad item, so
     * that the error has its line.
     */
    <T> T asAll(Function<String[], T> builder) {
        List<Value> items = oneOrList();
        String[] texts = items.stream().map(Value::text).toArray(String[]::new);
        try {
            return builder.apply(texts);
        } catch (IllegalArgumentException whole) {
            IllegalArgumentException refusal = whole;
            int taken = 0;
            int refused = texts.length;
            while (refused - taken > 1) {
                int count = (taken + refused) >>> 1;
                try {
                    var unused = builder.apply(Arrays.copyOf(texts, count));
                    taken = count;
                } catch (IllegalArgumentException part) {
                    refusal = part;
                    refused = count;
                }
            }
            throw (items.isEmpty() ? this : items.get(taken)).refused(refusal);
        }
    }

    /** A mapping whose keys are the user's own, such as ports' names. */
    List<Value> entries() {
        if (node instanceof Node.Mapping mapping) {
            return List.copyOf(mapping.entries().values());
        }
        throw expected("a mapping ('key: value', or {} for an empty one)");
    }

    /** An entry's key, to be read as a value is. */
    Value key(String role) {
        return new Value(role, line, new Node.Scalar(line, name, false));
    }

    /** Reads a mapping that may have only these keys. A key with no value reads as an empty mapping. */
    Settings settings(List<String> keys) {
        return new Settings(this, isEmpty() ? List.of() : entries(), keys);
    }

    /** An item such as {@code allow: ...}, whose one key says what it is. */
    Value onlyEntry(String what, List<String> kinds) {
        if (!(node instanceof Node.Mapping) || entries().isEmpty()) {
            throw error("a %s is 'KIND: {...}', where KIND is one of %s".formatted(what, String.join(", ", kinds)));
        }
        List<Value> entries = entries();
        Value first = entries.get(0);
        if (!kinds.contains(first.name)) {
            throw new PolicyLineException(
                    first.line,
                    "unknown " + what + " " + MessageText.quote(first.name) + MessageText.advice(first.name, kinds));
        }
        if (entries.size() > 1) {
            Value second = entries.get(1);
            throw new PolicyLineException(
                    second.line,
                    "a %s has one key; indent %s under '%s', or start a new item with '- '"
                            .formatted(what, MessageText.quote(second.name), first.name));
        }
        return first;
    }

    /** Runs a builder, and gives its refusal this value's line. */
    <T> T build(Supplier<T> builder) {
        try {
            return builder.get();
        } catch (IllegalArgumentException refusal) {
            throw refused(refusal);
        }
    }

    PolicyLineException error(String cause) {
        return new PolicyLineException(node instanceof Node.Scalar ? node.line() : line, cause);
    }

    PolicyLineException expected(String what) {
        String subject = MessageText.shorten(name);
        if (isEmpty()) {
            return error(subject + " has no value; it takes " + what);
        }
        String found = node instanceof Node.Scalar scalar
                ? MessageText.quote(scalar.text())
                : node instanceof Node.Sequence ? "a list" : "a mapping";
        return error(subject + " must be " + what + ", not " + found);
    }

    private PolicyLineException refused(IllegalArgumentException refusal) {
        String cause = String.valueOf(refusal.getMessage());
        return error(cause.startsWith(name + " ") ? cause : MessageText.shorten(name) + ": " + cause);
    }
}
