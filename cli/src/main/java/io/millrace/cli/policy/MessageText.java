package io.millrace.cli.policy;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;

/** Quotes and shortens the user's text for error messages, and suggests corrections. */
final class MessageText {
    private static final int MAX_CHARS = 100;
    private static final int MAX_LISTED = 16;

    private MessageText() {}

    static String quote(String text) {
        return "'" + shorten(text) + "'";
    }

    static String shorten(String text) {
        return text.length() > MAX_CHARS ? text.substring(0, MAX_CHARS) + "..." : text;
    }

    /** What to write instead of {@code wrong}: the nearest valid word if one is near, and all of them if they are few. */
    static String advice(String wrong, Collection<String> valid) {
        String guess = nearest(shorten(wrong).toLowerCase(Locale.ROOT), valid)
                .map(word -> "; did you mean " + quote(word) + "?")
                .orElse("");
        return valid.size() > MAX_LISTED ? guess : guess + " (valid: " + String.join(", ", valid) + ")";
    }

    private static Optional<String> nearest(String wrong, Collection<String> valid) {
        return valid.stream()
                .filter(word -> wrong.startsWith(word)
                        || word.startsWith(wrong)
                        || 2 * distance(wrong, word) <= Math.max(wrong.length(), word.length()))
                .min(Comparator.comparingInt(word -> distance(wrong, word)));
    }

    /** The fewest insertions, deletions, changes and swaps of neighbours that turn one into the other. */
    private static int distance(String a, String b) {
        int[][] edits = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i <= a.length(); i++) {
            for (int j = 0; j <= b.length(); j++) {
                if (i == 0 || j == 0) {
                    edits[i][j] = i + j;
                    continue;
                }
                int changed = edits[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                edits[i][j] = Math.min(changed, 1 + Math.min(edits[i - 1][j], edits[i][j - 1]));
                if (i > 1 && j > 1 && a.charAt(i - 1) == b.charAt(j - 2) && a.charAt(i - 2) == b.charAt(j - 1)) {
                    edits[i][j] = Math.min(edits[i][j], edits[i - 2][j - 2] + 1);
                }
            }
        }
        return edits[a.length()][b.length()];
    }
}
