package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;

/** What the parser leaves unread in an IP header. Options and extensions need a group with an {@code ipPayload}. */
public final class Ip {
    static final int MAX_LENGTH = 0xffff;
    public static final int MIN_IPV6_MTU = 1280;

    // The ECN codepoints, RFC 3168.
    static final int NOT_ECT = 0;
    static final int ECT_1 = 1;
    static final int ECT_0 = 2;
    static final int CE = 3;

    private static final int END_OF_OPTIONS = 0;
    private static final int NO_OPERATION = 1;
    private static final int LOOSE_SOURCE_ROUTE = 131;
    private static final int STRICT_SOURCE_ROUTE = 137;

    private Ip() {}

    static int ecn(long base, Group group) {
        return u8(base + group.l3 + 1) >>> (group.ipVersion == 4 ? 0 : 4) & CE;
    }

    /** Fills in a UDP checksum that is zero. */
    static void sumUdpOverIpv6(long ip, long udp, int udpBytes) {
        int checksum = Sums.finish(Sums.of(ip + Wire.IPV6_SRC, 32) + Wire.UDP + udpBytes + Sums.of(udp, udpBytes));
        Memory.put16(udp + Wire.UDP_CHECKSUM, checksum == 0 ? 0xffff : checksum);
    }

    /** False also where there is none, or where too little of the datagram is at hand to tell. */
    static boolean hasWrongUdpChecksum(Packet packet, Group group) {
        long base = packet.address;
        int bytes = Memory.u16(base + group.l4 + Wire.UDP_LENGTH);
        if (Memory.u16(base + group.l4 + Wire.UDP_CHECKSUM) == 0
                || bytes < Wire.UDP_BYTES
                || group.l4 + bytes > packet.length
                || isSourceRouted(base, group)) {
            return false;
        }
        long addresses = group.ipVersion == 4
                ? Sums.of(base + group.l3 + Wire.IPV4_SRC, 8)
                : Sums.of(base + group.l3 + Wire.IPV6_SRC, 32);
        return Sums.finish(addresses + Wire.UDP + bytes + Sums.of(base + group.l4, bytes)) != 0;
    }

    /** Where the length field is. */
    static int lengthAt(Group group) {
        return group.l3 + (group.ipVersion == 4 ? Wire.IPV4_LENGTH : Wire.IPV6_LENGTH);
    }

    /** Where the byte is that names the protocol of the payload. */
    static int protocolAt(long base, Group group) {
        if (group.ipVersion == 4) {
            return group.l3 + Wire.IPV4_PROTO;
        }
        int named = group.l3 + Wire.IPV6_NEXT;
        for (int at = group.l3 + Wire.IPV6_BYTES; at < group.ipPayload; ) {
            int bytes = u8(base + named) == Wire.FRAGMENT ? Wire.IPV6_FRAGMENT_BYTES : 8 + 8 * u8(base + at + 1);
            named = at;
            at += bytes;
        }
        return named;
    }

    /** Whether the destination is only the next stop of a source route, and so is not in the pseudo-header. */
    public static boolean isSourceRouted(long base, Group group) {
        if (group.ipVersion == 6) {
            return group.pendingRoute != ABSENT;
        }
        for (int at = group.l3 + Wire.IPV4_BYTES; at < group.ipPayload; ) {
            int bytes = optionBytes(base, at, group.ipPayload);
            if (bytes == 0) {
                break;
            }
            int type = u8(base + at);
            if ((type == LOOSE_SOURCE_ROUTE || type == STRICT_SOURCE_ROUTE) && bytes > 2) {
                return u8(base + at + 2) <= bytes; // the pointer, RFC 791
            }
            at += bytes;
        }
        return false;
    }

    /** The size of an IPv4 or TCP option, which share a form; 0 where the list ends or stops making sense. */
    static int optionBytes(long base, int at, int end) {
        int type = u8(base + at);
        if (type == END_OF_OPTIONS || type == NO_OPERATION) {
            return type == NO_OPERATION ? 1 : 0;
        }
        int bytes = end - at < 2 ? 0 : u8(base + at + 1);
        return bytes < 2 || bytes > end - at ? 0 : bytes;
    }
}
