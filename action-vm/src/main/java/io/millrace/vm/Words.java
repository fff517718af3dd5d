package io.millrace.vm;

import static io.millrace.vm.Names.quote;

import java.util.List;
import java.util.regex.Pattern;

/** One line of microcode text, read word by word. */
final class Words {
    private static final Pattern SPACE = Pattern.compile("\\s+");

    private final String[] words;
    private int next;

    Words(String line) {
        words = SPACE.split(line, -1);
    }

    boolean hasNext() {
        return next < words.length;
    }

    String next(String expected) {
        if (!hasNext()) {
            throw new IllegalArgumentException("expected " + expected + " after " + quote(words[next - 1]));
        }
        return words[next++];
    }

    /** Takes the next word if it is this one. */
    boolean accept(String word) {
        boolean found = hasNext() && words[next].equalsIgnoreCase(word);
        next += found ? 1 : 0;
        return found;
    }

    void requireEnd() {
        if (hasNext()) {
            throw new IllegalArgumentException("unexpected " + quote(words[next]) + "; write one instruction a line");
        }
    }

    FieldRef field() {
        return field(next("a field"));
    }

    /** An operand, a field or a literal. */
    Value value() {
        return valueOf(next("a value"));
    }

    static Value valueOf(String word) {
        if (word.startsWith("$")) {
            return Value.operand(Literals.integer("an operand's offset", word.substring(1)));
        }
        // Every field's name has a dot or an underscore; of the literals that start with a letter, only some with a
        // colon do.
        boolean named = Character.isLetter(word.charAt(0)) && !word.contains(":");
        return named && (word.contains(".") || word.contains("_")) ? Value.of(field(word)) : Value.of(word);
    }

    /** What comes before any {@code @group}. */
    static String nameOf(String word) {
        int at = word.indexOf('@');
        return at < 0 ? word : word.substring(0, at);
    }

    static int groupOf(String word) {
        int at = word.indexOf('@');
        return at < 0 ? 0 : Literals.integer("a header group", word.substring(at + 1));
    }

    private static FieldRef field(String word) {
        return Names.find("field", nameOf(word), List.of(Field.values()), Field::label)
                .in(groupOf(word));
    }
}
