package io.millrace.ports.internal.live.offload;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;

/**
 * Recognises TCP segments that a card has merged (LRO) but its driver has not marked as offloaded, as happens with
 * hv_netvsc. Such a frame is over the MTU, or has a stale checksum that the card reports as verified. One thread uses
 * it.
 */
public final class LargeReceives {
    /**
     * The size to segment to, since the original size is unknown. The link's MTU could be too large for the rest of the
     * path, and the sender could not correct that, because its own segments were small enough. So this is IPv6's
     * minimum MTU.
     */
    private static final int PACKET_BYTES = 1280;
    /** Cards merge segments with no option but a timestamp. One with more may be signed, and must stay whole. */
    private static final int MAX_TCP_BYTES = Wire.TCP_BYTES + 12;

    private static final int URG = 0x20;
    private static final int NEVER_MERGED = Wire.SYN | Wire.RST | URG;

    private final Packet packet = new Packet();

    /**
     * If an Ethernet frame was merged by LRO, makes its vnet header request the segmentation and checksums that it
     * needs.
     */
    public void mark(long vnetHeader, long frame, int length, int mtu) {
        boolean verified = VnetHeader.isVerified(vnetHeader);
        if (VnetHeader.needsSegmenting(vnetHeader) || (!verified && length - Wire.ETHERNET_BYTES <= mtu)) {
            return;
        }
        packet.wrap(frame, length, 0, true);
        Group group = packet.groups[0];
        if (packet.parse().isMalformed() || !isMergeable(frame, group, length)) {
            return;
        }
        // Segmenting writes new checksums, so a frame that may have been damaged on the wire is left as it is.
        boolean merged = group.ipEnd - group.l3 > mtu
                ? verified || VnetHeader.needsChecksum(vnetHeader) || hasRightTcpChecksum(frame, group)
                : verified && !hasRightTcpChecksum(frame, group);
        if (merged && hasRightIpChecksum(frame, group)) {
            describe(vnetHeader, frame, group, Math.min(mtu, PACKET_BYTES));
        }
    }

    private static void describe(long vnetHeader, long frame, Group group, int packetBytes) {
        int headerBytes = group.l4 + tcpBytes(frame, group);
        int segmentBytes = packetBytes - (headerBytes - group.l3);
        if (segmentBytes <= 0) {
            return;
        }
        int type = group.ipVersion == 4 ? VnetHeader.TCP_V4 : VnetHeader.TCP_V6;
        if (group.ipEnd - group.l3 <= packetBytes) {
            type = VnetHeader.WHOLE;
        }
        Memory.put16(frame + group.l4 + Wire.TCP_CHECKSUM, Sums.fold(pseudoHeader(frame, group)));
        VnetHeader.writeOffloaded(vnetHeader, type, headerBytes, segmentBytes, group.l4, Wire.TCP_CHECKSUM);
    }

    private static boolean isMergeable(long frame, Group group, int length) {
        return group.proto == Wire.TCP
                && group.l4 != Tuple.ABSENT
                && !group.isFragment()
                && group.ipEnd == length
                && tcpBytes(frame, group) <= MAX_TCP_BYTES
                && (Memory.u8(frame + group.l4 + Wire.TCP_FLAGS) & NEVER_MERGED) == 0;
    }

    private static boolean hasRightTcpChecksum(long frame, Group group) {
        return Sums.finish(pseudoHeader(frame, group) + PacketSums.of(frame + group.l4, group.ipEnd - group.l4)) == 0;
    }

    private static boolean hasRightIpChecksum(long frame, Group group) {
        return group.ipVersion != 4
                || Sums.finish(Sums.of(frame + group.l3, 4 * (Memory.u8(frame + group.l3) & 0xf))) == 0;
    }

    private static long pseudoHeader(long frame, Group group) {
        return PacketSums.pseudoHeader(frame, group) + group.ipEnd - group.l4;
    }

    private static int tcpBytes(long frame, Group group) {
        return 4 * (Memory.u8(frame + group.l4 + Wire.TCP_DATA_OFFSET) >> 4);
    }
}
