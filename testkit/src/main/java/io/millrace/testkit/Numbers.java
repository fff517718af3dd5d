package io.millrace.testkit;

/** The assigned numbers that the builder and the reader share. */
final class Numbers {
    static final int ETHER_IPV4 = 0x0800;
    static final int ETHER_ARP = 0x0806;
    static final int ETHER_BRIDGED = 0x6558;
    static final int ETHER_VLAN = 0x8100;
    static final int ETHER_IPV6 = 0x86dd;

    static final int HOP_BY_HOP = 0;
    static final int ICMP = 1;
    static final int IPV4 = 4;
    static final int TCP = 6;
    static final int UDP = 17;
    static final int IPV6 = 41;
    static final int ROUTING = 43;
    static final int FRAGMENT = 44;
    static final int GRE = 47;
    static final int AUTHENTICATION = 51;
    static final int ICMPV6 = 58;
    static final int DESTINATION_OPTIONS = 60;
    static final int SCTP = 132;

    static final int GTPU_PORT = 2152;
    static final int VXLAN_PORT = 4789;
    static final int GPE_PORT = 4790;
    static final int ROCE_PORT = 4791;
    static final int GUE_PORT = 6080;
    static final int GENEVE_PORT = 6081;

    /** GTP-U's extension header for 5G, and its two PDU types (3GPP TS 29.281 and TS 38.415). */
    static final int PDU_SESSION_CONTAINER = 0x85;

    static final int DOWNLINK = 0;
    static final int UPLINK = 1;

    /** TCP's flags from the lowest bit up, lettered as Scapy does. */
    static final String FLAG_LETTERS = "FSRPAUEC";

    private Numbers() {}
}
