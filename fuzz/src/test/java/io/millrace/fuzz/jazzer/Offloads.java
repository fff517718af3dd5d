package io.millrace.fuzz.jazzer;

import static io.millrace.fuzz.jazzer.Checks.holds;

import io.millrace.fuzz.InternetChecksum;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.ports.internal.live.offload.ChecksumFinisher;
import io.millrace.ports.internal.live.offload.LargeReceives;
import io.millrace.ports.internal.live.offload.Segmenter;
import io.millrace.ports.internal.live.offload.VnetHeader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;

/** Finishes and cuts frames behind the {@link Fence}, as a live port does on receiving them, and judges the results. */
final class Offloads {
    private static final int SCTP_CHECKSUM = 8;
    /** Small, so that short inputs exceed it. */
    private static final int MTU = 128;

    private static final int CWR = 0x80;
    private static final int FIN_AND_PSH = 0x09;

    private final ChecksumFinisher finisher = new ChecksumFinisher();
    private final LargeReceives largeReceives = new LargeReceives();
    private final Segmenter segmenter = new Segmenter();
    private final Packet packet = new Packet();
    private final Scratch header = new Scratch(VnetHeader.BYTES);
    private final Scratch output = new Scratch(2 * Fence.MAX_PACKET_BYTES);

    /** The packets that a frame under a virtio header stands for; none if it is refused. */
    List<byte[]> receive(byte[] vnetHeader, byte[] arrived, boolean ethernet) {
        header.buffer().put(0, vnetHeader);
        long address = Fence.place(arrived, 0, 0x45);
        if (ethernet) {
            largeReceives.mark(header.address, address, arrived.length, MTU);
        }
        boolean marked = !Arrays.equals(vnetHeader, read(header.address, VnetHeader.BYTES));
        byte[] frame = read(address, arrived.length);
        List<byte[]> packets;
        if (VnetHeader.needsSegmenting(header.address)) {
            packets = cut(address, frame, ethernet);
        } else {
            packets = VnetHeader.needsChecksum(header.address) ? finish(address, frame) : List.of(frame);
        }
        holds(!marked || !packets.isEmpty(), "a frame that was taken for merged is not lost");
        Fence.requireIntact();
        return packets;
    }

    /** For an Ethernet frame with no virtio header. Returns whether it had a checksum to finish. */
    boolean receiveUnaided(byte[] frame) {
        long address = Fence.place(frame, 0, 0x45);
        boolean finished = finisher.finishIfUnfinished(address, frame.length);
        Fence.requireIntact();
        byte[] after = read(address, frame.length);
        int changed = Arrays.mismatch(frame, after);
        if (changed >= 0) {
            holds(finished && isSameOutside(frame, after, changed, 4), "nothing but one checksum changes");
            Datagram ip = levelsOf(address, after, true).stream()
                    .filter(level -> level.l4 <= changed)
                    .reduce((outer, inner) -> inner)
                    .orElseThrow();
            holds(ip.hasRightTransportChecksum(), "a checksum that was found unfinished is now right");
        }
        return finished;
    }

    private List<byte[]> finish(long address, byte[] frame) {
        int start = VnetHeader.checksumStart(header.address);
        int offset = VnetHeader.checksumOffset(header.address);
        int at = start + offset;
        int width = offset == SCTP_CHECKSUM ? 4 : 2;
        boolean finished = finisher.finish(address, frame.length, start, offset);
        byte[] after = read(address, frame.length);
        holds(finished == (at + width <= frame.length), "a checksum is finished if it lies in its frame");
        holds(isSameOutside(frame, after, at, finished ? width : 0), "nothing but the checksum changes");
        if (!finished) {
            return List.of();
        }
        if (offset == SCTP_CHECKSUM) {
            var crc = new CRC32C();
            crc.update(ByteBuffer.wrap(frame.clone()).putInt(at, 0).position(start));
            int stored = ByteBuffer.wrap(after).order(ByteOrder.LITTLE_ENDIAN).getInt(at);
            holds(stored == (int) crc.getValue(), "a finished CRC is right");
        } else {
            int right = InternetChecksum.of(InternetChecksum.sum(frame, start, frame.length - start));
            int stored = ByteBuffer.wrap(after).getChar(at);
            holds(stored % 0xffff == right % 0xffff && (stored != 0 || offset != 6), "a finished checksum is right");
        }
        return List.of(after);
    }

