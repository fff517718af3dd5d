package io.millrace.parser.internal;

import java.util.Arrays;

/** Protocol numbers, header sizes and field offsets, as the RFCs give them. */
public final class Wire {
    public static final int ETHERNET_BYTES = 14;
    public static final int ETH_DST = 0;
    public static final int ETH_SRC = 6;
    public static final int ETH_TYPE = 12;
    public static final int VLAN_BYTES = 4;
    public static final int MIN_ETHER_TYPE = 0x0600;
    public static final int TYPE_IPV4 = 0x0800;
    public static final int TYPE_ARP = 0x0806;
    public static final int TYPE_IPV6 = 0x86dd;
    public static final int TYPE_ETHERNET = 0x6558;
    public static final int TPID_CUSTOMER = 0x8100;
    public static final int TPID_SERVICE = 0x88a8;
    public static final int TPID_LEGACY = 0x9100;

    public static final int IPV4_BYTES = 20;
    public static final int IPV4_TOS = 1;
    public static final int IPV4_LENGTH = 2;
    public static final int IPV4_ID = 4;
    public static final int IPV4_FRAGMENT = 6;
    public static final int IPV4_TTL = 8;
    public static final int IPV4_PROTO = 9;
    public static final int IPV4_CHECKSUM = 10;
    public static final int IPV4_SRC = 12;
    public static final int IPV4_DST = 16;
    public static final int IPV4_DF = 0x4000;
    public static final int IPV4_MF = 0x2000;
    public static final int IPV4_OFFSET_MASK = 0x1fff;

    public static final int IPV6_BYTES = 40;
    public static final int IPV6_LENGTH = 4;
    public static final int IPV6_NEXT = 6;
    public static final int IPV6_HOP_LIMIT = 7;
    public static final int IPV6_SRC = 8;
    public static final int IPV6_DST = 24;
    public static final int IPV6_FRAGMENT_BYTES = 8;

    public static final int HOP_BY_HOP = 0;
    public static final int ICMP = 1;
    public static final int IPV4_IN_IP = 4;
    public static final int TCP = 6;
    public static final int UDP = 17;
    public static final int IPV6_IN_IP = 41;
    public static final int ROUTING = 43;
    public static final int FRAGMENT = 44;
    public static final int GRE = 47;
    public static final int ICMPV6 = 58;
    public static final int DESTINATION_OPTIONS = 60;
    public static final int SCTP = 132;

    public static final int SRC_PORT = 0;
    public static final int DST_PORT = 2;
    public static final int TCP_BYTES = 20;
    public static final int TCP_SEQ = 4;
    public static final int TCP_ACK = 8;
    public static final int TCP_DATA_OFFSET = 12;
    public static final int TCP_FLAGS = 13;
    public static final int TCP_WINDOW = 14;
    public static final int TCP_CHECKSUM = 16;
    public static final int FIN = 0x01;
    public static final int SYN = 0x02;
    public static final int RST = 0x04;
    public static final int ACK = 0x10;
    public static final int UDP_BYTES = 8;
    public static final int UDP_LENGTH = 4;
    public static final int UDP_CHECKSUM = 6;
    public static final int SCTP_BYTES = 12;
    public static final int SCTP_CHECKSUM = 8;
    public static final int ICMP_BYTES = 8;
    public static final int ICMP_CHECKSUM = 2;
    public static final int ICMP_ECHO_ID = 4;

    public static final int GTPU_PORT = 2152;
    public static final int VXLAN_PORT = 4789;
    public static final int VXLAN_GPE_PORT = 4790;
    public static final int ROCE_PORT = 4791;
    public static final int GUE_PORT = 6080;
    public static final int GENEVE_PORT = 6081;
    public static final int BTH_BYTES = 12;

    /** By their last four bits, in which they differ. Ports come in no order, so a chain of comparisons would be mispredicted. */
    private static final int[] PARSED_UDP_PORTS = new int[16];

    static {
        Arrays.fill(PARSED_UDP_PORTS, VXLAN_PORT);
        for (int port : new int[] {GTPU_PORT, VXLAN_PORT, VXLAN_GPE_PORT, ROCE_PORT, GENEVE_PORT}) {
            PARSED_UDP_PORTS[port & 15] = port;
        }
    }

    private Wire() {}

    public static boolean isVlan(int etherType) {
        return vlanTags(etherType) != 0;
    }

    /** 1 for a VLAN tag's type, and else 0, without a branch. */
    static int vlanTags(int etherType) {
        // Two of the three types differ in one bit.
        return (((etherType | TPID_CUSTOMER ^ TPID_LEGACY) ^ TPID_LEGACY) - 1 | (etherType ^ TPID_SERVICE) - 1) >>> 31;
    }

    /** Whether the parser looks inside UDP that is sent to this port. */
    public static boolean isParsedUdpPort(int port) {
        return PARSED_UDP_PORTS[port & 15] == port;
    }

    public static boolean hasPorts(int proto) {
        return proto == TCP || proto == UDP || proto == SCTP;
    }
}
