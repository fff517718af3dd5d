package io.millrace.ports.internal.live.offload;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import java.util.zip.CRC32C;

/**
 * Finishes checksums that the sender offloaded to a network card which the frame never crossed. An unfinished TCP or
 * UDP checksum holds the sum of the pseudo-header alone, and an unfinished SCTP one holds zero. A tunnel's outer
 * checksum already assumes that the inner one is finished. One thread uses it.
 */
public final class ChecksumFinisher {
    private static final int CHUNK_BYTES = 2048;

    private final Packet packet = new Packet();
    private final CRC32C crc = new CRC32C();
    private final byte[] chunk = new byte[CHUNK_BYTES];

    /** Finishes the checksum that the kernel has pointed out. Returns false if that lies outside the frame. */
    public boolean finish(long frame, int length, int start, int offset) {
        boolean sctp = offset == Wire.SCTP_CHECKSUM; // nothing else has its checksum there
        if (start + offset + (sctp ? Integer.BYTES : Short.BYTES) > length) {
            return false;
        }
        long header = frame + start;
        if (sctp) {
            finishSctp(header, length - start);
        } else {
            long sum = PacketSums.of(header, length - start);
            Memory.put16(header + offset, offset == Wire.TCP_CHECKSUM ? Sums.finish(sum) : PacketSums.finishUdp(sum));
        }
        return true;
    }

    /**
     * For an Ethernet frame that has no vnet header: finishes a checksum that looks unfinished, and returns whether
     * there was one. A correct checksum that happens to look unfinished keeps its value.
     */
    public boolean finishIfUnfinished(long frame, int length) {
        packet.wrap(frame, length, 0, true);
        if (packet.parse().isMalformed()) {
            return false;
        }
        for (int depth = packet.depth - 1; depth >= 0; depth--) {
            Group group = packet.groups[depth];
            if (group.l4 != Tuple.ABSENT && !group.isFragment() && finishIfUnfinished(frame, group)) {
                return true;
            }
        }
        return false;
    }

    private boolean finishIfUnfinished(long frame, Group group) {
        long header = frame + group.l4;
        if (group.proto == Wire.SCTP) {
            return Memory.getInt(header + Wire.SCTP_CHECKSUM) == 0
                    && finish(frame, group.ipEnd, group.l4, Wire.SCTP_CHECKSUM);
        }
        if (group.proto != Wire.TCP && group.proto != Wire.UDP) {
            return false;
        }
        int offset = group.proto == Wire.TCP ? Wire.TCP_CHECKSUM : Wire.UDP_CHECKSUM;
        int unfinished = Sums.fold(PacketSums.pseudoHeader(frame, group) + group.ipEnd - group.l4);
        return Memory.u16(header + offset) == unfinished && finish(frame, group.ipEnd, group.l4, offset);
    }

    /** RFC 4960, 6.8; stored low byte first. */
    private void finishSctp(long header, int bytes) {
        Memory.putInt(header + Wire.SCTP_CHECKSUM, 0);
        crc.reset();
        for (int at = 0; at < bytes; at += CHUNK_BYTES) {
            int step = Math.min(bytes - at, CHUNK_BYTES);
            Memory.copy(header + at, chunk, 0, step);
            crc.update(chunk, 0, step);
        }
        Memory.put32(header + Wire.SCTP_CHECKSUM, Integer.reverseBytes((int) crc.getValue()));
    }
}
