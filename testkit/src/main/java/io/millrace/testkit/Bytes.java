package io.millrace.testkit;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;

/** Writes and reads fields in network order. */
final class Bytes {
    static final byte[] NONE = {};

    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    Bytes u8(int value) {
        out.write(value);
        return this;
    }

    Bytes u16(int value) {
        return u8(value >> 8).u8(value);
    }

    Bytes u32(long value) {
        return u16((int) (value >> 16)).u16((int) value);
    }

    Bytes put(byte[] bytes) {
        out.writeBytes(bytes);
        return this;
    }

    Bytes zeros(int count) {
        return put(new byte[count]);
    }

    byte[] toArray() {
        return out.toByteArray();
    }

    static int u8(byte[] bytes, int at) {
        if (at >= bytes.length) {
            throw new IllegalStateException("the frame ends inside a header, before the field that was asked for");
        }
        return bytes[at] & 0xff;
    }

    static int u16(byte[] bytes, int at) {
        return u8(bytes, at) << 8 | u8(bytes, at + 1);
    }

    static long u32(byte[] bytes, int at) {
        return (long) u16(bytes, at) << 16 | u16(bytes, at + 2);
    }

    static void set16(byte[] bytes, int at, int value) {
        bytes[at] = (byte) (value >> 8);
        bytes[at + 1] = (byte) value;
    }

    static void setLowByteFirst(byte[] bytes, int at, int value) {
        for (int i = 0; i < 4; i++) {
            bytes[at + i] = (byte) (value >> 8 * i);
        }
    }

    static int lowByteFirst(byte[] bytes, int at) {
        return Integer.reverseBytes((int) u32(bytes, at));
    }

    /** As much of the range as there is. */
    static byte[] slice(byte[] bytes, int from, int to) {
        int end = Math.min(to, bytes.length);
        return Arrays.copyOfRange(bytes, Math.min(from, end), end);
    }

    static byte[] from(byte[] bytes, int from) {
        return slice(bytes, from, bytes.length);
    }

    static byte[] padded(byte[] bytes, int multiple) {
        return Arrays.copyOf(bytes, (bytes.length + multiple - 1) / multiple * multiple);
    }
}
