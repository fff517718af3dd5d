package io.millrace.ports.internal.plane;

import io.millrace.policy.internal.link.LinkProfile;

/** MAC addresses, in the low 48 bits of a long. */
final class Macs {
    static final long NONE = LinkProfile.NO_MAC;
    static final long BROADCAST = 0xffff_ffff_ffffL;

    private static final long GROUP_BIT = 1L << 40;
    private static final long LOCAL_BIT = 1L << 41;
    private static final long IPV6_MULTICAST = 0x3333L << 32;

    private Macs() {}

    static boolean isGroup(long mac) {
        return (mac & GROUP_BIT) != 0;
    }

    static boolean isStation(long mac) {
        return mac != NONE && !isGroup(mac);
    }

    /** RFC 2464, 7. */
    static long ofIpv6Group(long groupLow) {
        return IPV6_MULTICAST | (groupLow & 0xffff_ffffL);
    }

    /** The low half of a link-local address: RFC 4291, appendix A. */
    static long interfaceId(long mac) {
        return ((mac ^ LOCAL_BIT) >>> 24) << 40 | 0xfffeL << 24 | (mac & 0xff_ffff);
    }

    /**
     * Derives a locally administered MAC from an interface's, the same in every process. We cannot use the interface's
     * own: a TAP device's belongs to the far end, and on any other interface the host's stack would try to route frames
     * sent to it.
     */
    static long virtualMacFor(long interfaceMac) {
        return LOCAL_BIT | ((interfaceMac + 1) * 0x9e3779b97f4a7c15L) >>> 24;
    }
}
