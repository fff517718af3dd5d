package io.millrace.hash.internal;

import static java.nio.ByteOrder.BIG_ENDIAN;

import java.nio.ByteOrder;
import org.agrona.BufferUtil;
import org.agrona.UnsafeApi;

/**
 * Unchecked access to native memory: the one door to Agrona's raw access. Callers check bounds, once a packet.
 *
 * <p>Only addresses are taken, never a base object. An access whose base may or may not be null is fenced off by the
 * JIT compiler from its neighbours, which costs more than copying the rare heap packet.
 *
 * <p>{@code getInt} and its kin use the machine's byte order, for our own records. {@code u16}, {@code i32} and
 * {@code i64} use the network's.
 */
public final class Memory {
    private static final boolean SWAP = ByteOrder.nativeOrder() != BIG_ENDIAN;

    private Memory() {}

    /** Called by whatever first touches native memory, so that a missing flag reads as one line. */
    public static void requireAccess() {
        Module agrona = UnsafeApi.class.getModule();
        if (!Object.class.getModule().isExported("jdk.internal.misc", agrona)) {
            throw new IllegalStateException("Millrace needs the JVM flag --add-exports java.base/jdk.internal.misc="
                    + (agrona.isNamed() ? agrona.getName() : "ALL-UNNAMED"));
        }
    }

    public static int u8(long address) {
        return UnsafeApi.getByte(address) & 0xff;
    }

    public static int u16(long address) {
        char value = UnsafeApi.getChar(address);
        return SWAP ? Character.reverseBytes(value) : value;
    }

    public static int i32(long address) {
        return toNetworkOrder(UnsafeApi.getInt(address));
    }

    /** Converts between the machine's byte order and the network's, either way. */
    public static int toNetworkOrder(int value) {
        return SWAP ? Integer.reverseBytes(value) : value;
    }

    public static long u32(long address) {
        return Integer.toUnsignedLong(i32(address));
    }

    public static long u48(long address) {
        return (long) u16(address) << 32 | u32(address + 2);
    }

    public static long i64(long address) {
        long value = UnsafeApi.getLong(address);
        return SWAP ? Long.reverseBytes(value) : value;
    }

    public static void put8(long address, int value) {
        UnsafeApi.putByte(address, (byte) value);
    }

    public static void put16(long address, int value) {
        UnsafeApi.putChar(address, SWAP ? Character.reverseBytes((char) value) : (char) value);
    }

    public static void put32(long address, int value) {
        UnsafeApi.putInt(address, SWAP ? Integer.reverseBytes(value) : value);
    }

    public static void put48(long address, long value) {
        put16(address, (int) (value >>> 32));
        put32(address + 2, (int) value);
    }

    public static void put64(long address, long value) {
        UnsafeApi.putLong(address, SWAP ? Long.reverseBytes(value) : value);
    }

    public static int getChar(long address) {
        return UnsafeApi.getChar(address);
    }

    public static int getInt(long address) {
        return UnsafeApi.getInt(address);
    }

    public static long getLong(long address) {
        return UnsafeApi.getLong(address);
    }

    public static void putChar(long address, int value) {
        UnsafeApi.putChar(address, (char) value);
    }

    public static void putInt(long address, int value) {
        UnsafeApi.putInt(address, value);
    }

    public static void putLong(long address, long value) {
        UnsafeApi.putLong(address, value);
    }

    public static int getIntAcquire(long address) {
        return UnsafeApi.getIntAcquire(null, address);
    }

    public static long getLongAcquire(long address) {
        return UnsafeApi.getLongAcquire(null, address);
    }

    public static int getIntVolatile(long address) {
        return UnsafeApi.getIntVolatile(null, address);
    }

    public static long getLongVolatile(long address) {
        return UnsafeApi.getLongVolatile(null, address);
    }

    public static void putIntRelease(long address, int value) {
        UnsafeApi.putIntRelease(null, address, value);
    }

    public static void putLongRelease(long address, long value) {
        UnsafeApi.putLongRelease(null, address, value);
    }

    public static void putIntVolatile(long address, int value) {
        UnsafeApi.putIntVolatile(null, address, value);
    }

    public static void putLongVolatile(long address, long value) {
        UnsafeApi.putLongVolatile(null, address, value);
    }

    public static boolean casInt(long address, int expected, int value) {
        return UnsafeApi.compareAndSetInt(null, address, expected, value);
    }

    public static boolean casLong(long address, long expected, long value) {
        return UnsafeApi.compareAndSetLong(null, address, expected, value);
    }

    public static int getAndAddInt(long address, int delta) {
        return UnsafeApi.getAndAddInt(null, address, delta);
    }

    public static long getAndAddLong(long address, long delta) {
        return UnsafeApi.getAndAddLong(null, address, delta);
    }

    /**
     * Reads some addresses in so few instructions that all their cache misses are in flight together. Returns the sum, which the caller
     * must store, or the reads are optimised away.
     */
    public static long touch(long[] addresses, int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += getLong(addresses[i]);
        }
        return sum;
    }

    /** The ranges may overlap. */
    public static void copy(long from, long to, long bytes) {
        UnsafeApi.copyMemory(from, to, bytes);
    }

    public static void copy(byte[] from, int index, long to, int bytes) {
        UnsafeApi.copyMemory(from, BufferUtil.ARRAY_BASE_OFFSET + index, null, to, bytes);
    }

    public static void copy(long from, byte[] to, int index, int bytes) {
        UnsafeApi.copyMemory(null, from, to, BufferUtil.ARRAY_BASE_OFFSET + index, bytes);
    }

    /** For a few words, where a loop beats the call that {@link #copy} makes. */
    public static void copyWords(long from, long to, int words) {
        for (long at = 0; at < 8L * words; at += 8) {
            putLong(to + at, getLong(from + at));
        }
    }

    public static boolean equalWords(long one, long other, int words) {
        long difference = 0;
        for (int at = 0; at < 8 * words; at += 8) {
            difference |= getLong(one + at) ^ getLong(other + at);
        }
        return difference == 0;
    }

    public static void fill(long address, long bytes, int value) {
        UnsafeApi.setMemory(address, bytes, (byte) value);
    }
}
