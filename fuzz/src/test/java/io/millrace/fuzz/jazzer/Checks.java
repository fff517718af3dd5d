package io.millrace.fuzz.jazzer;

import java.util.Objects;
import java.util.regex.Pattern;

/** Assertions that cost nothing until they fail, which AssertJ's do not. */
final class Checks {
    private static final int MAX_MESSAGE_CHARS = 600;
    private static final Pattern UNFIT = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Cs}\\p{Zl}\\p{Zp}]");

    private Checks() {}

    static void holds(boolean condition, String claim) {
        if (!condition) {
            throw new AssertionError("it does not hold that " + claim);
        }
    }

    static void same(Object expected, Object actual, String what) {
        if (!Objects.equals(expected, actual)) {
            throw new AssertionError("%s should be%n%s%nbut is%n%s".formatted(what, expected, actual));
        }
    }

    /** A message is short, and can neither break its line nor drive a terminal. */
    static void oneLine(String message) {
        if (message.isBlank()
                || message.length() > MAX_MESSAGE_CHARS
                || UNFIT.matcher(message).find()) {
            throw new AssertionError("not one short, printable line: " + message);
        }
    }
}
