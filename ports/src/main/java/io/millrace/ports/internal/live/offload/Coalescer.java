package io.millrace.ports.internal.live.offload;

import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u8;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Wire;

/**
 * Joins a run of one flow's TCP segments or UDP datagrams into one offloaded frame, which crosses the kernel for about
 * the price of one packet. It joins only packets that segmentation will turn back into the same bytes. Segmentation
 * writes new checksums, so a packet with a bad checksum is never joined. One thread uses it.
 */
public final class Coalescer {
    public static final int MAX_FRAME_BYTES = 0xffff;

    /** Smaller TCP segments are not bulk data, and would be copied twice for nothing. */
    private static final int MIN_SEGMENT_BYTES = 256;

    /** The kernel's limit for one frame. */
    private static final int MAX_DATAGRAMS = 64;

    private static final int PLAIN_IPV4 = 0x45;
    private static final int PSH = 0x08;
    private static final int ECE = 0x40;
    private static final int TCP_URGENT = 18;

    private final long frame;
    private final int l3;
    private final boolean joinsUdp;

    private boolean ipv4;
    private int proto;
    private int l4;
    private int headerBytes;
    private int segmentBytes;
    private int segments;
    private int length;
    private boolean ended;

    /** Builds in the {@link #MAX_FRAME_BYTES} at {@code frame}. */
    public Coalescer(long frame, boolean ethernet, boolean joinsUdp) {
        this.frame = frame;
        this.joinsUdp = joinsUdp;
        l3 = ethernet ? Wire.ETHERNET_BYTES : 0;
    }

    /** Begins a run with this packet, if others could be joined to it. No run may be in progress. */
    public boolean start(long packet, int bytes) {
        if (bytes <= l3 + Wire.IPV4_BYTES + Wire.UDP_BYTES
                || bytes > MAX_FRAME_BYTES / 2
                || !isPlainIp(packet, bytes)) {
            return false;
        }
        boolean starts = proto == Wire.TCP
                ? startsTcp(packet, bytes)
                : proto == Wire.UDP && joinsUdp && startsUdp(packet, bytes);
        if (!starts) {
            return false;
        }
        Memory.copy(packet, frame, bytes);
        segmentBytes = bytes - headerBytes;
        length = bytes;
        segments = 1;
        ended = false;
        return true;
    }

    /** Adds a packet to the run, if there is one and this is its next segment. */
    public boolean append(long packet, int bytes) {
        int payloadBytes = bytes - headerBytes;
        if (segments == 0
                || ended
                || payloadBytes <= 0
                || payloadBytes > Math.min(segmentBytes, MAX_FRAME_BYTES - length)
                || !continuesIp(packet, bytes)
                || !(proto == Wire.TCP ? continuesTcp(packet + l4) : continuesUdp(packet, bytes))
                || !isIntact(packet, bytes)
                || (segments == 1 && !isIntact(frame, length))) {
            return false;
        }
        Memory.copy(packet + headerBytes, frame + length, payloadBytes);
        length += payloadBytes;
        segments++;
        ended = payloadBytes < segmentBytes;
        if (proto == Wire.TCP) {
            int flags = u8(packet + l4 + Wire.TCP_FLAGS);
            Memory.put8(frame + l4 + Wire.TCP_FLAGS, flags);
            ended |= (flags & PSH) != 0;
        }
        return true;
    }

    /** How many packets the run holds. A run of one is that packet, unchanged. */
    public int segments() {
        return segments;
    }

    public int length() {
        return length;
    }

    /** The lengths of the run's packets, added up. */
    public int wireBytes() {
        return length + (segments - 1) * headerBytes;
    }

    /**
     * Makes the frame's headers cover the whole run, and writes the vnet header that tells the kernel how to segment
     * it.
     */
    public void seal(long vnetHeader) {
        long ip = frame + l3;
        if (ipv4) {
            Memory.put16(ip + Wire.IPV4_LENGTH, length - l3);
            PacketSums.renewIpv4Checksum(ip);
        } else {
            Memory.put16(ip + Wire.IPV6_LENGTH, length - l4);
        }
        int type = ipv4 ? VnetHeader.TCP_V4 : VnetHeader.TCP_V6;
        int checksum = Wire.TCP_CHECKSUM;
        if (proto == Wire.UDP) {
            Memory.put16(frame + l4 + Wire.UDP_LENGTH, length - l4);
            type = VnetHeader.UDP_DATAGRAMS;
            checksum = Wire.UDP_CHECKSUM;
        }
        Memory.put16(frame + l4 + checksum, Sums.fold(pseudoHeader(frame, length)));
        VnetHeader.writeOffloaded(vnetHeader, type, headerBytes, segmentBytes, l4, checksum);
    }

    public void clear() {
        segments = 0;
    }

