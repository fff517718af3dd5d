package io.millrace.vm.internal;

import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Field;

/**
 * Where a field lies in a packet. A place is a run of whole 16-bit words, as checksums count them, and the field's bits
 * within the run. It is packed in a long so that finding one allocates nothing.
 *
 * <pre>
 *  63                 32      24       16      8       0
 *  | offset in packet | unused | bytes | shift | bits |
 * </pre>
 */
final class Place {
    static final long NONE = -1;

    private Place() {}

    /** Only for fields that are stored, not worked out. A quote has only 8 bytes of transport, so only its ports. */
    static long of(long base, Group group, Field field) {
        return switch (field) {
            case ETH_SRC -> whole(group.l2, Wire.ETH_SRC, 6);
            case ETH_DST -> whole(group.l2, Wire.ETH_DST, 6);
            case ETH_TYPE -> whole(group.etherTypeAt, 0, 2);
            case VLAN_TPID -> whole(vlan(group), 0, 2);
            case VLAN_PCP -> bits(vlan(group), 2, 2, 13, 3);
            case VLAN_DEI -> bits(vlan(group), 2, 2, 12, 1);
            case VLAN_ID -> bits(vlan(group), 2, 2, 0, 12);
            case IPV4_SRC -> whole(ip(group, 4), Wire.IPV4_SRC, 4);
            case IPV4_DST -> whole(ip(group, 4), Wire.IPV4_DST, 4);
            case IPV4_ID -> whole(ip(group, 4), Wire.IPV4_ID, 2);
            case IPV4_DF -> bits(ip(group, 4), Wire.IPV4_FRAGMENT, 2, 14, 1);
            case IPV6_SRC -> whole(ip(group, 6), Wire.IPV6_SRC, 16);
            case IPV6_DST -> whole(ip(group, 6), Wire.IPV6_DST, 16);
            case IPV6_FLOW_LABEL -> bits(ip(group, 6), 0, 4, 0, 20);
            case IP_TTL -> oneByte(group.l3, group.ipVersion == 4 ? Wire.IPV4_TTL : Wire.IPV6_HOP_LIMIT);
            case IP_DSCP -> bits(group.l3, 0, 2, group.ipVersion == 4 ? 2 : 6, 6);
            case IP_ECN -> bits(group.l3, 0, 2, group.ipVersion == 4 ? 0 : 4, 2);
            case IP_PROTO -> group.ipPayload == ABSENT ? NONE : oneByte(Ip.protocolAt(base, group), 0);
            case SRC_PORT -> port(group, Wire.SRC_PORT, Tuple.ECHO_REQUEST);
            case DST_PORT -> port(group, Wire.DST_PORT, Tuple.ECHO_REPLY);
            case TCP_SEQ -> whole(transport(group, Wire.TCP), Wire.TCP_SEQ, 4);
            case TCP_ACK -> whole(transport(group, Wire.TCP), Wire.TCP_ACK, 4);
            case TCP_FLAGS -> oneByte(transport(group, Wire.TCP), Wire.TCP_FLAGS);
            case TCP_WINDOW -> whole(transport(group, Wire.TCP), Wire.TCP_WINDOW, 2);
            case UDP_LENGTH -> whole(transport(group, Wire.UDP), Wire.UDP_LENGTH, 2);
            case ICMP_TYPE -> oneByte(icmp(group), 0);
            case ICMP_CODE -> oneByte(icmp(group), 1);
            case TUNNEL_ID -> tunnelId(base, group);
            case ROCE_OPCODE -> oneByte(bth(group), 0);
            case ROCE_PKEY -> whole(bth(group), 2, 2);
            case ROCE_QP -> bits(bth(group), 4, 4, 0, 24);
            case ROCE_PSN -> bits(bth(group), 8, 4, 0, 24);
            case FRAME_LENGTH, IP_VERSION, IP_LENGTH, IP_FRAGMENT_OFFSET -> NONE;
        };
    }

    static int offset(long place) {
        return (int) (place >>> 32);
    }

    static int bytes(long place) {
        return (int) place >>> 16;
    }

    /** The field's value; for an IPv6 address, its low half. */
    static long read(long base, long place) {
        long at = base + offset(place);
        return switch (bytes(place)) {
            case 2 -> (Memory.u16(at) & mask(place)) >>> shift(place);
            case 4 -> (Memory.u32(at) & mask(place)) >>> shift(place);
            case 6 -> Memory.u48(at);
            default -> Memory.i64(at + Long.BYTES);
        };
    }

    /** The first half of an IPv6 address, and 0 for any other field. */
    static long readHigh(long base, long place) {
        return bytes(place) == 16 ? Memory.i64(base + offset(place)) : 0;
    }

    /** A run of 2 or 4 bytes with the field's bits replaced. */
    static int merge(int run, long place, long value) {
        long mask = mask(place);
        return (int) (run & ~mask | value << shift(place) & mask);
    }

    static int shift(long place) {
        return (int) place >>> 8 & 0xff;
    }

    static long mask(long place) {
        return ((1L << (place & 0xff)) - 1) << shift(place);
    }

    private static long bits(int header, int offset, int bytes, int shift, int bits) {
        return header == ABSENT ? NONE : (long) (header + offset) << 32 | bytes << 16 | shift << 8 | bits;
    }

    private static long whole(int header, int offset, int bytes) {
        return bits(header, offset, bytes, 0, 8 * bytes);
    }

    /** Every header starts at an even offset. */
    private static long oneByte(int header, int offset) {
        int at = header + offset;
        return header == ABSENT ? NONE : bits(at & ~1, 0, 2, (at & 1) == 0 ? 8 : 0, 8);
    }

    private static int vlan(Group group) {
        return group.vlans == 0 ? ABSENT : group.l2 + Wire.ETH_TYPE;
    }

    private static int ip(Group group, int version) {
        return group.ipVersion == version ? group.l3 : ABSENT;
    }

    private static int transport(Group group, int proto) {
        return group.proto == proto ? group.l4 : ABSENT;
    }

    private static int icmp(Group group) {
        return group.icmpType == ABSENT ? ABSENT : group.l4;
    }

    private static int bth(Group group) {
        return group.roceQp == ABSENT ? ABSENT : group.l4 + Wire.UDP_BYTES;
    }

    private static long port(Group group, int offset, int echoOfThisSide) {
        if (Wire.hasPorts(group.proto)) {
            return whole(group.l4, offset, 2);
        }
        return group.echo == echoOfThisSide ? whole(group.l4, Wire.ICMP_ECHO_ID, 2) : NONE;
    }

    private static long tunnelId(long base, Group group) {
        if (group.tunnelId == ABSENT) {
            return NONE;
        }
        if (group.tunnel == TunnelType.GRE) {
            return whole(group.tunnelHeader, Patch.hasGreChecksum(base, group) ? 8 : 4, 4);
        }
        return group.tunnel == TunnelType.GTPU
                ? whole(group.tunnelHeader, 4, 4)
                : bits(group.tunnelHeader, 4, 4, 8, 24);
    }
}
