package io.millrace.engine;

import io.millrace.engine.internal.slowpath.HeaderView;
import io.millrace.parser.TunnelType;

/**
 * The values of one header group: a link header, an IP header and its transport or tunnel header. It is part of a {@link
 * Decision}, and valid as long as that is. Only the methods that return an {@link Endpoint} allocate.
 *
 * <p>A layer may read a field that flows do not tell apart, such as an ICMP type. A later packet that differs in it is then
 * evaluated by itself.
 */
public sealed interface Headers permits Decision, HeaderView {
    /** What a number reads as when the packet has no such field. */
    int ABSENT = -1;

    /** False for a bare IP packet. */
    boolean hasEthernet();

    /** The outermost tag's id. */
    int vlan();

    int vlanCount();

    /** The type after any VLAN tags; below 0x600 it is a length. An IP packet has its version's, even on a bare IP link. */
    int etherType();

    /** False for a frame such as ARP, which has no source or destination. */
    boolean hasIp();

    /** 4 or 6. */
    int ipVersion();

    /** The upper-layer protocol. */
    int protocol();

    /**
     * The source; its port is an echo request's id, or 0 where there is none.
     *
     * @throws IllegalStateException if the frame is not IP
     */
    Endpoint source();

    /**
     * The destination; its port is an echo reply's id, or 0 where there is none.
     *
     * @throws IllegalStateException if the frame is not IP
     */
    Endpoint destination();

    /** As {@link Address#high}; 0 if the frame is not IP. */
    long srcHigh();

    /** As {@link Address#low}; 0 if the frame is not IP. */
    long srcLow();

    long dstHigh();

    long dstLow();

    /** For TCP, UDP and SCTP. */
    int srcPort();

    /** For TCP, UDP and SCTP. */
    int dstPort();

    /** Whether a NAT could map its source: it has ports and is no tunnel, or it is an echo request. */
    boolean hasSourcePort();

    /** For ICMP and ICMPv6. */
    int icmpType();

    /** Whether it is a TCP SYN with no ACK. False at a revalidation, which has no packet. */
    boolean isSyn();

    /** Whether it is a neighbour solicitation or advertisement that has crossed no router. */
    boolean isNeighbourDiscovery();

    /** Whether its IPv4 header checksum is wrong. */
    boolean hasBadChecksum();

    /** The tunnel that it carries, or {@link TunnelType#NONE}. */
    TunnelType tunnelType();

    /** The VNI, VSID, TEID or GRE key, unsigned. */
    long tunnelId();

    /** Whether {@link #inner} has a group to give. */
    boolean hasInner();

    /**
     * The group inside its tunnel.
     *
     * @throws IllegalStateException if there is none
     */
    Headers inner();

    boolean matches(Match match);

    /** Whether a reply would fit a match. That has the addresses and ports swapped, and an echo request's is an echo reply. */
    boolean replyMatches(Match match);

    default boolean isFrom(Address address) {
        return ipVersion() == address.version() && srcHigh() == address.high() && srcLow() == address.low();
    }

    default boolean isTo(Address address) {
        return ipVersion() == address.version() && dstHigh() == address.high() && dstLow() == address.low();
    }
}
