package io.millrace.hash;

import static java.nio.ByteOrder.BIG_ENDIAN;

import io.millrace.hash.internal.Sums;
import java.util.Objects;
import org.agrona.DirectBuffer;

/**
 * The Internet checksum (RFC 1071), whole and incremental, for any thread. Values are 16-bit numbers as the header shows them.
 * A range that leaves its buffer throws {@link IndexOutOfBoundsException}.
 */
public final class Checksum {
    private Checksum() {}

    /** The checksum of a range. Over a range that includes a correct checksum field it is 0. */
    public static int of(DirectBuffer buffer, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, buffer.capacity());
        long sum = 0;
        for (int at = 0; at + 1 < length; at += 2) {
            sum += buffer.getChar(offset + at, BIG_ENDIAN);
        }
        if (length % 2 != 0) {
            sum += (buffer.getByte(offset + length - 1) & 0xff) << 8;
        }
        return Sums.finish(sum);
    }

    /** The checksum after a 16-bit word changes (RFC 1624). A wrong checksum stays wrong. */
    public static int update16(int checksum, int from, int to) {
        return Sums.update(checksum, Sums.change16(from, to));
    }

    /** The checksum after a 32-bit field at an even offset changes. */
    public static int update32(int checksum, int from, int to) {
        return Sums.update(checksum, Sums.change32(from, to));
    }
}
