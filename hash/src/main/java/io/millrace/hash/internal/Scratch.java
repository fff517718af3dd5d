package io.millrace.hash.internal;

import java.nio.ByteBuffer;
import org.agrona.BufferUtil;

/** A small zeroed block of native memory, aligned to a cache line, that lives as long as this object is reachable. */
public final class Scratch {
    private final ByteBuffer buffer;
    public final long address;

    public Scratch(int bytes) {
        Memory.requireAccess();
        // Whole lines, so that two threads' blocks never share one.
        buffer = BufferUtil.allocateDirectAligned((bytes + 63) & -64, 64);
        address = BufferUtil.address(buffer);
    }

    public ByteBuffer buffer() {
        return buffer;
    }
}
