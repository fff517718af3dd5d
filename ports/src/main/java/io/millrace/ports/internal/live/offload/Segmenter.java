package io.millrace.ports.internal.live.offload;

import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;

/**
 * Cuts an offloaded TCP or UDP frame into the packets that a network card would have sent, also inside tunnels. It
 * makes one packet a call, so that a frame can span bursts. One thread.
 */
public final class Segmenter {
    private static final int PSH = 0x08;
    private static final int CWR = 0x80;
    private static final int GRE_HAS_CHECKSUM = 0x80;
    private static final int GRE_CHECKSUM = 4;
    private static final int GTP_LENGTH = 2;
    private static final int GTP_BYTES = 8;
    private static final int MAX_IP_BYTES = 0xffff;

    private final Packet packet = new Packet();
    private final Packet innerPacket = new Packet();
    /** The header groups that every segment repeats, outermost first. */
    private final Level[] levels = new Level[Packet.MAX_GROUPS + 1];

    private int depth;
    private long frame;
    private int frameBytes;
    private int headerBytes;
    private int segmentBytes;
    private int segmentsWritten;
    private int next;

    public Segmenter() {
        for (int i = 0; i < levels.length; i++) {
            levels[i] = new Level();
        }
    }

    /** Takes a frame, which must stay as it is until the last segment. Returns false if it cannot be cut. */
    public boolean start(long vnetHeader, long address, int length, boolean ethernet) {
        frame = address;
        next = frameBytes = segmentsWritten = depth = 0;
        segmentBytes = VnetHeader.segmentBytes(vnetHeader);
        int proto = protoOf(VnetHeader.type(vnetHeader));
        int transport = VnetHeader.needsChecksum(vnetHeader) ? VnetHeader.checksumStart(vnetHeader) : ABSENT;
        packet.wrap(address, length, 0, ethernet);
        packet.parse();
        if (segmentBytes == 0 || proto == ABSENT || !findLevels(proto, transport, length)) {
            return false;
        }
        int l4 = levels[depth - 1].l4;
        int fixedBytes = proto == Wire.TCP ? Wire.TCP_BYTES : Wire.UDP_BYTES;
        int transportBytes = proto == Wire.TCP ? 4 * (Memory.u8(address + l4 + Wire.TCP_DATA_OFFSET) >> 4) : fixedBytes;
        headerBytes = l4 + transportBytes;
        int longest = Math.min(length, headerBytes + segmentBytes);
        if (transportBytes < fixedBytes || headerBytes >= length || longest - levels[0].l3 > MAX_IP_BYTES) {
            return false;
        }
        next = headerBytes;
        frameBytes = length;
        return true;
    }

    public boolean hasNext() {
        return next < frameBytes;
    }

    /** Whether no segment has been written yet, and the frame has more than this many. */
    public boolean wouldSpan(int segments) {
        return segmentsWritten == 0 && frameBytes - next > segments * segmentBytes;
    }

    /** Writes the next packet, which is no longer than the frame, and returns its length. */
    public int writeNext(long to) {
        int payloadBytes = Math.min(segmentBytes, frameBytes - next);
        int length = headerBytes + payloadBytes;
        Memory.copy(frame, to, headerBytes);
        Memory.copy(frame + next, to + headerBytes, payloadBytes);
        long payloadSum = PacketSums.of(to + headerBytes, payloadBytes);
        for (int i = depth - 1; i >= 0; i--) {
            updateTransport(levels[i], to, length, payloadSum);
            updateIp(levels[i], to, length);
        }
        next += payloadBytes;
        segmentsWritten++;
        return length;
    }

    private static int protoOf(int vnetType) {
        return switch (vnetType) {
            case VnetHeader.TCP_V4, VnetHeader.TCP_V6 -> Wire.TCP;
            case VnetHeader.UDP_DATAGRAMS -> Wire.UDP;
            default -> ABSENT;
        };
    }

    /**
     * Records the header groups down to the one whose transport header is at {@code transport}. If that offset is
     * unknown, stops at the first group that has the protocol.
     */
    private boolean findLevels(int proto, int transport, int length) {
        for (int i = 0; i < packet.depth; i++) {
            Group group = packet.groups[i];
            if (!spansTheFrame(group, length)) {
                break;
            }
            levels[depth++].set(frame, group, 0);
            if (group.proto == proto && group.l4 != ABSENT && (transport == ABSENT || transport == group.l4)) {
                return true;
            }
        }
        return depth > 0
                && (findInUnknownTunnel(proto, transport, Wire.IPV4_BYTES, length)
                        || findInUnknownTunnel(proto, transport, Wire.IPV6_BYTES, length));
    }

