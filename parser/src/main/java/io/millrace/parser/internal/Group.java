package io.millrace.parser.internal;

import io.millrace.hash.internal.Memory;

/**
 * One parsed header group: its values, and where its headers lie. Offsets count from the start of the packet and are
 * {@link #ABSENT} for a header that is not there. A header that has an offset lies within the captured bytes: the whole
 * of Ethernet, IP and a tunnel's, and the fixed part of a transport's.
 */
public final class Group extends Tuple {
    public int l2;
    /** Where the type after any tags is. */
    public int etherTypeAt;

    public int l3;
    /** Past the IP header and its options or extensions. */
    public int ipPayload;
    /** Where the IP packet ends by its own length: before any padding, and maybe past what a capture kept. */
    public int ipEnd;
    /** The IPv6 fragment header, atomic or not. */
    public int fragmentHeader;
    /** The IPv6 routing header, if it has segments left; the pseudo-header then lacks the base destination. */
    public int pendingRoute;

    /** In bytes. */
    public int fragmentOffset;

    public boolean moreFragments;
    /** A TCP, UDP, SCTP or ICMP header. */
    public int l4;
    /** The VXLAN, Geneve, GTP-U or GRE header. */
    public int tunnelHeader;
    /** Where a tunnel's payload starts. */
    public int inner;

    public boolean innerIsEthernet;

    void clear() {
        clearValues();
        l2 = etherTypeAt = l3 = ipPayload = ipEnd = fragmentHeader = pendingRoute = ABSENT;
        l4 = tunnelHeader = inner = ABSENT;
        fragmentOffset = 0;
        moreFragments = innerIsEthernet = false;
    }

    public boolean isFragment() {
        return moreFragments || fragmentOffset != 0;
    }

    /** An ICMP message that quotes the packet that caused it. */
    public boolean isIcmpError() {
        return ipVersion == 4 ? icmpType == 3 || icmpType == 11 || icmpType == 12 : icmpType >= 1 && icmpType <= 4;
    }

    /** The datagram's id, in the packet at {@code address}. Only for a fragment. */
    public int fragmentId(long address) {
        return ipVersion == 4 ? Memory.u16(address + l3 + Wire.IPV4_ID) : Memory.i32(address + fragmentHeader + 4);
    }
}
