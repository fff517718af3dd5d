package io.millrace.engine.internal.nat;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Which ports of one outside address lie in some host's block. It has a bit a port, and not a block, since blocks of
 * two sizes meet after a change of policy. Lock-free.
 */
final class BlockMap {
    private final AtomicLongArray taken = new AtomicLongArray(65_536 / Long.SIZE);
    private final AtomicInteger frees = new AtomicInteger();
    /**
     * The {@link #stamp} of the last search that found every block taken, so that a full address is passed over at
     * once.
     */
    private volatile long fullAt = -1;

    boolean overlaps(int first, int last) {
        for (int word = first >> 6; word <= last >> 6; word++) {
            if ((taken.get(word) & bits(word, first, last)) != 0) {
                return true;
            }
        }
        return false;
    }

    /** Takes all of the ports or none. Rivals take words in the same order, so one of them wins. */
    boolean take(int first, int last) {
        for (int word = first >> 6; word <= last >> 6; word++) {
            if (!takeBits(word, bits(word, first, last))) {
                if (word > first >> 6) {
                    free(first, (word << 6) - 1);
                }
                return false;
            }
        }
        return true;
    }

    void free(int first, int last) {
        for (int word = first >> 6; word <= last >> 6; word++) {
            taken.getAndAdd(word, -bits(word, first, last));
        }
        frees.incrementAndGet();
        fullAt = -1; // or the count could come round to it again
    }

    /** Names a search that is about to begin. Any free gives later ones another name. */
    long stamp(int firstPort, int lastPort, int blockPorts) {
        return ((long) firstPort << 16 | lastPort) << 32 | (long) blockPorts << 16 | frees.get() & 0xffff;
    }

    boolean isFull(long stamp) {
        return fullAt == stamp;
    }

    void noteFull(long stamp) {
        fullAt = stamp;
    }

    private boolean takeBits(int word, long bits) {
        for (long held = taken.get(word); (held & bits) == 0; held = taken.get(word)) {
            if (taken.compareAndSet(word, held, held | bits)) {
                return true;
            }
        }
        return false;
    }

    /** Shifts count modulo 64. */
    private static long bits(int word, int first, int last) {
        return (word == first >> 6 ? -1L << first : -1L) & (word == last >> 6 ? -1L >>> ~last : -1L);
    }
}
