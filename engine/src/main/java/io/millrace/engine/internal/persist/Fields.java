package io.millrace.engine.internal.persist;

import java.nio.ByteBuffer;

/** The kinds of field that records are made of. A value out of range is an {@link IllegalArgumentException}. */
final class Fields {
    private static final int COUNT_BITS = 7;
    private static final int MORE = 1 << COUNT_BITS;

    private Fields() {}

    static int u8(ByteBuffer in) {
        return Byte.toUnsignedInt(in.get());
    }

    static int u16(ByteBuffer in) {
        return Short.toUnsignedInt(in.getShort());
    }

    static long u32(ByteBuffer in) {
        return Integer.toUnsignedLong(in.getInt());
    }

    static int atMost(int value, int max) {
        if (value > max) {
            throw new IllegalArgumentException(value + " is over " + max);
        }
        return value;
    }

    /** Unsigned LEB128. */
    static void putCount(ByteBuffer out, long count) {
        long rest = count;
        for (; rest >>> COUNT_BITS != 0; rest >>>= COUNT_BITS) {
            out.put((byte) (rest | MORE));
        }
        out.put((byte) rest);
    }

    static long count(ByteBuffer in) {
        long count = 0;
        int next = MORE;
        for (int shift = 0; next >= MORE; shift += COUNT_BITS) {
            next = u8(in);
            count |= (long) (next & MORE - 1) << atMost(shift, Long.SIZE - 1);
        }
        return count;
    }

    static void putAddress(ByteBuffer out, int version, long high, long low) {
        if (version == 6) {
            out.putLong(high).putLong(low);
        } else {
            out.putInt((int) low);
        }
    }

    static long addressHigh(ByteBuffer in, int version) {
        return version == 6 ? in.getLong() : 0;
    }

    static long addressLow(ByteBuffer in, int version) {
        return version == 6 ? in.getLong() : u32(in);
    }
}
