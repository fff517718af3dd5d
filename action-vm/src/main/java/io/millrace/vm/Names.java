package io.millrace.vm;

import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** Looks up the words of microcode text, and says which was probably meant when one is unknown. */
final class Names {
    private static final int MAX_SHOWN = 48;

    private Names() {}

    static <T> T find(String kind, String word, List<T> choices, Function<T, String> label) {
        String name = word.toLowerCase(Locale.ROOT);
        for (T choice : choices) {
            if (label.apply(choice).equals(name)) {
                return choice;
            }
        }
        String start = name.substring(0, Math.min(name.length(), MAX_SHOWN));
        T nearest = Collections.min(choices, Comparator.comparingInt(choice -> distance(start, label.apply(choice))));
        throw new IllegalArgumentException(
                "unknown " + kind + " " + quote(word) + "; did you mean '" + label.apply(nearest) + "'?");
    }

    /** The user's text, short and safe to print. */
    static String quote(String text) {
        StringBuilder shown = new StringBuilder("'");
        for (int i = 0; i < Math.min(text.length(), MAX_SHOWN); i++) {
            char c = text.charAt(i);
            shown.append(c >= ' ' && c <= '~' ? String.valueOf(c) : "\\u%04x".formatted((int) c));
        }
        return shown.append(text.length() > MAX_SHOWN ? "...'" : "'").toString();
    }

    /** Insertions and deletions only, so that a part of a name ("ttl") is nearer to it than to other short names. */
    private static int distance(String a, String b) {
        int[][] common = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i < a.length(); i++) {
            for (int j = 0; j < b.length(); j++) {
                common[i + 1][j + 1] =
                        a.charAt(i) == b.charAt(j) ? common[i][j] + 1 : Math.max(common[i][j + 1], common[i + 1][j]);
            }
        }
        int kept = common[a.length()][b.length()];
        return 2 * (a.length() - kept) + (b.length() - kept);
    }
}
