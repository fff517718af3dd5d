package io.millrace.ports.internal.plane;

import static io.millrace.ports.internal.plane.Discovery.*;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Wire;

/** A reusable view of an ARP or neighbour discovery message, in terms that serve both IP versions. */
final class DiscoveryMessage {
    enum Kind {
        /** Ordinary traffic. */
        OTHER,
        MALFORMED,
        /** An ARP request or a neighbour solicitation. */
        REQUEST,
        /** An ARP reply, a gratuitous ARP or a neighbour advertisement. */
        REPLY,
        ROUTER_SOLICITATION,
        ROUTER_ADVERTISEMENT,
        /** Multicast listener discovery, without which a snooping switch withholds solicitations. */
        LISTENER
    }

    private static final int ADVERTISEMENT_OF_ROUTER_BYTES = 16;
    private static final int LISTENER_QUERY = 130;
    private static final int LISTENER_DONE = 132;
    private static final int LISTENER_REPORT_V2 = 143;
    private static final long BAD_OPTIONS = -1;

    final Ethernet ethernet = new Ethernet();

    // These fields are set for a REQUEST or a REPLY.
    int ipVersion;
    /** The IP address that {@link #senderMac} belongs to. It is zero in a probe for a duplicate address. */
    long senderHigh;

    long senderLow;
    /** {@link Macs#NONE} if an IPv6 message leaves it out. */
    long senderMac;
    /** Whether the MAC may replace another that is known. */
    boolean overrides;

    long targetHigh;
    long targetLow;

    /** A quick test of the first cache line. When it is false, {@link #read} would say {@link Kind#OTHER}. */
    static boolean mayBeDiscovery(long frame, int length) {
        if (length < Wire.ETHERNET_BYTES + ARP_BYTES) {
            return true;
        }
        int type = Memory.u16(frame + Wire.ETH_TYPE);
        if (type == Wire.TYPE_IPV6) {
            int next = Memory.u8(frame + Wire.ETHERNET_BYTES + Wire.IPV6_NEXT);
            return next == Wire.ICMPV6 || next == Wire.HOP_BY_HOP;
        }
        return type != Wire.TYPE_IPV4;
    }

    Kind read(long frame, int length) {
        if (!ethernet.wrap(frame, length)) {
            return Kind.OTHER;
        }
        return switch (ethernet.type) {
            case TYPE_ARP -> readArp(ethernet.payload);
            case Wire.TYPE_IPV6 -> readIpv6(ethernet.payload);
            default -> Kind.OTHER;
        };
    }

    boolean isProbe() {
        return (senderHigh | senderLow) == 0;
    }

    private Kind readArp(long arp) {
        if (ethernet.payloadBytes < ARP_BYTES || Memory.u48(arp) != ARP_FORMAT) {
            return Kind.MALFORMED;
        }
        int operation = Memory.u16(arp + ARP_OPERATION);
        ipVersion = 4;
        senderHigh = targetHigh = 0;
        senderLow = Memory.u32(arp + ARP_SENDER_IP);
        senderMac = Memory.u48(arp + ARP_SENDER_MAC);
        targetLow = Memory.u32(arp + ARP_TARGET_IP);
        overrides = true;
        if ((operation != ARP_REQUEST && operation != ARP_REPLY) || !Macs.isStation(senderMac)) {
            return Kind.MALFORMED;
        }
        // A request for the sender's own address is an announcement: RFC 5227, 2.3.
        return operation == ARP_REQUEST && senderLow != targetLow ? Kind.REQUEST : Kind.REPLY;
    }

    private Kind readIpv6(long ip) {
        if (ethernet.payloadBytes <= Wire.IPV6_BYTES || Memory.u8(ip) >>> 4 != 6) {
            return Kind.OTHER;
        }
        int next = Memory.u8(ip + Wire.IPV6_NEXT);
        int type = Memory.u8(ip + Wire.IPV6_BYTES);
        if (next != Wire.ICMPV6 || type < Discovery.ROUTER_SOLICITATION || type > ADVERTISEMENT) {
            return next == Wire.HOP_BY_HOP && isListener(ip) ? Kind.LISTENER : Kind.OTHER;
        }
        int bytes = Memory.u16(ip + Wire.IPV6_LENGTH);
        if (!isValid(ip, bytes)) {
            return Kind.MALFORMED;
        }
        return switch (type) {
            case Discovery.ROUTER_SOLICITATION -> Kind.ROUTER_SOLICITATION;
            case Discovery.ROUTER_ADVERTISEMENT ->
                bytes >= ADVERTISEMENT_OF_ROUTER_BYTES && isLinkLocal(Memory.i64(ip + Wire.IPV6_SRC))
                        ? Kind.ROUTER_ADVERTISEMENT
                        : Kind.MALFORMED;
            default -> readNeighbours(ip, bytes, type == SOLICITATION);
        };
    }

