package io.millrace.engine.internal.conntrack;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Blocks of one size, lock-free. The last block given back is the next taken, so it is still in cache, and memory that
 * was never needed is never touched. The free list is Treiber's stack, with a count beside the top against ABA, linked
 * through each block's last four bytes.
 */
public final class BlockPool {
    public static final int NONE = -1;

    public final int capacity;

    private final long blocks;
    private final int blockBytes;
    private final AtomicLong top = new AtomicLong(Integer.toUnsignedLong(NONE));
    private final AtomicInteger neverUsed = new AtomicInteger();

    public BlockPool(Arena arena, int capacity, int blockBytes) {
        this.capacity = capacity;
        this.blockBytes = blockBytes;
        blocks = arena.reserve((long) capacity * blockBytes);
    }

    public long at(int index) {
        return blocks + (long) index * blockBytes;
    }

    /** No block at or after this index has been taken. */
    public int everUsed() {
        return neverUsed.get();
    }

    public int take() {
        for (long old = top.get(); (int) old != NONE; old = top.get()) {
            if (top.compareAndSet(old, successor(old, Memory.getInt(link((int) old))))) {
                return (int) old;
            }
        }
        for (int index = neverUsed.get(); index < capacity; index = neverUsed.get()) {
            if (neverUsed.compareAndSet(index, index + 1)) {
                return index;
            }
        }
        return NONE;
    }

    public void giveBack(int index) {
        long old;
        do {
            old = top.get();
            Memory.putInt(link(index), (int) old);
        } while (!top.compareAndSet(old, successor(old, index)));
    }

    private long link(int index) {
        return at(index) + blockBytes - Integer.BYTES;
    }

    private static long successor(long old, int index) {
        return (old >>> 32) + 1 << 32 | Integer.toUnsignedLong(index);
    }
}
