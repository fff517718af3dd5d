package io.millrace.hash.internal;

/** One's complement arithmetic (RFC 1071, RFC 1624) over native memory. Sums are unfolded until stored. */
public final class Sums {
    private Sums() {}

    /** The sum of the big-endian 16-bit words at an address; an odd last byte is padded with zero. */
    public static long of(long address, int bytes) {
        long sum = 0;
        int at = 0;
        for (; at + 4 <= bytes; at += 4) {
            sum += Memory.u32(address + at);
        }
        if (at + 2 <= bytes) {
            sum += Memory.u16(address + at);
            at += 2;
        }
        return at < bytes ? sum + (Memory.u8(address + at) << 8) : sum;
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

    /** Adding a value to its own rotation leaves the end-around sum of its halves in the upper half. */
    public static int fold(long sum) {
        int half = (int) ((sum + Long.rotateLeft(sum, 32)) >>> 32);
        return (half + Integer.rotateLeft(half, 16)) >>> 16;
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
