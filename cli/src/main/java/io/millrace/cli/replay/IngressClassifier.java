package io.millrace.cli.replay;

import io.millrace.engine.Prefix;
import io.millrace.parser.Burst;
import io.millrace.parser.HeaderGroup;
import io.millrace.parser.Parser;
import io.millrace.ports.CaptureException;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.List;

/** Splits a two-way capture by the outermost source address: the longest inside prefix's port, or else the uplink. */
public final class IngressClassifier {
    public record InsidePrefix(String port, Prefix prefix) {}

    private static final int ARP = 0x0806;
    /** In ARP for IPv4 over Ethernet (RFC 826). */
    private static final int ARP_SENDER_ADDRESS = 14;

    private final List<InsidePrefix> prefixes;
    private final String uplink;
    private final Parser parser = new Parser();
    private final Burst burst = new Burst(1);

    public IngressClassifier(List<InsidePrefix> prefixes, String uplink) {
        this.prefixes = prefixes.stream()
                .sorted(Comparator.comparingInt(inside -> -inside.prefix.length()))
                .toList();
        this.uplink = uplink;
    }

    String portOf(Input input) throws CaptureException {
        input.addTo(burst.clear());
        parser.parse(burst);
        if (parser.headers(0).groupCount() == 0) {
            return uplink;
        }
        HeaderGroup outer = parser.headers(0).group(0);
        if (outer.hasIp()) {
            return portOf(outer.ipVersion(), outer.srcHigh(), outer.srcLow());
        }
        int sender = 14 + 4 * outer.vlanCount() + ARP_SENDER_ADDRESS;
        if (outer.etherType() == ARP && burst.length(0) >= sender + Integer.BYTES) {
            return portOf(
                    4,
                    0,
                    Integer.toUnsignedLong(ByteBuffer.wrap(burst.toArray(0)).getInt(sender)));
        }
        return uplink;
    }

    private String portOf(int version, long high, long low) {
        for (InsidePrefix inside : prefixes) {
            if (inside.prefix.contains(version, high, low)) {
                return inside.port;
            }
        }
        return uplink;
    }
}
