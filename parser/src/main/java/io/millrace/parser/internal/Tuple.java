package io.millrace.parser.internal;

import io.millrace.parser.DropReason;
import io.millrace.parser.TunnelType;
import org.jspecify.annotations.Nullable;

/** The values that one header group contributes to a flow's key, and the two more that rules may match. */
public class Tuple {
    public static final int ABSENT = -1;
    public static final int MAX_VLANS = 4;
    public static final int NOT_ECHO = 0;
    public static final int ECHO_REQUEST = 1;
    public static final int ECHO_REPLY = 2;

    // Marks.
    /** It has an IPv4 source route, or an IPv6 routing header with segments left. */
    public static final int SOURCE_ROUTED = 1;

    /** A fragment that overlaps another of its datagram. The engine sets this. */
    public static final int OVERLAPS = 2;

    /** Its IPv4 header checksum is wrong. The engine sets this, on a packet that may open a connection. */
    public static final int CORRUPT = 4;

    /** A neighbour solicitation or advertisement that has crossed no router (RFC 4861, 7.1). */
    public static final int DISCOVERY = 8;

    /** A TCP SYN with no ACK. */
    public static final int CALLS = 16;

    private static final int VLAN_BITS = 13;
    private static final int VLAN_PRESENT = 1 << 12;

    public boolean hasEthernet;
    public long srcMac;
    public long dstMac;
    /** 13 bits a tag, the innermost lowest: a 1, then the id. */
    public long vlans;

    /** The type after any tags, of an Ethernet frame that is not IP; below 0x600 it is a length. Otherwise 0. */
    public int etherType;

    /** 4 or 6, or 0 with no IP header. An IPv4 address is the low 32 bits of the low half. */
    public int ipVersion;

    public long srcHigh;
    public long srcLow;
    public long dstHigh;
    public long dstLow;
    public int proto;

    /** An echo's id stands as the asker's port, and the other port is 0. */
    public int srcPort;

    public int dstPort;
    public int echo;
    public TunnelType tunnel = TunnelType.NONE;
    /** Unsigned and without entropy, or {@link #ABSENT}. */
    public long tunnelId;

    public int icmpType;
    public int roceQp;

    /** What is true of this packet alone, and not of its flow. */
    public int marks;

    public final void clearValues() {
        hasEthernet = false;
        srcMac = dstMac = vlans = 0;
        srcHigh = srcLow = dstHigh = dstLow = 0;
        marks = etherType = ipVersion = proto = srcPort = dstPort = 0;
        echo = NOT_ECHO;
        setTunnel(TunnelType.NONE);
        tunnelId = icmpType = roceQp = ABSENT;
    }

    /** Skips the collector's write barrier in the usual case, where nothing changes. */
    public final void setTunnel(TunnelType type) {
        if (tunnel != type) {
            tunnel = type;
        }
    }

    public final void copyValues(Tuple other) {
        hasEthernet = other.hasEthernet;
        srcMac = other.srcMac;
        dstMac = other.dstMac;
        vlans = other.vlans;
        etherType = other.etherType;
        ipVersion = other.ipVersion;
        srcHigh = other.srcHigh;
        srcLow = other.srcLow;
        dstHigh = other.dstHigh;
        dstLow = other.dstLow;
        proto = other.proto;
        srcPort = other.srcPort;
        dstPort = other.dstPort;
        echo = other.echo;
        setTunnel(other.tunnel);
        tunnelId = other.tunnelId;
        icmpType = other.icmpType;
        roceQp = other.roceQp;
        marks = other.marks;
    }

    /** Becomes what a reply would have. A tunnel keeps its ports, since both ends send to the well-known one. */
    public final void reverse() {
        long mac = srcMac;
        srcMac = dstMac;
        dstMac = mac;
        long high = srcHigh;
        srcHigh = dstHigh;
        dstHigh = high;
        long low = srcLow;
        srcLow = dstLow;
        dstLow = low;
        if (!isTunnel()) {
            int port = srcPort;
            srcPort = dstPort;
            dstPort = port;
        }
        echo = echo == NOT_ECHO ? NOT_ECHO : ECHO_REQUEST + ECHO_REPLY - echo;
    }

    public final boolean has(int mark) {
        return (marks & mark) != 0;
    }

    /** Why a filter could not trust what it sees of a packet; null if it can. */
    public static @Nullable DropReason evasion(Tuple[] groups, int depth) {
        for (int i = 0; i < depth; i++) {
            if (groups[i].has(SOURCE_ROUTED | OVERLAPS)) {
                return groups[i].has(OVERLAPS) ? DropReason.FRAGMENT_OVERLAP : DropReason.SOURCE_ROUTE;
            }
        }
        return null;
    }

    /** Whether the source addresses are the same. */
    public final boolean hasSourceOf(Tuple other) {
        return srcLow == other.srcLow && srcHigh == other.srcHigh && ipVersion == other.ipVersion;
    }

    /** Whether the destination addresses and ports are the same. */
    public final boolean hasDestinationOf(Tuple other) {
        return dstLow == other.dstLow
                && dstHigh == other.dstHigh
                && dstPort == other.dstPort
                && ipVersion == other.ipVersion;
    }

    /** Whether an address is a multicast or broadcast one, or of the reserved range between them. */
    public static boolean isGroup(int version, long high, long low) {
        return version == 6 ? high >>> 56 == 0xff : low >>> 28 >= 0xe;
    }

    public final boolean isTunnel() {
        return tunnel != TunnelType.NONE;
    }

    public final void addInnerVlan(int id) {
        vlans = withInnerVlan(vlans, id);
    }

    /** Only while it has fewer than {@link #MAX_VLANS}. */
    public final void pushVlan(int id) {
        vlans |= (long) (VLAN_PRESENT | id) << (VLAN_BITS * vlanCount());
    }

    /** Only while it has a tag. */
    public final void popVlan() {
        vlans &= (1L << (VLAN_BITS * (vlanCount() - 1))) - 1;
    }

    static long withInnerVlan(long vlans, int id) {
        return vlans << VLAN_BITS | VLAN_PRESENT | id;
    }

    public final int vlanCount() {
        return (Long.SIZE - Long.numberOfLeadingZeros(vlans)) / VLAN_BITS;
    }

    /** Tag 0 is the outermost. */
    public final int vlan(int index) {
        return (int) (vlans >>> (VLAN_BITS * (vlanCount() - 1 - index))) & (VLAN_PRESENT - 1);
    }

    /** Becomes an inner packet, with the tunnel and the VLANs that it came in. */
    public final Tuple copyInside(Tuple inner, Tuple outer) {
        copyValues(inner);
        setTunnel(outer.tunnel);
        tunnelId = outer.tunnelId;
        vlans = outer.vlans;
        return this;
    }
}
