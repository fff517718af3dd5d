package io.millrace.hash.internal;

/** One's complement arithmetic (RFC 1071, RFC 1624) over native memory. Sums are unfolded until stored. */
public final class Sums {
    private Sums() {}

    /** The sum of the big-endian 16-bit words at an address; an odd last byte is padded with zero. It has at most 33 bits. */
    public static long of(long address, int bytes) {
        long sum = 0;
        long at = address;
        for (long end = address + (bytes & -Long.BYTES); at < end; at += Long.BYTES) {
            sum += shorten(Memory.i64(at));
        }
        if ((bytes & 4) != 0) {
            sum += Memory.u32(at);
            at += 4;
        }
        sum = shorten(sum);
        if ((bytes & 2) != 0) {
            sum += Memory.u16(at);
            at += 2;
        }
        return (bytes & 1) != 0 ? sum + (Memory.u8(at) << 8) : sum;
    }

    /** What to add to a sum when a 16-bit word changes. */
    public static long change16(int from, int to) {
        return (~from & 0xffffL) + (to & 0xffff);
    }

    /** What to add to a sum when two aligned words change. */
    public static long change32(int from, int to) {
        return Integer.toUnsignedLong(~from) + Integer.toUnsignedLong(to);
    }

    public static long change64(long from, long to) {
        return change32((int) (from >>> 32), (int) (to >>> 32)) + change32((int) from, (int) to);
    }

    /** The same sum in at most 33 bits. */
    public static long shorten(long sum) {
        return (sum >>> 32) + (sum & 0xffff_ffffL);
    }

    /**
     * For a sum of at most 48 bits. The factor is 2^64 - 1 over 65,535, so the product has the remainder in each of its quarters, less
     * a quotient too small to reach the highest. A remainder of 0 borrows from it, and gives 0xffff.
     */
    public static int fold(long sum) {
        return (int) (sum * 0x0001_0001_0001_0001L >>> 48);
    }

    /** The checksum field for a whole sum. */
    public static int finish(long sum) {
        return ~fold(sum) & 0xffff;
    }

    /** A checksum field after a change: RFC 1624, equation 3. */
    public static int update(int checksum, long change) {
        return finish((~checksum & 0xffff) + change);
    }
}
