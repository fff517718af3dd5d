package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Wire;
import java.util.Arrays;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/**
 * SCTP's CRC32c and RoCEv2's ICRC, through the JDK's intrinsics and without allocating. Both are stored low byte first;
 * values here are as a big-endian read of the field gives them.
 */
final class Crcs {
    static final int BYTES = 4;

    private static final int CHUNK_BYTES = 2048;
    private static final byte[] ZEROS = new byte[CHUNK_BYTES];
    private static final byte ONES = -1;
    /** The ones that stand for InfiniBand's local route header. */
    private static final int LRH_BYTES = 8;

    private static final int BTH_CONGESTION = 4;

    private final CRC32 ethernet = new CRC32();
    private final CRC32C castagnoli = new CRC32C();
    private final byte[] chunk = new byte[CHUNK_BYTES];

    /** What to XOR into SCTP's CRC when bits of a port flip. A CRC is linear, so the other bytes do not matter. */
    int sctpChange(int flippedBits, int bytesAfter) {
        castagnoli.reset();
        Arrays.fill(chunk, 0, BYTES, ONES); // cancels the initial value
        chunk[BYTES] = (byte) (flippedBits >>> 8);
        chunk[BYTES + 1] = (byte) flippedBits;
        castagnoli.update(chunk, 0, BYTES + 2);
        for (int left = bytesAfter; left > 0; left -= CHUNK_BYTES) {
            castagnoli.update(ZEROS, 0, Math.min(left, CHUNK_BYTES));
        }
        return Integer.reverseBytes(~(int) castagnoli.getValue());
    }

    /** Where the ICRC would be, which may be past the bytes at hand; {@code ABSENT} if the group is not RoCE. */
    static int icrcAt(long base, Group group) {
        if (group.proto != Wire.UDP || group.l4 == ABSENT || u16(base + group.l4 + Wire.DST_PORT) != Wire.ROCE_PORT) {
            return ABSENT;
        }
        int length = u16(base + group.l4 + Wire.UDP_LENGTH);
        int at = (length == 0 ? group.ipEnd : group.l4 + length) - BYTES;
        return at < group.l4 + Wire.UDP_BYTES + Wire.BTH_BYTES ? ABSENT : at;
    }

    /**
     * Where the ICRC is if it lies before {@code end} and is right; otherwise {@code ABSENT}. Only such a one is
     * renewed: a corrupt packet stays corrupt, and other traffic that happens to use the port keeps its last bytes.
     */
    int validIcrcAt(long base, Group group, int end) {
        int at = icrcAt(base, group);
        return at != ABSENT && at <= end - BYTES && i32(base + at) == icrc(base, group, at) ? at : ABSENT;
    }

    /** The ICRC of the bytes up to {@code icrcAt}, with the fields that change on the way counted as ones. */
    int icrc(long base, Group group, int icrcAt) {
        ethernet.reset();
        Arrays.fill(chunk, 0, LRH_BYTES, ONES);
        ethernet.update(chunk, 0, LRH_BYTES);

        int fixedBytes = group.ipVersion == 4 ? Wire.IPV4_BYTES : Wire.IPV6_BYTES;
        Memory.copy(base + group.l3, chunk, 0, fixedBytes);
        if (group.ipVersion == 4) {
            chunk[Wire.IPV4_TOS] = chunk[Wire.IPV4_TTL] = ONES;
            chunk[Wire.IPV4_CHECKSUM] = chunk[Wire.IPV4_CHECKSUM + 1] = ONES;
        } else {
            chunk[0] |= 0x0f;
            chunk[1] = chunk[2] = chunk[3] = chunk[Wire.IPV6_HOP_LIMIT] = ONES;
        }
        ethernet.update(chunk, 0, fixedBytes);
        feed(base, group.l3 + fixedBytes, group.l4);

        int transportBytes = Wire.UDP_BYTES + Wire.BTH_BYTES;
        Memory.copy(base + group.l4, chunk, 0, transportBytes);
        chunk[Wire.UDP_CHECKSUM] = chunk[Wire.UDP_CHECKSUM + 1] = chunk[Wire.UDP_BYTES + BTH_CONGESTION] = ONES;
        ethernet.update(chunk, 0, transportBytes);
        feed(base, group.l4 + transportBytes, icrcAt);
        return Integer.reverseBytes((int) ethernet.getValue());
    }

    private void feed(long base, int from, int to) {
        for (int at = from; at < to; at += CHUNK_BYTES) {
            int bytes = Math.min(to - at, CHUNK_BYTES);
            Memory.copy(base + at, chunk, 0, bytes);
            ethernet.update(chunk, 0, bytes);
        }
    }
}
