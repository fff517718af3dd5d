package io.millrace.parser.internal;

/**
 * Names the headers of a frame that {@link QuickParser} takes. Frames of one shape have every header at the same offset, so a
 * program can be compiled for it.
 *
 * <pre>
 *  15              9               3             0
 *  | second tunnel | first tunnel  | inner group |
 *
 *  a group:   | link (2) | IPv6 | UDP |
 *  a tunnel:  | link (2) | IPv6 | kind (3) |      or 0, where there is none
 * </pre>
 *
 * A link is a count of VLAN tags, or {@link #BARE_IP}.
 */
public final class FrameShape {
    public static final int NONE = -1;
    public static final int BARE_IP = 3;

    // The kinds of tunnel.
    public static final int VXLAN = 1;
    public static final int GENEVE = 2;
    public static final int GTPU = 3;

    /** With one extension of one word, as the PDU session container is. */
    public static final int EXTENDED_GTPU = 4;
    // These are not over UDP.
    public static final int IPIP = 5;
    public static final int GRE = 6;
    /** With a key. Around Ethernet it is NVGRE. */
    public static final int KEYED_GRE = 7;

    /** With no other bit, the key has two words. It is also the bit that UDP's protocol number has and TCP's lacks. */
    public static final int UDP = 1;

    static final int IPV6 = 2;
    static final int LINK_SHIFT = 2;

    private static final int GROUP_BITS = 4;
    private static final int KIND_BITS = 3;
    private static final int TUNNEL_BITS = KIND_BITS + GROUP_BITS - 1;

    private FrameShape() {}

    public static boolean isTunnelled(int shape) {
        return tunnels(shape) != 0;
    }

    /** A shape's tunnels, as a list that is 0 when empty. The next four take one, and tell of its outermost. */
    public static int tunnels(int shape) {
        return shape >>> GROUP_BITS;
    }

    public static int rest(int tunnels) {
        return tunnels >>> TUNNEL_BITS;
    }

    public static int kind(int tunnels) {
        return tunnels & (1 << KIND_BITS) - 1;
    }

    /** Its UDP bit means nothing. */
    public static int group(int tunnels) {
        return inner(tunnels >>> KIND_BITS - 1 | UDP);
    }

    /** From its link header to the end of its own. */
    static int bytes(int tunnels) {
        return transportAt(group(tunnels)) + headerBytes(kind(tunnels));
    }

    public static int inner(int shape) {
        return shape & (1 << GROUP_BITS) - 1;
    }

    // The next three take a group, or a shape for its inner group.

    public static boolean isUdp(int group) {
        return (group & UDP) != 0;
    }

    public static boolean isIpv6(int group) {
        return (group & IPV6) != 0;
    }

    public static int link(int group) {
        return group >>> LINK_SHIFT & 3;
    }

    static int linkBytes(int link) {
        return link == BARE_IP ? 0 : Wire.ETHERNET_BYTES + Wire.VLAN_BYTES * link;
    }

    static int ipHeaderBytes(int group) {
        return Wire.IPV4_BYTES + (group & IPV6) * ((Wire.IPV6_BYTES - Wire.IPV4_BYTES) / IPV6);
    }

    static int transportAt(int group) {
        return linkBytes(link(group)) + ipHeaderBytes(group);
    }

    /** From the end of the IP header. */
    static int headerBytes(int kind) {
        return kind >= IPIP ? 4 * (kind - IPIP) : Wire.UDP_BYTES + (kind == EXTENDED_GTPU ? 16 : 8);
    }

    /** Adds a tunnel inside at most one other. */
    static int withInnermost(int tunnels, int kind, int group) {
        int tunnel = inner(group) >>> 1 << KIND_BITS | kind;
        return tunnels == 0 ? tunnel : tunnels | tunnel << TUNNEL_BITS;
    }

    static int ofTunnels(int tunnels) {
        return tunnels << GROUP_BITS;
    }
}
