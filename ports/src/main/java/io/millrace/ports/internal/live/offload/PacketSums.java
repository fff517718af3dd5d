package io.millrace.ports.internal.live.offload;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;

/** Sums over whole payloads and pseudo-headers, unfolded as in {@link Sums}. */
final class PacketSums {
    private static final int ADDRESS_BYTES = 16;
    private static final int FIRST_ROUTE_ADDRESS = 8;
    private static final int SEGMENT_ROUTING = 4;

    private PacketSums() {}

    /**
     * Adds 64-bit words in little-endian order, and swaps the result (RFC 1071, 2). The upper halves are summed a second
     * time on their own, which recovers the carries without a branch.
     */
    static long of(long address, int bytes) {
        long wrapped = 0;
        long upper = 0;
        int words = bytes >>> 3;
        for (int i = 0; i < words; i++) {
            long word = Memory.getLong(address + 8L * i);
            wrapped += word;
            upper += word >>> 32;
        }
        long lower = wrapped - (upper << 32);
        return Character.reverseBytes((char) Sums.fold(Sums.shorten(lower + upper)))
                + Sums.of(address + 8L * words, bytes & 7);
    }

    /** The pseudo-header without its length. */
    static long pseudoHeader(long base, Group group) {
        long ip = base + group.l3;
        if (group.ipVersion == 4) {
            return group.proto + Sums.of(ip + Wire.IPV4_SRC, 8);
        }
        return group.proto + of(ip + Wire.IPV6_SRC, ADDRESS_BYTES) + of(finalDestination(base, group), ADDRESS_BYTES);
    }

    /** RFC 8200, 8.1. Segment routing lists its path backwards (RFC 8754, 2). */
    private static long finalDestination(long base, Group group) {
        if (group.pendingRoute == Tuple.ABSENT) {
            return base + group.l3 + Wire.IPV6_DST;
        }
        long route = base + group.pendingRoute;
        int addresses = Memory.u8(route + 1) / 2;
        if (addresses == 0) {
            return base + group.l3 + Wire.IPV6_DST;
        }
        int last = Memory.u8(route + 2) == SEGMENT_ROUTING ? 0 : addresses - 1;
        return route + FIRST_ROUTE_ADDRESS + (long) last * ADDRESS_BYTES;
    }

    static void renewIpv4Checksum(long ip) {
        Memory.put16(ip + Wire.IPV4_CHECKSUM, 0);
        Memory.put16(ip + Wire.IPV4_CHECKSUM, Sums.finish(Sums.of(ip, 4 * (Memory.u8(ip) & 0xf))));
    }

    /** To UDP, 0 means that there is no checksum (RFC 768). */
    static int finishUdp(long sum) {
        int checksum = Sums.finish(sum);
        return checksum == 0 ? 0xffff : checksum;
    }
}
