package io.millrace.parser;

import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import java.util.Objects;

/**
 * One [Ethernet] + [IP] + [transport or tunnel header] of a packet. It is part of a {@link Headers}, and can be read
 * for as long as that can.
 *
 * <p>Numbers are unsigned, and a field that the group lacks reads as {@link #ABSENT}. Offsets count from the start of
 * the packet. Nothing here allocates; {@link Addresses} makes text of the addresses.
 */
public final class HeaderGroup {
    public static final int ABSENT = Tuple.ABSENT;

    private final Headers headers;
    private final Group parsed;

    HeaderGroup(Headers headers, Group parsed) {
        this.headers = headers;
        this.parsed = parsed;
    }

    public boolean hasEthernet() {
        return group().hasEthernet;
    }

    public long srcMac() {
        return hasEthernet() ? parsed.srcMac : ABSENT;
    }

    public long dstMac() {
        return hasEthernet() ? parsed.dstMac : ABSENT;
    }

    public int vlanCount() {
        return group().vlanCount();
    }

    /**
     * A tag's 12-bit id. Tag 0 is the outermost.
     *
     * @throws IndexOutOfBoundsException if there is no such tag
     */
    public int vlan(int index) {
        return parsed.vlan(Objects.checkIndex(index, vlanCount()));
    }

    /** The type after any tags. An 802.3 frame, which has a length in its place, has none. */
    public int etherType() {
        int type = hasEthernet() ? headers.u16(parsed.etherTypeAt) : ABSENT;
        return type < Wire.MIN_ETHER_TYPE ? ABSENT : type;
    }

    public boolean hasIp() {
        return group().ipVersion != 0;
    }

    /** 4 or 6. */
    public int ipVersion() {
        return hasIp() ? parsed.ipVersion : ABSENT;
    }

    /** The first 64 bits of an IPv6 source address; otherwise 0. */
    public long srcHigh() {
        return group().srcHigh;
    }

    /** The last 64 bits of an IPv6 source address, or an IPv4 one; 0 without IP. */
    public long srcLow() {
        return group().srcLow;
    }

    /** As {@link #srcHigh}. This is the fixed header's destination, whatever a routing header says. */
    public long dstHigh() {
        return group().dstHigh;
    }

    public long dstLow() {
        return group().dstLow;
    }

    /** The upper-layer protocol: past IPv6 hop-by-hop, routing, fragment and destination headers, but not AH. */
    public int protocol() {
        return hasIp() ? parsed.proto : ABSENT;
    }

    /** The time to live, or hop limit. */
    public int ttl() {
        return hasIp() ? headers.u8(parsed.l3 + (parsed.ipVersion == 4 ? Wire.IPV4_TTL : Wire.IPV6_HOP_LIMIT)) : ABSENT;
    }

    public int dscp() {
        return hasIp() ? trafficClass() >> 2 : ABSENT;
    }

    public int ecn() {
        return hasIp() ? trafficClass() & 3 : ABSENT;
    }

    /** The IP packet's length with its header, as on the wire: without padding, and with what a capture cut off. */
    public int ipLength() {
        return hasIp() ? parsed.ipEnd - parsed.l3 : ABSENT;
    }

    /** A fragment is never descended into, and a later one has no transport header. */
    public Fragment fragment() {
        if (group().fragmentOffset != 0) {
            return Fragment.LATER;
        }
        return parsed.moreFragments ? Fragment.FIRST : Fragment.WHOLE;
    }

    /** Whether there is a TCP, UDP or SCTP header. */
    public boolean hasPorts() {
        return group().l4 != ABSENT && Wire.hasPorts(parsed.proto);
    }

    public int srcPort() {
        return hasPorts() ? parsed.srcPort : ABSENT;
    }

    public int dstPort() {
        return hasPorts() ? parsed.dstPort : ABSENT;
    }

    /** CWR (0x80) to FIN (0x01). */
    public int tcpFlags() {
        return hasTcp() ? headers.u8(parsed.l4 + Wire.TCP_FLAGS) : ABSENT;
    }

    public long tcpSequence() {
        return hasTcp() ? headers.u32(parsed.l4 + Wire.TCP_SEQ) : ABSENT;
    }

    public long tcpAcknowledgment() {
        return hasTcp() ? headers.u32(parsed.l4 + Wire.TCP_ACK) : ABSENT;
    }

    /** As sent, before scaling. */
    public int tcpWindow() {
        return hasTcp() ? headers.u16(parsed.l4 + Wire.TCP_WINDOW) : ABSENT;
    }

    /** For ICMP and ICMPv6. */
    public int icmpType() {
        return group().icmpType;
    }

    public int icmpCode() {
        return icmpType() == ABSENT ? ABSENT : headers.u8(parsed.l4 + 1);
    }

    /** The identifier of an echo request or reply. */
    public int echoId() {
        return switch (group().echo) {
            case Tuple.ECHO_REQUEST -> parsed.srcPort;
            case Tuple.ECHO_REPLY -> parsed.dstPort;
            default -> ABSENT;
        };
    }

    /** {@link TunnelType#NONE} unless the payload is Ethernet, IPv4 or IPv6. */
    public TunnelType tunnel() {
        return group().tunnel;
    }

    /** The VNI, the TEID, or the whole GRE key (NVGRE's too) if there is one. */
    public long tunnelId() {
        return tunnel() == TunnelType.NVGRE ? headers.u32(parsed.tunnelHeader + 4) : parsed.tunnelId;
    }

    /** The destination queue pair of a RoCEv2 packet. */
    public int roceQueuePair() {
        return group().roceQp;
    }

    public int ethernetOffset() {
        return group().l2;
    }

    public int ipOffset() {
        return group().l3;
    }

    /** Where the TCP, UDP, SCTP or ICMP header starts. */
    public int transportOffset() {
        return group().l4;
    }

    /** Where the VXLAN, Geneve, GTP-U or GRE header starts. */
    public int tunnelOffset() {
        return group().tunnelHeader;
    }

    /**
     * Where the bytes after this group's last header start; past the end, if a capture cut TCP's options. Absent
     * without IP, and when the headers' lengths are unsound.
     */
    public int payloadOffset() {
        if (group().isTunnel()) {
            return parsed.inner;
        }
        if (parsed.l4 == ABSENT) {
            return parsed.ipPayload;
        }
        int offset = parsed.l4 + transportBytes();
        return offset > parsed.ipEnd || (hasTcp() && offset < parsed.l4 + Wire.TCP_BYTES) ? ABSENT : offset;
    }

    /** The bytes from {@link #payloadOffset} to the end of the IP packet. For TCP, the length of the segment's data. */
    public int payloadLength() {
        int offset = payloadOffset();
        return offset == ABSENT ? ABSENT : parsed.ipEnd - offset;
    }

    private int transportBytes() {
        return switch (parsed.proto) {
            case Wire.TCP -> 4 * (headers.u8(parsed.l4 + Wire.TCP_DATA_OFFSET) >> 4);
            case Wire.UDP -> Wire.UDP_BYTES;
            case Wire.SCTP -> Wire.SCTP_BYTES;
            default -> Wire.ICMP_BYTES;
        };
    }

    private boolean hasTcp() {
        return group().l4 != ABSENT && parsed.proto == Wire.TCP;
    }

    private int trafficClass() {
        return headers.u16(parsed.l3) >> (parsed.ipVersion == 4 ? 0 : 4) & 0xff;
    }

    private Group group() {
        headers.requireCurrent();
        return parsed;
    }
}
