package io.millrace.engine.internal.datapath;

import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.internal.Ip;

/** Which ICMP error a dropped packet draws. A header is its 8 bytes as a long: type, code, checksum, and the rest. */
final class IcmpErrors {
    static final long NONE = -1;

    private static final int IGMP = 2;
    /** Within a routing header. */
    private static final int SEGMENTS_LEFT = 3;

    private IcmpErrors() {}

    /** RFC 1812, 4.3.2.7, and RFC 4443, 2.4. */
    static boolean mayAnswer(Group offender) {
        boolean linkMulticast = offender.hasEthernet && (offender.dstMac >>> 40 & 1) != 0;
        return offender.ipVersion != 0
                && offender.fragmentOffset == 0
                && !offender.isIcmpError()
                && !linkMulticast
                && isOneHost(offender.ipVersion, offender.srcHigh, offender.srcLow)
                && isOneHost(offender.ipVersion, offender.dstHigh, offender.dstLow);
    }

    /** {@code forProtocol} says that an untranslatable packet is so because of its protocol. */
    static long headerFor(Packet packet, DropReason reason, int mtu, boolean forProtocol) {
        boolean v4 = packet.groups[0].ipVersion == 4;
        return switch (reason) {
            case TTL_EXPIRED -> header(v4 ? 11 : 3, 0, 0);
            case TOO_BIG -> v4 ? header(3, 4, mtu) : header(2, 0, Math.max(mtu, Ip.MIN_IPV6_MTU));
            case REJECTED -> prohibited(v4);
            case UNTRANSLATABLE -> untranslatable(packet, forProtocol);
            default -> v4 ? header(3, 1, 0) : header(1, 3, 0); // unreachable: RFC 6888, REQ-11
        };
    }

    /** The sections are RFC 7915's. */
    private static long untranslatable(Packet packet, boolean forProtocol) {
        Group offender = packet.groups[0];
        boolean v4 = offender.ipVersion == 4;
        boolean icmp = offender.proto == Wire.ICMP || offender.proto == Wire.ICMPV6;
        if (offender.proto == IGMP || (icmp && offender.echo == Tuple.NOT_ECHO)) {
            return NONE; // 4.2 and 5.2
        }
        if (Ip.isSourceRouted(packet.address, offender)) { // 4.1: source route failed; 5.1: parameter problem
            return v4 ? header(3, 5, 0) : header(4, 0, offender.pendingRoute + SEGMENTS_LEFT - offender.l3);
        }
        if (icmp && !v4) {
            return NONE; // 5.4
        }
        if (forProtocol) { // RFC 6146, 3.4: protocol unreachable, and port unreachable
            return v4 ? header(3, 2, 0) : header(1, 4, 0);
        }
        return prohibited(v4); // 4.4 and 5.4
    }

    private static long prohibited(boolean v4) {
        return v4 ? header(3, 13, 0) : header(1, 1, 0);
    }

    private static long header(int type, int code, int rest) {
        return (long) type << 56 | (long) code << 48 | rest;
    }

    private static boolean isOneHost(int version, long high, long low) {
        if (version == 6) {
            return high >>> 56 != 0xff && (high | low) != 0;
        }
        long network = low >>> 24;
        return network != 0 && network != 127 && network < 224;
    }
}
