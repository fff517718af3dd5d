package io.millrace.cli.report;

import io.millrace.cli.UsageException;
import java.util.Map;
import java.util.stream.IntStream;

/** The IP protocols that are shown, and can be typed, by name. */
public final class Protocols {
    public static final int ICMP = 1;
    public static final int TCP = 6;
    public static final int UDP = 17;
    public static final int ICMPV6 = 58;
    public static final int SCTP = 132;

    private static final Map<Integer, String> NAMES = Map.of(
            ICMP, "icmp", TCP, "tcp", UDP, "udp", 47, "gre", 50, "esp", 51, "ah", ICMPV6, "icmpv6", SCTP, "sctp");

    private Protocols() {}

    public static String name(int protocol) {
        return NAMES.getOrDefault(protocol, Integer.toString(protocol));
    }

    /** Parses a protocol's name, in any case, or its number. */
    public static int number(String text) {
        return IntStream.range(0, 256)
                .filter(number -> text.equalsIgnoreCase(name(number)) || text.equals(Integer.toString(number)))
                .findFirst()
                .orElseThrow(() -> new UsageException(
                        "'" + text + "' is not a protocol; give tcp, udp, icmp, sctp, gre, esp, ah or 0 to 255"));
    }
}
