package io.millrace.parser.internal;

import io.millrace.parser.Addresses;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An IPv4 or IPv6 address, read from text. No name is ever resolved; anything else is an {@link IllegalArgumentException}. */
public record IpLiteral(int version, long high, long low) {
    private static final int WORDS = 8;
    private static final int MAX_PORT = 0xffff;
    /** Longer than any literal. */
    private static final int MAX_QUOTED_CHARS = 64;

    public record WithPort(IpLiteral ip, int port) {
        public WithPort {
            requirePort(port);
        }

        @Override
        public String toString() {
            return Addresses.endpoint(ip.version, ip.high, ip.low, port);
        }
    }

    public IpLiteral {
        if (version != 6 && (version != 4 || high != 0 || low >>> 32 != 0)) {
            throw new IllegalArgumentException("not an address: IP version %d, %x %x".formatted(version, high, low));
        }
    }

    @Override
    public String toString() {
        return Addresses.format(version, high, low);
    }

    /** Four decimal numbers without leading zeros, or an IPv6 form of RFC 4291, 2.2, without a zone. */
    public static IpLiteral parse(String text) {
        if (text.length() <= MAX_QUOTED_CHARS) {
            if (Syntax.IPV4.matcher(text).matches()) {
                return new IpLiteral(4, 0, join(text.split("\\.", -1), 10, 8));
            }
            String[] words = wordsOf(text);
            if (words.length == WORDS) {
                long high = join(new String[] {words[0], words[1], words[2], words[3]}, 16, 16);
                return new IpLiteral(6, high, join(new String[] {words[4], words[5], words[6], words[7]}, 16, 16));
            }
        }
        throw refusal(text, "an IP address such as 192.0.2.1 or 2001:db8::1");
    }

    /** What {@link Addresses#endpoint} writes. */
    public static WithPort parseEndpoint(String text) {
        Matcher parts = Syntax.ENDPOINT.matcher(text);
        if (!parts.matches()) {
            throw refusal(text, "an address and port such as 192.0.2.1:80 or [2001:db8::1]:80");
        }
        return new WithPort(parse(parts.group(parts.start(1) >= 0 ? 1 : 2)), Integer.parseInt(parts.group(3)));
    }

    /** Spells out a dotted tail and a "::". Gives eight hex words only if the text is an IPv6 address. */
    private static String[] wordsOf(String text) {
        int tail = text.lastIndexOf(':') + 1;
        String full = text;
        if (Syntax.IPV4.matcher(text.substring(tail)).matches()) {
            long v4 = parse(text.substring(tail)).low;
            full = text.substring(0, tail) + Long.toHexString(v4 >>> 16) + ":" + Long.toHexString(v4 & 0xffff);
        }
        int gap = full.indexOf("::");
        if (gap >= 0) {
            String before = full.substring(0, gap);
            String after = full.substring(gap + 2);
            int zeros = Math.max(1, WORDS - countWords(before) - countWords(after));
            full = (before.isEmpty() ? "" : before + ":") + "0" + ":0".repeat(zeros - 1);
            full += after.isEmpty() ? "" : ":" + after;
        }
        return Syntax.FULL_IPV6.matcher(full).matches() ? full.split(":", -1) : new String[0];
    }

    private static int countWords(String text) {
        return text.isEmpty() ? 0 : text.split(":", -1).length;
    }

    private static long join(String[] parts, int radix, int bitsEach) {
        long value = 0;
        for (String part : parts) {
            value = value << bitsEach | Integer.parseInt(part, radix);
        }
        return value;
    }

    public static int requirePort(int port) {
        if (port < 0 || port > MAX_PORT) {
            throw new IllegalArgumentException("a port must be 0 to 65535, not " + port);
        }
        return port;
    }

    public static IllegalArgumentException refusal(String text, String expected) {
        String shown = text.length() > MAX_QUOTED_CHARS ? text.substring(0, MAX_QUOTED_CHARS) + "..." : text;
        return new IllegalArgumentException("'" + shown.replaceAll("\\p{C}", "?") + "' is not " + expected);
    }

    /** Compiled only when something is parsed. */
    private static final class Syntax {
        private static final String OCTET = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";

        static final Pattern IPV4 = Pattern.compile(OCTET + "(?:\\." + OCTET + "){3}");
        static final Pattern FULL_IPV6 = Pattern.compile("\\p{XDigit}{1,4}(?::\\p{XDigit}{1,4}){7}");
        static final Pattern ENDPOINT =
                Pattern.compile("(?:([\\d.]{7,15})|\\[(\\p{XDigit}{0,4}:[\\p{XDigit}:.]{1,44})]):(0|[1-9]\\d{0,4})");

        private Syntax() {}
    }
}
