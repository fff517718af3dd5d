package io.millrace.engine.internal.conntrack;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;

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
    private static final int PROBES = 16;

    // Beside the second word, whose own bits end below these.
    private static final long BEING_WRITTEN = 1L << 62;
    private static final long WRITTEN = 1L << 63;

    private final long entries;

    MacPairs(Arena arena) {
        entries = arena.reserveZeroed((long) PAIRS * ENTRY_BYTES);
    }

    public boolean holds(int id, long first, long second) {
        long entry = entries + (long) id * ENTRY_BYTES;
        return (Memory.getLong(entry) ^ first | Memory.getLong(entry + 8) ^ (second | WRITTEN)) == 0;
    }

    /** {@link #NONE} if there is no room. Two threads may give one pair two ids, which does no harm. */
    int idOf(long first, long second) {
        long hash = (first * 0x9e37_79b9_7f4a_7c15L + Long.reverseBytes(second)) * 0xd6e8_feb8_6659_fd93L;
        hash = (hash ^ hash >>> 32) * 0x9e37_79b9_7f4a_7c15L;
        for (int probe = 0; probe < PROBES; probe++) {
            int id = (int) (hash >>> 48) + probe & PAIRS - 1;
            long entry = entries + (long) id * ENTRY_BYTES;
            long known = Memory.getLongAcquire(entry + 8);
            if (known == (second | WRITTEN) && Memory.getLong(entry) == first) {
                return id;
            }
            if (known == 0 && id != NONE && Memory.casLong(entry + 8, 0, BEING_WRITTEN)) {
                Memory.putLong(entry, first);
                Memory.putLongRelease(entry + 8, second | WRITTEN);
                return id;
            }
        }
        return NONE;
    }
}
