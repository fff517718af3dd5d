package io.millrace.ports.internal.plane;

import io.millrace.engine.internal.slowpath.PacketWriter;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Burst;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.internal.Fragmenter;
import io.millrace.vm.internal.Ip;

/**
 * Handles a packet that exceeds its egress link's MTU, by making fragments or an ICMP "too big". Each worker has one.
 *
 * <p>The error quotes the packet as it would have left, and has the packet's destination as its source. So the engine
 * treats it like an error from a router further on, and translates it back through the connection's NAT.
 */
final class MtuHandler {
    private static final int MAX_ERROR_BYTES_V4 = 576;
    private static final int MAX_ERROR_BYTES_V6 = 1280;
    private static final int UNREACHABLE = 3;
    private static final int FRAGMENTATION_NEEDED = 4;
    private static final int PACKET_TOO_BIG = 2;
    /** The longest IP packet, and its link header. */
    private static final int MAX_FRAGMENT_BYTES = 0x10000 + 64;

    private final Packet packet = new Packet();
    private final Tuple back = new Tuple();
    private final PacketWriter writer = new PacketWriter();
    private final Fragmenter fragmenter = new Fragmenter();
    private final Scratch fragmentMemory = new Scratch(MAX_FRAGMENT_BYTES);
    private final Burst made = new Burst(1);
    private int mtu;

    /** Whether a frame holds an IP packet over the MTU. If so, the other methods act on that packet. */
    boolean exceeds(long frame, int length, boolean ethernet, int linkMtu) {
        packet.wrap(frame, length, 0, ethernet);
        mtu = linkMtu;
        Group group = packet.groups[0];
        return !packet.parse().isMalformed() && group.ipVersion != 0 && group.ipEnd - group.l3 > mtu;
    }

    /** Returns false if the packet must not be fragmented. */
    boolean startFragmenting() {
        return Fragmenter.isForLinkToSplit(packet) && fragmenter.start(packet, mtu) == 0;
    }

    boolean hasFragment() {
        return fragmenter.piecesLeft() > 0;
    }

    /** Returns the next fragment in a burst of one, which is valid until the next call. */
    Burst nextFragment(LinkConfig to) {
        made.clear()
                .from(to.port)
                .headroom(0)
                .addNative(fragmentMemory.address, fragmenter.next(fragmentMemory.address));
        return made;
    }

    /** RFC 1812, 4.3.2.7, and RFC 4443, 2.4. */
    boolean mayReport() {
        Group offender = packet.groups[0];
        return offender.fragmentOffset == 0
                && !offender.isIcmpError()
                && !(offender.hasEthernet && (Macs.isGroup(offender.dstMac) || Macs.isGroup(offender.srcMac)))
                && isBetweenHosts(offender);
    }

    /** Returns the ICMP error in a burst of one, as if it had arrived on the link that the packet did not fit. */
    Burst report(LinkConfig on) {
        Group offender = packet.groups[0];
        boolean v4 = offender.ipVersion == 4;
        back.copyValues(offender);
        back.setTunnel(TunnelType.NONE);
        back.reverse();
        back.proto = v4 ? Wire.ICMP : Wire.ICMPV6;
        int room = (v4 ? MAX_ERROR_BYTES_V4 - Wire.IPV4_BYTES : MAX_ERROR_BYTES_V6 - Wire.IPV6_BYTES) - Wire.ICMP_BYTES;
        Packet error = writer.icmpError(
                back,
                v4 ? UNREACHABLE : PACKET_TOO_BIG,
                v4 ? FRAGMENTATION_NEEDED : 0,
                v4 ? mtu : Math.max(mtu, Ip.MIN_IPV6_MTU),
                packet.address + offender.l3,
                Math.min(room, packet.length - offender.l3));
        made.clear().from(on.port).headroom(error.headroom).addNative(error.address, error.length);
        return made;
    }

    /** Whether each of its addresses names one host. */
    static boolean isBetweenHosts(Group group) {
        return isOneHost(group.ipVersion, group.srcHigh, group.srcLow)
                && isOneHost(group.ipVersion, group.dstHigh, group.dstLow);
    }

    private static boolean isOneHost(int version, long high, long low) {
        if (version == 6) {
            return !Discovery.isMulticast(high) && (high | low) != 0;
        }
        long network = low >>> 24;
        return network != 0 && network != 127 && network < 224;
    }
}
