package io.millrace.engine.internal.conntrack;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Gives 16-bit ids to the pairs of MACs that flows outside tunnels use. Many flows share a pair, so a flow's record can name its own, and an
 * ordinary packet is checked against a line that is already in the cache. Pairs are never removed; a flow whose pair finds no room
 * is checked against its {@link OuterHeaders}, which costs a cache miss.
 * A pair is the two words that it makes among those.
 */
public final class MacPairs {
    /** Its entry stays empty, and so matches no frame. */
    static final int NONE = 0;

    private static final int PAIRS = 1 << 16;
    private static final int ENTRY_BYTES = 16;
    private static final int BUCKET_BITS = 17;
    private static final int PROBES = 16;

    /** Beside the second word, whose own bits end below it. */
    private static final long WRITTEN = 1L << 63;

    /** By id. Ids are given in order, so that a few pairs take a few lines. */
    private final long entries;

    /** Ids by hash, an int each. */
    private final long buckets;

    private final AtomicInteger lastId = new AtomicInteger(NONE);

    MacPairs(Arena arena) {
        entries = arena.reserve((long) PAIRS * ENTRY_BYTES);
        Memory.fill(entries, ENTRY_BYTES, 0);
        buckets = arena.reserveZeroed(Integer.BYTES << BUCKET_BITS);
    }

    public boolean holds(int id, long first, long second) {
        long entry = entries + (long) id * ENTRY_BYTES;
        return (Memory.getLong(entry) ^ first | Memory.getLong(entry + 8) ^ (second | WRITTEN)) == 0;
    }

    /** {@link #NONE} if there is no room. Two threads may give one pair two ids, which does no harm. */
    int idOf(long first, long second) {
        long hash = (first * 0x9e37_79b9_7f4a_7c15L + Long.reverseBytes(second)) * 0xd6e8_feb8_6659_fd93L;
        int home = (int) ((hash ^ hash >>> 32) * 0x9e37_79b9_7f4a_7c15L >>> -BUCKET_BITS);
        for (int probe = 0; probe < PROBES; probe++) {
            long bucket = buckets + (long) (home + probe & (1 << BUCKET_BITS) - 1) * Integer.BYTES;
            int id = Memory.getIntAcquire(bucket);
            if (id == NONE) {
                return add(bucket, first, second);
            }
            if (holds(id, first, second)) {
                return id;
            }
        }
        return NONE;
    }

    private int add(long bucket, long first, long second) {
        int id = lastId.get() < PAIRS ? lastId.incrementAndGet() : PAIRS;
        if (id >= PAIRS) {
            return NONE;
        }
        Memory.putLong(entries + (long) id * ENTRY_BYTES, first);
        Memory.putLong(entries + (long) id * ENTRY_BYTES + 8, second | WRITTEN);
        Memory.casInt(bucket, NONE, id);
        return id;
    }
}
