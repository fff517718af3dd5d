package io.millrace.parser;

/** How far a frame parsed. Whatever the status, the headers before the fault can be read. */
public enum ParseStatus {
    OK,
    /** Sound, but its third group is itself a tunnel, which is left as payload. */
    TOO_DEEP,
    /** The frame ends inside an Ethernet header or a VLAN tag. */
    TRUNCATED_ETHERNET,
    /** More than four tags on one Ethernet header. */
    TOO_MANY_VLANS,
    /** The frame ends inside an IP header or its extensions, or before the length that they state. */
    TRUNCATED_IP,
    /** A wrong version, lengths that contradict each other, or more than 16 extension headers. */
    BAD_IP_HEADER,
    /** A TCP fragment that would overwrite the first one's flags (RFC 3128), or one that ends past 65,535 bytes. */
    BAD_FRAGMENT,
    /** The packet ends inside a TCP, UDP, SCTP or ICMP header. */
    TRUNCATED_TRANSPORT,
    /** A TCP data offset or UDP length that does not fit the packet. */
    BAD_TRANSPORT_HEADER,
    /** The packet ends inside a tunnel header's options. */
    TRUNCATED_TUNNEL;

    public boolean isMalformed() {
        return this != OK && this != TOO_DEEP;
    }
}
