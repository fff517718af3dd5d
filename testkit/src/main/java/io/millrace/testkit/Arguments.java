package io.millrace.testkit;

import java.util.Objects;
import java.util.regex.Pattern;

/** Refuses what would not fit its field, since a test of a silently different frame proves nothing. */
final class Arguments {
    private static final Pattern MAC = Pattern.compile("\\p{XDigit}{2}(:\\p{XDigit}{2}){5}");

    private Arguments() {}

    static int unsigned(String name, int value, int bits) {
        return inRange(name, value, 0, (1 << bits) - 1);
    }

    static int inRange(String name, int value, int min, int max) {
        if (value < min || value > max) {
            throw new IllegalArgumentException(name + " is " + min + " to " + max + ", not " + value);
        }
        return value;
    }

    static int size(String name, int bytes) {
        if (bytes < 0) {
            throw new IllegalArgumentException(name + " is 0 or more bytes, not " + bytes);
        }
        return bytes;
    }

    static byte[] atMost(String name, byte[] bytes, int maxBytes) {
        if (bytes.length > maxBytes) {
            throw new IllegalArgumentException(name + " may have " + maxBytes + " bytes, not " + bytes.length);
        }
        return bytes.clone();
    }

    static String mac(String text) {
        if (!MAC.matcher(Objects.requireNonNull(text, "a MAC")).matches()) {
            throw new IllegalArgumentException(text + " is not a MAC such as 02:00:00:00:00:01");
        }
        return text;
    }
}
