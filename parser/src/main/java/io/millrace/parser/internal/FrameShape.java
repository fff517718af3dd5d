package io.millrace.parser.internal;

/**
 * Names the headers of a frame that {@link QuickParser} takes. Frames of one shape have every header at the same offset, so a
 * program can be compiled for it.
 *
 * <pre>
 *  9        7             3             0
 *  | tunnel | outer group | inner group |      a group:  | link (2) | IPv6 | UDP |
 * </pre>
 *
 * A link is a count of VLAN tags, or {@link #BARE_IP}. A tunnel is UDP, so without one the outer group is 0.
 */
public final class FrameShape {
    public static final int NONE = -1;
    public static final int BARE_IP = 3;

    // Tunnels.
    public static final int VXLAN = 0;
    public static final int GENEVE = 1;
    public static final int GTPU = 2;

    /** With one extension of one word, as the PDU session container is. */
    public static final int EXTENDED_GTPU = 3;

    /** With no other bit, the key has two words. It is also the bit that UDP's protocol number has and TCP's lacks. */
    public static final int UDP = 1;

    static final int IPV6 = 2;
    static final int LINK_SHIFT = 2;

    private static final int GROUP_BITS = 4;

    private FrameShape() {}

    public static boolean isTunnelled(int shape) {
        return (shape & UDP << GROUP_BITS) != 0;
    }

    public static int tunnel(int shape) {
        return shape >>> 2 * GROUP_BITS;
    }

    public static int outer(int shape) {
        return inner(shape >>> GROUP_BITS);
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

    /** What a tunnel adds to its inner group's shape. */
    static int around(int tunnel, int outerGroup) {
        return (tunnel << GROUP_BITS | outerGroup) << GROUP_BITS;
    }
}
