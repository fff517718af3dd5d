package io.millrace.ports.internal.plane;

import io.millrace.parser.internal.Wire;

/**
 * The layouts of ARP for IPv4 over Ethernet (RFC 826), and of IPv6 neighbour discovery (RFC 4861, 4.3 and 4.4).
 *
 * <pre>
 *  0        6           8            14           18           24           28
 *  | format | operation | sender MAC | sender IP  | target MAC | target IP  |
 *
 *  0      1      2          4       8        24
 *  | type | code | checksum | flags | target | options: type, length in 8 bytes, value
 * </pre>
 */
final class Discovery {
    static final int TYPE_ARP = 0x0806;
    /** Hardware type 1, protocol 0x0800, and addresses of 6 and 4 bytes. */
    static final long ARP_FORMAT = 0x0001_0800_0604L;

    static final int ARP_OPERATION = 6;
    static final int ARP_SENDER_MAC = ARP_OPERATION + 2;
    static final int ARP_SENDER_IP = ARP_SENDER_MAC + 6;
    static final int ARP_TARGET_MAC = ARP_SENDER_IP + 4;
    static final int ARP_TARGET_IP = ARP_TARGET_MAC + 6;
    static final int ARP_BYTES = ARP_TARGET_IP + 4;
    static final int ARP_REQUEST = 1;
    static final int ARP_REPLY = 2;

    static final int ROUTER_SOLICITATION = 133;
    static final int ROUTER_ADVERTISEMENT = 134;
    static final int SOLICITATION = 135;
    static final int ADVERTISEMENT = 136;
    /** Proves that no router has forwarded the message. */
    static final int HOP_LIMIT = 255;

    static final int CODE = 1;
    static final int FLAGS = Wire.ICMP_CHECKSUM + 2;
    static final int TARGET = FLAGS + 4;
    static final int OPTIONS = TARGET + 16;
    static final int ROUTER = 0x80;
    static final int SOLICITED = 0x40;
    static final int OVERRIDE = 0x20;
    static final int SOURCE_MAC_OPTION = 1;
    static final int TARGET_MAC_OPTION = 2;
    static final int OPTION_UNIT = 8;

    /** The high halves of ff02:: and fe80::. */
    static final long LINK_GROUPS = 0xff02L << 48;

    static final long LINK_LOCAL = 0xfe80L << 48;
    /** The low half of ff02::1. */
    static final long ALL_NODES = 1;

    private Discovery() {}

    /** The low half of an address's solicited-node group: RFC 4291, 2.7.1. */
    static long solicitedNode(long addressLow) {
        return 0x1_ff00_0000L | (addressLow & 0xff_ffff);
    }

    /**
     * Whether an address may be resolved to a MAC. Multicast, broadcast and zero addresses may not: no host has one,
     * and any host that replied would receive their packets.
     */
    static boolean isResolvable(int ipVersion, long high, long low) {
        boolean many = ipVersion == 4 ? low >>> 28 == 0xe || low == 0xffff_ffffL : isMulticast(high);
        return !many && (high | low) != 0;
    }

    static boolean isMulticast(long addressHigh) {
        return addressHigh >>> 56 == 0xff;
    }
}
