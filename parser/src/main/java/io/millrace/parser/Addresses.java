package io.millrace.parser;

import io.millrace.parser.internal.IpLiteral;
import java.util.HexFormat;

/**
 * Addresses as text, for reports and configuration. Any thread may call these; they allocate, and never resolve a name.
 * Whatever is not a valid address or literal is an {@link IllegalArgumentException}.
 *
 * <p>An IP address is a version and two halves; an IPv4 one is the low 32 bits of the low half. A MAC is 48 bits.
 */
public final class Addresses {
    private static final int WORDS = 8;

    private Addresses() {}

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
        return (ipVersion == 6 ? "[" + address + "]" : address) + ":" + IpLiteral.requirePort(port);
    }

    /** {@code 02:00:5e:00:53:01}. */
    public static String formatMac(long mac) {
        StringBuilder text = new StringBuilder(17);
        for (int shift = 40; shift >= 0; shift -= 8) {
            HexFormat.of().toHexDigits(text, (byte) (mac >>> shift)).append(shift == 0 ? "" : ":");
        }
        return text.toString();
    }

    /** Six pairs of hex digits, in either case, between colons. */
    public static long parseMac(String text) {
        if (!text.matches("\\p{XDigit}{2}(?::\\p{XDigit}{2}){5}")) {
            throw IpLiteral.refusal(text, "a MAC address such as 02:00:5e:00:53:01");
        }
        return HexFormat.fromHexDigitsToLong(text.replace(":", ""));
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
}
