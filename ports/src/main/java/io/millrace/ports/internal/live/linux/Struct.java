package io.millrace.ports.internal.live.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** C structures for calls off the packet path: zeroed heap buffers in the machine's byte order. */
public final class Struct {
    private static final int IFREQ_BYTES = 40;

    /** Where the value of an {@link #ifreq} lies. */
    public static final int IFREQ_VALUE = 16;

    private Struct() {}

    public static ByteBuffer of(int bytes) {
        return ByteBuffer.allocate(bytes).order(ByteOrder.nativeOrder());
    }

    public static ByteBuffer ofInts(int... values) {
        ByteBuffer struct = of(values.length * Integer.BYTES);
        struct.asIntBuffer().put(values);
        return struct;
    }

    /** The backing array, which a system call reads and writes. */
    @SuppressWarnings("ByteBufferBackingArray") // each was allocated here, and is no slice
    static byte[] bytes(ByteBuffer struct) {
        return struct.array();
    }

    public static ByteBuffer ifreq(String name) {
        return of(IFREQ_BYTES).put(0, name.getBytes(UTF_8));
    }
}
