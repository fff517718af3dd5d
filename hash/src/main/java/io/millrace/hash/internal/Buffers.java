package io.millrace.hash.internal;

import java.nio.ByteBuffer;
import java.util.Objects;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/** Checks on a caller's buffer. Agrona's own can be turned off, and do not cover a read-only mapping, where a write is fatal. */
public final class Buffers {
    private Buffers() {}

    /** A buffer that can expand is made to hold the range. */
    public static void requireWritable(MutableDirectBuffer to, int offset, int length) {
        if (to.isExpandable() && offset >= 0) {
            to.checkLimit(Math.addExact(offset, length));
        }
        Objects.checkFromIndexSize(offset, length, to.capacity());
        if (isReadOnly(to)) {
            throw new IllegalArgumentException("the buffer is read-only, and this writes to it");
        }
    }

    public static boolean isReadOnly(DirectBuffer buffer) {
        ByteBuffer owner = buffer.byteBuffer();
        return owner != null && owner.isReadOnly();
    }
}
