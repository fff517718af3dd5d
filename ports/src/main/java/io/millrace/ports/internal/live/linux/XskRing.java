package io.millrace.ports.internal.live.linux;

import io.millrace.hash.internal.Memory;
import java.nio.ByteBuffer;

/**
 * One of an AF_XDP socket's four rings. Its indexes count up for ever, and wrap. Each acquire and release here pairs
 * with the kernel's in net/xdp/xsk_queue.h, so whoever sees an index sees the entries before it.
 */
public final class XskRing implements Resource {
    /** An entry of the receive and transmit rings: an offset in the UMEM, a length and options. */
    public static final int DESCRIPTOR_BYTES = 16;

    public static final int DESCRIPTOR_LENGTH = 8;

    /** The size of {@code struct xdp_ring_offset}, which says where a ring's parts lie. */
    static final int LAYOUT_BYTES = 32;

    private static final int NEED_WAKEUP = 1;

    private final Mapping memory;
    private final long producer;
    private final long consumer;
    private final long entries;
    private final long flags;
    private final int mask;
    private final int entryBytes;

    XskRing(Fd socket, long mapOffset, ByteBuffer layouts, int layoutAt, int size, int entryBytes)
            throws SystemException {
        long firstEntry = layouts.getLong(layoutAt + 2 * Long.BYTES);
        memory = Mapping.of(socket, mapOffset, firstEntry + (long) size * entryBytes);
        producer = memory.address + layouts.getLong(layoutAt);
        consumer = memory.address + layouts.getLong(layoutAt + Long.BYTES);
        entries = memory.address + firstEntry;
        flags = memory.address + layouts.getLong(layoutAt + 3 * Long.BYTES);
        mask = size - 1;
        this.entryBytes = entryBytes;
    }

    public long entry(int index) {
        return entries + (long) (index & mask) * entryBytes;
    }

    public int producedAcquire() {
        return Memory.getIntAcquire(producer);
    }

    public int consumedAcquire() {
        return Memory.getIntAcquire(consumer);
    }

    public void produceRelease(int index) {
        Memory.putIntRelease(producer, index);
    }

    public void consumeRelease(int index) {
        Memory.putIntRelease(consumer, index);
    }

    /** Whether the kernel will look at the ring only after a system call. */
    public boolean needsWakeup() {
        return (Memory.getIntVolatile(flags) & NEED_WAKEUP) != 0;
    }

    @Override
    public void close() {
        memory.close();
    }
}