    private List<byte[]> cut(long address, byte[] frame, boolean ethernet) {
        List<byte[]> segments = new ArrayList<>();
        boolean started = segmenter.start(header.address, address, frame.length, ethernet);
        while (segmenter.hasNext()) {
            output.buffer().putLong(frame.length, -1);
            int length = segmenter.writeNext(output.address);
            holds(length <= frame.length && output.buffer().getLong(frame.length) == -1, "a segment fits its frame");
            segments.add(read(output.address, length));
        }
        holds(started == !segments.isEmpty(), "a frame is cut or refused");
        holds(Arrays.equals(frame, read(address, frame.length)), "cutting leaves the frame alone");
        if (started) {
            checkSegments(segments, repeatedLevels(address, frame, ethernet));
        }
        return segments;
    }

    /** The IP headers down to the one whose payload is cut, which may be in a tunnel that the parser does not know. */
    private List<Datagram> repeatedLevels(long address, byte[] frame, boolean ethernet) {
        int proto = (header.buffer().get(1) & 0x7f) == 5 ? Datagram.UDP : Datagram.TCP;
        int start = VnetHeader.checksumStart(header.address);
        List<Datagram> levels = new ArrayList<>();
        for (Datagram level : levelsOf(address, frame, ethernet)) {
            if (packet.groups[levels.size()].ipEnd != frame.length || packet.groups[levels.size()].isFragment()) {
                break;
            }
            levels.add(level);
            if (level.proto == proto && (!VnetHeader.needsChecksum(header.address) || level.l4 == start)) {
                return levels;
            }
        }
        for (int ipBytes : new int[] {20, 40}) {
            Datagram hidden = Datagram.at(frame, start - ipBytes);
            if (hidden != null && hidden.l4 == start && hidden.proto == proto && reachesTheEnd(hidden)) {
                levels.add(hidden);
                return levels;
            }
        }
        throw new AssertionError("a frame was cut that has no such transport header");
    }

    private static boolean reachesTheEnd(Datagram ip) {
        boolean unstated = ip.end() == ip.l3 + (ip.v4 ? 0 : 40);
        return (unstated || ip.end() == ip.bytes.length) && ip.fragmentOffset == 0 && !ip.moreFragments;
    }

    /** The parser, which has a target of its own, says only where they start. */
    private List<Datagram> levelsOf(long address, byte[] frame, boolean ethernet) {
        packet.wrap(address, frame.length, 0, ethernet);
        packet.parse();
        return Arrays.stream(packet.groups, 0, packet.depth)
                .takeWhile(group -> group.ipPayload != Group.ABSENT)
                .map(group -> Datagram.at(frame, group.l3))
                .toList();
    }

    private void checkSegments(List<byte[]> segments, List<Datagram> levels) {
        Datagram whole = levels.get(levels.size() - 1);
        byte[] frame = whole.bytes;
        boolean tcp = whole.proto == Datagram.TCP;
        int headerBytes = whole.l4 + (tcp ? 4 * (whole.u8(whole.l4 + 12) >> 4) : 8);
        int at = headerBytes;
        for (int index = 0; index < segments.size(); index++) {
            byte[] segment = segments.get(index);
            int end = Math.min(at + VnetHeader.segmentBytes(header.address), frame.length);
            holds(
                    end > at && Arrays.equals(segment, headerBytes, segment.length, frame, at, end),
                    "a segment carries the next part of the payload");
            for (Datagram level : levels) {
                checkLevel(level, Datagram.at(segment, level.l3), index);
            }
            if (tcp) {
                Datagram part = Datagram.at(segment, whole.l3);
                int cleared = (index == 0 ? 0 : CWR) | (end == frame.length ? 0 : FIN_AND_PSH);
                holds(part.i32(part.l4 + 4) == whole.i32(whole.l4 + 4) + at - headerBytes, "its sequence is right");
                holds(part.u8(part.l4 + 13) == (whole.u8(whole.l4 + 13) & ~cleared), "its flags are right");
            }
            at = end;
        }
        holds(at == frame.length, "the segments carry all of the payload");
    }

    private static void checkLevel(Datagram whole, Datagram part, int index) {
        holds(part != null && part.l4 == whole.l4 && part.end() == part.bytes.length, "a segment states its length");
        holds(part.proto != Datagram.UDP || part.u16(part.l4 + 4) == part.end() - part.l4, "so does its UDP header");
        holds(!part.v4 || part.u16(part.l3 + 4) == (char) (whole.u16(whole.l3 + 4) + index), "segments' ids count up");
        holds(part.hasRightHeaderChecksum() && part.hasRightTransportChecksum(), "a segment's checksums are right");
    }

    private static boolean isSameOutside(byte[] one, byte[] other, int at, int bytes) {
        int from = Math.min(at, one.length);
        int to = Math.min(at + bytes, one.length);
        return Arrays.equals(one, 0, from, other, 0, from) && Arrays.equals(one, to, one.length, other, to, one.length);
    }

    static byte[] read(long address, int length) {
        byte[] bytes = new byte[length];
        Memory.copy(address, bytes, 0, length);
        return bytes;
    }
}