    /**
     * Finds the inner IP header in a UDP tunnel that the parser does not know, such as VXLAN on Linux's default port,
     * by looking just before the transport header.
     */
    private boolean findInUnknownTunnel(int proto, int transport, int ipBytes, int length) {
        Level outer = levels[depth - 1];
        int l3 = transport - ipBytes;
        if (outer.proto != Wire.UDP || outer.l4 == ABSENT || transport >= length) {
            return false;
        }
        // Each segment gets its own GTP length, which must not land in the inner header.
        if (l3 < outer.l4 + Wire.UDP_BYTES + (isGtp(frame + outer.l4) ? GTP_BYTES : 0)) {
            return false;
        }
        innerPacket.wrap(frame + l3, length - l3, 0, false);
        innerPacket.parse();
        Group group = innerPacket.groups[0];
        if (!spansTheFrame(group, length - l3) || group.proto != proto || group.l4 != ipBytes) {
            return false;
        }
        levels[depth++].set(frame, group, l3);
        return true;
    }

    private static boolean spansTheFrame(Group group, int length) {
        return group.ipPayload != ABSENT && group.ipEnd == length && !group.isFragment();
    }

    private void updateIp(Level level, long to, int length) {
        long ip = to + level.l3;
        if (level.ipv4) {
            Memory.put16(ip + Wire.IPV4_LENGTH, length - level.l3);
            Memory.put16(ip + Wire.IPV4_ID, Memory.u16(ip + Wire.IPV4_ID) + segmentsWritten);
            PacketSums.renewIpv4Checksum(ip);
        } else {
            Memory.put16(ip + Wire.IPV6_LENGTH, length - level.l3 - Wire.IPV6_BYTES);
        }
    }

    private void updateTransport(Level level, long to, int length, long payloadSum) {
        long header = to + level.l4;
        int bytes = length - level.l4;
        if (level.proto == Wire.TCP) {
            updateTcp(header, next + segmentBytes >= frameBytes);
            long sum = sumWithout(header + Wire.TCP_CHECKSUM, level, to, payloadSum);
            Memory.put16(header + Wire.TCP_CHECKSUM, Sums.finish(sum + level.pseudoHeader + bytes));
        } else if (level.proto == Wire.UDP) {
            updateUdp(level, header, bytes);
            if (Memory.u16(header + Wire.UDP_CHECKSUM) != 0) {
                long sum = sumWithout(header + Wire.UDP_CHECKSUM, level, to, payloadSum);
                Memory.put16(header + Wire.UDP_CHECKSUM, PacketSums.finishUdp(sum + level.pseudoHeader + bytes));
            }
        } else if (level.proto == Wire.GRE && (Memory.u8(header) & GRE_HAS_CHECKSUM) != 0) {
            Memory.put16(header + GRE_CHECKSUM, Sums.finish(sumWithout(header + GRE_CHECKSUM, level, to, payloadSum)));
        }
    }

    private void updateTcp(long tcp, boolean last) {
        int cleared = (segmentsWritten == 0 ? 0 : CWR) | (last ? 0 : Wire.FIN | PSH);
        Memory.put32(tcp + Wire.TCP_SEQ, Memory.i32(tcp + Wire.TCP_SEQ) + next - headerBytes);
        Memory.put8(tcp + Wire.TCP_FLAGS, Memory.u8(tcp + Wire.TCP_FLAGS) & ~cleared);
    }

    private void updateUdp(Level level, long udp, int bytes) {
        Memory.put16(udp + Wire.UDP_LENGTH, bytes);
        if (level != levels[depth - 1] && isGtp(udp)) {
            Memory.put16(udp + Wire.UDP_BYTES + GTP_LENGTH, bytes - Wire.UDP_BYTES - GTP_BYTES);
        }
    }

    private static boolean isGtp(long udp) {
        return Memory.u16(udp + Wire.DST_PORT) == Wire.GTPU_PORT;
    }

    /** Clears a checksum, and sums from its level's transport header to the end. */
    private long sumWithout(long checksum, Level level, long to, long payloadSum) {
        Memory.put16(checksum, 0);
        int bytes = headerBytes - level.l4;
        long payload = bytes % 2 == 0 ? payloadSum : payloadSum << 8;
        return PacketSums.of(to + level.l4, bytes) + payload;
    }

    private static final class Level {
        boolean ipv4;
        int proto;
        int l3;
        /** Past the IP header; absent where a TCP or UDP header is cut short. */
        int l4;

        long pseudoHeader;

        /** The group's offsets count from {@code origin} in the frame. */
        void set(long frame, Group group, int origin) {
            ipv4 = group.ipVersion == 4;
            proto = group.proto;
            l3 = origin + group.l3;
            l4 = Wire.hasPorts(proto) && group.l4 == ABSENT ? ABSENT : origin + group.ipPayload;
            pseudoHeader = PacketSums.pseudoHeader(frame + origin, group);
        }
    }
}
