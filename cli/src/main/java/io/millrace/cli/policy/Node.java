package io.millrace.cli.policy;

import java.util.List;
import java.util.Map;

/** A part of the document. An alias is the very node that its anchor names, so compare nodes by identity. */
sealed interface Node {
    /** Where it starts, from 1. */
    int line();

    /** About how many values it would hold with its aliases written out. */
    long expandedSize();

    /** Nothing, {@code null} or {@code ~}. */
    record Empty(int line) implements Node {
        @Override
        public long expandedSize() {
            return 1;
        }
    }

    /** The text as it was typed. A {@code block} follows a {@code |}, and keeps its lines. */
    record Scalar(int line, String text, boolean block) implements Node {
        private static final int CHARS_PER_VALUE = 32;

        @Override
        public long expandedSize() {
            return 1L + text.length() / CHARS_PER_VALUE;
        }
    }

    record Sequence(int line, List<Node> items, long expandedSize) implements Node {}

    /** In the file's order. */
    record Mapping(int line, Map<String, Value> entries, long expandedSize) implements Node {}
}