    /** Whether the packet is untagged and unfragmented IP, without options or padding. */
    private boolean isPlainIp(long packet, int bytes) {
        long ip = packet + l3;
        ipv4 = u8(ip) == PLAIN_IPV4;
        l4 = l3 + (ipv4 ? Wire.IPV4_BYTES : Wire.IPV6_BYTES);
        if (l3 != 0 && u16(packet + Wire.ETH_TYPE) != (ipv4 ? Wire.TYPE_IPV4 : Wire.TYPE_IPV6)) {
            return false;
        }
        proto = u8(ip + (ipv4 ? Wire.IPV4_PROTO : Wire.IPV6_NEXT));
        boolean plain = ipv4 ? (u16(ip + Wire.IPV4_FRAGMENT) & ~Wire.IPV4_DF) == 0 : u8(ip) >> 4 == 6;
        return plain && statesItsLength(ip, bytes);
    }

    private boolean startsTcp(long packet, int bytes) {
        if (bytes < l4 + Wire.TCP_BYTES + MIN_SEGMENT_BYTES) {
            return false;
        }
        headerBytes = l4 + 4 * (u8(packet + l4 + Wire.TCP_DATA_OFFSET) >> 4);
        return headerBytes >= l4 + Wire.TCP_BYTES && (u8(packet + l4 + Wire.TCP_FLAGS) & ~ECE) == Wire.ACK;
    }

    /**
     * Tunnel and RoCE datagrams are not joined. Their receivers may read below the socket layer, before the frame is
     * segmented.
     */
    private boolean startsUdp(long packet, int bytes) {
        headerBytes = l4 + Wire.UDP_BYTES;
        return bytes > headerBytes
                && isSummedDatagram(packet, bytes)
                && !Wire.isParsedUdpPort(u16(packet + l4 + Wire.DST_PORT));
    }

    private boolean continuesUdp(long packet, int bytes) {
        return segments < MAX_DATAGRAMS && same(packet, l4, l4 + Wire.UDP_LENGTH) && isSummedDatagram(packet, bytes);
    }

    private boolean isSummedDatagram(long packet, int bytes) {
        return u16(packet + l4 + Wire.UDP_LENGTH) == bytes - l4 && u16(packet + l4 + Wire.UDP_CHECKSUM) != 0;
    }

    private boolean statesItsLength(long ip, int bytes) {
        return ipv4 ? u16(ip + Wire.IPV4_LENGTH) == bytes - l3 : u16(ip + Wire.IPV6_LENGTH) == bytes - l4;
    }

    private boolean continuesIp(long packet, int bytes) {
        long ip = packet + l3;
        if (!statesItsLength(ip, bytes)) {
            return false;
        }
        if (!ipv4) {
            return same(packet, 0, l3 + Wire.IPV6_LENGTH) && same(packet, l3 + Wire.IPV6_NEXT, l4);
        }
        return u16(ip + Wire.IPV4_ID) == ((u16(frame + l3 + Wire.IPV4_ID) + segments) & 0xffff)
                && same(packet, 0, l3 + Wire.IPV4_LENGTH)
                && same(packet, l3 + Wire.IPV4_FRAGMENT, l3 + Wire.IPV4_CHECKSUM)
                && same(packet, l3 + Wire.IPV4_SRC, l4);
    }

    private boolean continuesTcp(long tcp) {
        long first = frame + l4;
        return i32(tcp + Wire.TCP_SEQ) == i32(first + Wire.TCP_SEQ) + length - headerBytes
                && i32(tcp + Wire.SRC_PORT) == i32(first + Wire.SRC_PORT)
                && i32(tcp + Wire.TCP_ACK) == i32(first + Wire.TCP_ACK)
                && (i32(tcp + Wire.TCP_DATA_OFFSET) & ~(PSH << 16)) == i32(first + Wire.TCP_DATA_OFFSET)
                && same(tcp - l4, l4 + TCP_URGENT, headerBytes);
    }

    /** Whether the packet and the frame have the same bytes in a range. Both offsets must be even. */
    private boolean same(long packet, int from, int to) {
        int differences = 0;
        for (int at = from; at < to; at += 2) {
            differences |= Memory.getChar(packet + at) ^ Memory.getChar(frame + at);
        }
        return differences == 0;
    }

    private boolean isIntact(long packet, int bytes) {
        return (!ipv4 || Sums.finish(Sums.of(packet + l3, Wire.IPV4_BYTES)) == 0)
                && Sums.finish(pseudoHeader(packet, bytes) + PacketSums.of(packet + l4, bytes - l4)) == 0;
    }

    private long pseudoHeader(long packet, int bytes) {
        int addresses = l3 + (ipv4 ? Wire.IPV4_SRC : Wire.IPV6_SRC);
        return Sums.of(packet + addresses, l4 - addresses) + proto + bytes - l4;
    }
}
