package io.millrace.parser.internal;

import io.millrace.parser.TunnelType;

/** The values that one header group contributes to a flow's key, and the two more that rules may match. */
public class Tuple {
    public static final int ABSENT = -1;
    public static final int MAX_VLANS = 4;
    public static final int NOT_ECHO = 0;
    public static final int ECHO_REQUEST = 1;
    public static final int ECHO_REPLY = 2;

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

    public final void clearValues() {
        hasEthernet = false;
        srcMac = dstMac = vlans = 0;
        srcHigh = srcLow = dstHigh = dstLow = 0;
        etherType = ipVersion = proto = srcPort = dstPort = 0;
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

    public final boolean isTunnel() {
        return tunnel != TunnelType.NONE;
    }

    public final void addInnerVlan(int id) {
        vlans = vlans << VLAN_BITS | VLAN_PRESENT | id;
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
