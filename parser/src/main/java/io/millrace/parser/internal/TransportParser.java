package io.millrace.parser.internal;

import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.ParseStatus.BAD_TRANSPORT_HEADER;
import static io.millrace.parser.ParseStatus.OK;
import static io.millrace.parser.ParseStatus.TRUNCATED_TRANSPORT;

import io.millrace.parser.ParseStatus;

/** What follows the IP header: TCP, UDP, SCTP, ICMP, or the start of a tunnel. */
final class TransportParser {
    /** All that an ICMP error must quote of a transport header (RFC 792). */
    private static final int QUOTED_BYTES = 8;

    private static final int NEIGHBOUR_SOLICITATION = 135;
    private static final int NEIGHBOUR_ADVERTISEMENT = 136;

    private TransportParser() {}

    /** {@code plainUdp} is as in {@link Packet}. */
    static ParseStatus parse(long base, int end, long plainUdp, Group group) {
        if (group.fragmentOffset != 0) {
            return OK;
        }
        int fixedBytes = fixedBytes(group);
        if (fixedBytes == 0) {
            return group.moreFragments ? OK : TunnelParser.parseOverIp(base, end, group);
        }
        if (end - group.ipPayload < fixedBytes) {
            return TRUNCATED_TRANSPORT;
        }
        readIdentity(base, group);
        return switch (group.proto) {
            case Wire.TCP -> checkTcp(base, group);
            case Wire.UDP -> parseUdp(base, end, plainUdp, group);
            default -> OK;
        };
    }

    static boolean parseQuoted(long base, int end, Group quote) {
        if (quote.fragmentOffset != 0 || fixedBytes(quote) == 0) {
            return true;
        }
        if (end - quote.ipPayload < QUOTED_BYTES) {
            return false;
        }
        readIdentity(base, quote);
        return true;
    }

    private static int fixedBytes(Group group) {
        return switch (group.proto) {
            case Wire.TCP -> Wire.TCP_BYTES;
            case Wire.UDP -> Wire.UDP_BYTES;
            case Wire.SCTP -> Wire.SCTP_BYTES;
            case Wire.ICMP -> group.ipVersion == 4 ? Wire.ICMP_BYTES : 0;
            case Wire.ICMPV6 -> group.ipVersion == 6 ? Wire.ICMP_BYTES : 0;
            default -> 0;
        };
    }

    private static void readIdentity(long base, Group group) {
        group.l4 = group.ipPayload;
        long header = base + group.l4;
        if (Wire.hasPorts(group.proto)) {
            group.srcPort = u16(header + Wire.SRC_PORT);
            group.dstPort = u16(header + Wire.DST_PORT);
            return;
        }
        group.icmpType = u8(header);
        if (group.icmpType == (group.ipVersion == 4 ? 8 : 128)) {
            group.echo = Tuple.ECHO_REQUEST;
            group.srcPort = u16(header + Wire.ICMP_ECHO_ID);
        } else if (group.icmpType == (group.ipVersion == 4 ? 0 : 129)) {
            group.echo = Tuple.ECHO_REPLY;
            group.dstPort = u16(header + Wire.ICMP_ECHO_ID);
        } else if (isDiscovery(base, group)) {
            group.marks |= Tuple.DISCOVERY;
        }
    }

    /** Hosts ignore one that has a lower hop limit or a fragment header (RFC 6980). */
    private static boolean isDiscovery(long base, Group group) {
        return group.ipVersion == 6
                && (group.icmpType == NEIGHBOUR_SOLICITATION || group.icmpType == NEIGHBOUR_ADVERTISEMENT)
                && u8(base + group.l3 + Wire.IPV6_HOP_LIMIT) == 255
                && group.fragmentHeader == Tuple.ABSENT;
    }

    private static ParseStatus checkTcp(long base, Group group) {
        group.marks |= (u8(base + group.l4 + Wire.TCP_FLAGS) & (Wire.SYN | Wire.ACK)) == Wire.SYN ? Tuple.CALLS : 0;
        int headerBytes = 4 * (u8(base + group.l4 + Wire.TCP_DATA_OFFSET) >> 4);
        return headerBytes < Wire.TCP_BYTES || headerBytes > group.ipEnd - group.l4 ? BAD_TRANSPORT_HEADER : OK;
    }

    private static ParseStatus parseUdp(long base, int end, long plainUdp, Group group) {
        if (group.moreFragments) {
            readQueuePair(base, end, group);
            return OK;
        }
        int length = u16(base + group.l4 + Wire.UDP_LENGTH);
        boolean fits = length == 0 || (length >= Wire.UDP_BYTES && length <= group.ipEnd - group.l4);
        ParseStatus inside = OK;
        if (Wire.isParsedUdpPort(group.dstPort)) {
            readQueuePair(base, end, group);
            inside = base + group.l4 == plainUdp ? OK : TunnelParser.parseOverUdp(base, end, group);
        }
        return fits ? inside : BAD_TRANSPORT_HEADER;
    }

    private static void readQueuePair(long base, int end, Group group) {
        int bth = group.l4 + Wire.UDP_BYTES;
        if (group.dstPort == Wire.ROCE_PORT && end - bth >= Wire.BTH_BYTES) {
            group.roceQp = i32(base + bth + 4) & 0xffffff;
        }
    }
}