    /** RFC 3810, 5: one hop, from a link-local or unspecified source, behind a header that holds only a router alert. */
    private boolean isListener(long ip) {
        long options = ip + Wire.IPV6_BYTES;
        if (ethernet.payloadBytes <= Wire.IPV6_BYTES + OPTION_UNIT || Memory.u16(options) != Wire.ICMPV6 << 8) {
            return false;
        }
        int type = Memory.u8(options + OPTION_UNIT);
        long source = Memory.i64(ip + Wire.IPV6_SRC);
        return ((type >= LISTENER_QUERY && type <= LISTENER_DONE) || type == LISTENER_REPORT_V2)
                && Memory.u8(ip + Wire.IPV6_HOP_LIMIT) == 1
                && (isLinkLocal(source) || source == 0)
                && isMulticast(Memory.i64(ip + Wire.IPV6_DST));
    }

    /** What RFC 4861, 6.1 and 7.1, ask of every message. */
    private boolean isValid(long ip, int bytes) {
        return bytes >= Wire.ICMP_BYTES
                && bytes <= ethernet.payloadBytes - Wire.IPV6_BYTES
                && Memory.u8(ip + Wire.IPV6_HOP_LIMIT) == HOP_LIMIT
                && Memory.u8(ip + Wire.IPV6_BYTES + CODE) == 0
                && !isMulticast(Memory.i64(ip + Wire.IPV6_SRC))
                && Macs.isStation(ethernet.source)
                && checksum(ip, bytes) == 0;
    }

    /** Over the pseudo-header and the ICMPv6 message that follows an IPv6 header. */
    static int checksum(long ip, int bytes) {
        return Sums.finish(Sums.of(ip + Wire.IPV6_SRC, Wire.IPV6_BYTES - Wire.IPV6_SRC + bytes) + Wire.ICMPV6 + bytes);
    }

    private Kind readNeighbours(long ip, int bytes, boolean solicitation) {
        long icmp = ip + Wire.IPV6_BYTES;
        if (bytes < OPTIONS) {
            return Kind.MALFORMED;
        }
        ipVersion = 6;
        targetHigh = Memory.i64(icmp + TARGET);
        targetLow = Memory.i64(icmp + TARGET + Long.BYTES);
        senderMac = macOption(icmp + OPTIONS, icmp + bytes, solicitation ? SOURCE_MAC_OPTION : TARGET_MAC_OPTION);
        if (senderMac == BAD_OPTIONS || Macs.isGroup(senderMac) || isMulticast(targetHigh)) {
            return Kind.MALFORMED;
        }
        return solicitation ? readSolicitation(ip) : readAdvertisement(ip, Memory.u8(icmp + FLAGS));
    }

    /** RFC 4861, 7.1.1. By 4.3 it is sent to the target, or to the target's group. */
    private Kind readSolicitation(long ip) {
        senderHigh = Memory.i64(ip + Wire.IPV6_SRC);
        senderLow = Memory.i64(ip + Wire.IPV6_SRC + Long.BYTES);
        overrides = true;
        long high = Memory.i64(ip + Wire.IPV6_DST);
        long low = Memory.i64(ip + Wire.IPV6_DST + Long.BYTES);
        boolean toGroup = high == LINK_GROUPS && low == solicitedNode(targetLow);
        boolean toTarget = high == targetHigh && low == targetLow;
        boolean valid = isProbe() ? toGroup && senderMac == Macs.NONE : toGroup || toTarget;
        return valid ? Kind.REQUEST : Kind.MALFORMED;
    }

    /** RFC 4861, 7.1.2. */
    private Kind readAdvertisement(long ip, int flags) {
        senderHigh = targetHigh;
        senderLow = targetLow;
        overrides = (flags & OVERRIDE) != 0;
        return (flags & SOLICITED) != 0 && isMulticast(Memory.i64(ip + Wire.IPV6_DST)) ? Kind.MALFORMED : Kind.REPLY;
    }

    private static long macOption(long options, long end, int wanted) {
        long mac = Macs.NONE;
        for (long at = options; at < end; ) {
            int bytes = end - at < OPTION_UNIT ? 0 : OPTION_UNIT * Memory.u8(at + 1);
            if (bytes == 0 || bytes > end - at) {
                return BAD_OPTIONS;
            }
            if (Memory.u8(at) == wanted) {
                mac = Memory.u48(at + 2);
            }
            at += bytes;
        }
        return mac;
    }

    private static boolean isLinkLocal(long addressHigh) {
        return addressHigh >>> 54 == LINK_LOCAL >>> 54;
    }
}
