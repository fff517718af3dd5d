package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.i64;
import static io.millrace.hash.internal.Memory.u32;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;

/**
 * What no router may forward: RFC 1812, 5.3.4, 5.3.5.1 and 5.3.7; RFC 3927, 7; and RFC 4291, 2.5 and 2.7. Addresses are
 * in halves, and an IPv4 one is the low 32 bits of the low half.
 */
public final class Martians {
    private static final int LINK_SCOPE = 2;

    private Martians() {}

    public static boolean isSource(int version, long high, long low) {
        return isMulticast(version, high, low) || isUnroutable(version, high, low);
    }

    public static boolean isDestination(int version, long high, long low) {
        if (!isMulticast(version, high, low)) {
            return isUnroutable(version, high, low);
        }
        return version == 4 ? low >>> 8 == 0xe0_0000 : (high >>> 48 & 0xf) <= LINK_SCOPE; // 224.0.0.0/24: RFC 5771, 4
    }

    public static boolean isMulticast(int version, long high, long low) {
        return version == 4 ? low >>> 28 == 0xe : high >>> 56 == 0xff;
    }

    /** 169.254.0.0/16 and fe80::/10. */
    public static boolean isLinkLocal(int version, long high, long low) {
        return version == 4 ? low >>> 16 == 0xa9fe : high >>> 54 == 0xfe80 >>> 6;
    }

    /** Whether the Ethernet frame at this address is a broadcast or a multicast. */
    private static boolean isToLinkGroup(long frame) {
        return (u8(frame) & 1) != 0;
    }

    /**
     * The two faults that a connection's addresses do not show: a frame for a whole link that holds no IP multicast, and
     * an ICMP error from a martian source. It reads the bytes, since a group's values are stale after a {@code set}.
     */
    static boolean failsHop(Packet packet) {
        Group group = packet.groups[0];
        if (group.l3 == ABSENT) {
            return false;
        }
        long ip = packet.address + group.l3;
        boolean v4 = group.ipVersion == 4;
        if (group.hasEthernet && isToLinkGroup(packet.address + group.l2)) {
            if (!(v4 ? isMulticast(4, 0, u32(ip + Wire.IPV4_DST)) : isMulticast(6, i64(ip + Wire.IPV6_DST), 0))) {
                return true;
            }
        }
        return group.isIcmpError()
                && (v4
                        ? isSource(4, 0, u32(ip + Wire.IPV4_SRC))
                        : isSource(6, i64(ip + Wire.IPV6_SRC), i64(ip + Wire.IPV6_SRC + Long.BYTES)));
    }

    private static boolean isUnroutable(int version, long high, long low) {
        if (version == 4) {
            long network = low >>> 24;
            return network == 0
                    || network == 127
                    || network >= 240 // class E, and the limited broadcast
                    || isLinkLocal(4, high, low);
        }
        return isLinkLocal(6, high, low)
                || (high == 0 && (low >>> 1 == 0 || low >>> 32 == 0xffff)); // ::, ::1 and ::ffff:0:0/96
    }
}
