package io.millrace.parser;

import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Addresses as text, for reports and configuration. Any thread may call these; they allocate, and never resolve a name.
 * Whatever is not a valid address or literal is an {@link IllegalArgumentException}.
 *
 * <p>An IP address is a version and two halves; an IPv4 one is the low 32 bits of the low half. A MAC is 48 bits.
 */
public final class Addresses {
    private static final int WORDS = 8;
    private static final int MAX_PORT = 0xffff;
    /** Longer than any literal. */
    private static final int MAX_QUOTED_CHARS = 64;

    private Addresses() {}

    /** An IPv4 or IPv6 address. */
    public record Ip(int version, long high, long low) {
        public Ip {
            if (version != 6 && (version != 4 || high != 0 || low >>> 32 != 0)) {
                throw new IllegalArgumentException(
                        "not an address: IP version %d, %x %x".formatted(version, high, low));
            }
        }

        @Override
        public String toString() {
            return format(version, high, low);
        }
    }

    /** An address and a port. */
    public record Endpoint(Ip ip, int port) {
        public Endpoint {
            requirePort(port);
        }

        @Override
        public String toString() {
            return endpoint(ip.version, ip.high, ip.low, port);
        }
    }

    /** {@code 192.0.2.1}, or IPv6 in the form of RFC 5952. */
    public static String format(int ipVersion, long high, long low) {
        if (ipVersion == 4) {
            return (low >>> 24 & 0xff) + "." + (low >>> 16 & 0xff) + "." + (low >>> 8 & 0xff) + "." + (low & 0xff);
        }
        if (ipVersion != 6) {
            throw new IllegalArgumentException("the IP version must be 4 or 6, not " + ipVersion);
        }
        boolean mapped = high == 0 && low >>> 32 == 0xffff; // RFC 5952, 5
        return mapped ? "::ffff:" + format(4, 0, low) : formatV6(high, low);
    }

    /** {@code 192.0.2.1:80} or {@code [2001:db8::1]:80}. */
    public static String endpoint(int ipVersion, long high, long low, int port) {
        String address = format(ipVersion, high, low);
        return (ipVersion == 6 ? "[" + address + "]" : address) + ":" + requirePort(port);
    }

    /** {@code 02:00:5e:00:53:01}. */
    public static String formatMac(long mac) {
        StringBuilder text = new StringBuilder(17);
        for (int shift = 40; shift >= 0; shift -= 8) {
            HexFormat.of().toHexDigits(text, (byte) (mac >>> shift)).append(shift == 0 ? "" : ":");
        }
        return text.toString();
    }

    /** Four decimal numbers without leading zeros, or an IPv6 form of RFC 4291, 2.2, without a zone. */
    public static Ip parse(String text) {
        if (text.length() <= MAX_QUOTED_CHARS) {
            if (Syntax.IPV4.matcher(text).matches()) {
                return new Ip(4, 0, join(text.split("\\.", -1), 10, 8));
            }
            String[] words = wordsOf(text);
            if (words.length == WORDS) {
                long high = join(new String[] {words[0], words[1], words[2], words[3]}, 16, 16);
                return new Ip(6, high, join(new String[] {words[4], words[5], words[6], words[7]}, 16, 16));
            }
        }
        throw refusal(text, "an IP address such as 192.0.2.1 or 2001:db8::1");
    }

    /** What {@link #endpoint} writes. */
    public static Endpoint parseEndpoint(String text) {
        Matcher parts = Syntax.ENDPOINT.matcher(text);
        if (!parts.matches()) {
            throw refusal(text, "an address and port such as 192.0.2.1:80 or [2001:db8::1]:80");
        }
        return new Endpoint(parse(parts.group(parts.start(1) >= 0 ? 1 : 2)), Integer.parseInt(parts.group(3)));
    }

    /** Six pairs of hex digits, in either case, between colons. */
    public static long parseMac(String text) {
        if (!Syntax.MAC.matcher(text).matches()) {
            throw refusal(text, "a MAC address such as 02:00:5e:00:53:01");
        }
        return join(text.split(":", -1), 16, 8);
    }

    private static String formatV6(long high, long low) {
        // RFC 5952, 4.2: the first of the longest runs of two or more zero words becomes "::".
        int gapStart = -1;
        int gapWords = 1;
        for (int index = 0, run = 0; index < WORDS; index++) {
            run = word(high, low, index) == 0 ? run + 1 : 0;
            if (run > gapWords) {
                gapWords = run;
                gapStart = index + 1 - run;
            }
        }
        int gapEnd = gapStart + gapWords;
        StringBuilder text = new StringBuilder(39);
        for (int index = 0; index < WORDS; index++) {
            if (index == gapStart) {
                text.append("::");
            } else if (index < gapStart || index >= gapEnd) {
                text.append(index == 0 || index == gapEnd ? "" : ":")
                        .append(Integer.toHexString(word(high, low, index)));
            }
        }
        return text.toString();
    }

    private static int word(long high, long low, int index) {
        return (int) ((index < 4 ? high : low) >>> 16 * (3 - index % 4)) & 0xffff;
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

    private static int requirePort(int port) {
        if (port < 0 || port > MAX_PORT) {
            throw new IllegalArgumentException("a port must be 0 to 65535, not " + port);
        }
        return port;
    }

    private static IllegalArgumentException refusal(String text, String expected) {
        String shown = text.length() > MAX_QUOTED_CHARS ? text.substring(0, MAX_QUOTED_CHARS) + "..." : text;
        return new IllegalArgumentException("'" + shown.replaceAll("\\p{C}", "?") + "' is not " + expected);
    }

    /** Compiled only when something is parsed. */
    private static final class Syntax {
        private static final String OCTET = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";

        static final Pattern IPV4 = Pattern.compile(OCTET + "(?:\\." + OCTET + "){3}");
        static final Pattern FULL_IPV6 = Pattern.compile("\\p{XDigit}{1,4}(?::\\p{XDigit}{1,4}){7}");
        static final Pattern MAC = Pattern.compile("\\p{XDigit}{2}(?::\\p{XDigit}{2}){5}");
        static final Pattern ENDPOINT =
                Pattern.compile("(?:([\\d.]{7,15})|\\[(\\p{XDigit}{0,4}:[\\p{XDigit}:.]{1,44})]):(0|[1-9]\\d{0,4})");

        private Syntax() {}
    }
}
