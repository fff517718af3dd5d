package io.millrace.engine.internal.nat;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;

/**
 * Remembers hashed keys for two minutes, each with a small value. Lock-free. It is a cache: a set of eight entries is one line,
 * and when it is full the oldest gives way.
 *
 * <pre>
 *  63     43       25      0
 *  | tag  | value  | until |      until: in ticks of 2^27 ns, about an eighth of a second, which wrap after 104 days
 * </pre>
 */
final class RecentKeys {
    static final long NONE = 0;

    private static final int WAYS = 8;
    private static final int TICK_BITS = 27;
    private static final int TIME_BITS = 26;
    private static final int TAG_SHIFT = 44;
    private static final long TIME = (1L << TIME_BITS) - 1;
    private static final long VALUE = (1L << TAG_SHIFT) - 1 & ~TIME;
    private static final long LIFETIME_TICKS = (120_000_000_000L >> TICK_BITS) + 2;

    private final long entries;
    private final int setMask;

    RecentKeys(Arena arena, int keys) {
        int sets = Integer.highestOneBit(Math.max(keys / 2, 1024) - 1);
        entries = arena.reserveZeroed((long) sets * WAYS * Long.BYTES);
        setMask = sets - 1;
    }

    /** The low bits of the hash choose a set, and the top 20 tell keys apart in it. The value's top 18 bits are kept. */
    void add(long hash, long value, long now) {
        long oldest = 0;
        long least = Long.MAX_VALUE;
        for (int way = 0; way < WAYS; way++) {
            long entry = Memory.getLongAcquire(at(hash, way));
            long left = hasTag(entry, hash) ? -1 : ticksLeft(entry, now);
            oldest = left < least ? at(hash, way) : oldest;
            least = Math.min(least, left);
        }
        Memory.putLongRelease(
                oldest, tag(hash) << TAG_SHIFT | valueBits(value) | (now >> TICK_BITS) + LIFETIME_TICKS & TIME);
    }

    /** The key's entry, or {@link #NONE}. */
    long find(long hash, long now) {
        for (int way = 0; way < WAYS; way++) {
            long entry = Memory.getLongAcquire(at(hash, way));
            if (hasTag(entry, hash) && ticksLeft(entry, now) > 0) {
                return entry;
            }
        }
        return NONE;
    }

    static boolean hasValue(long entry, long value) {
        return (entry & VALUE) == valueBits(value);
    }

    /** 0 once it is forgotten. It allows for an entry from a worker whose clock is somewhat ahead. */
    static int ticksLeft(long entry, long now) {
        long left = entry - (now >> TICK_BITS) & TIME;
        return entry == NONE || left > 2 * LIFETIME_TICKS ? 0 : (int) left;
    }

    /** Adds a word to a hash, by the finaliser of SplitMix64. */
    static long mix(long hash, long word) {
        long mixed = hash + word;
        mixed = (mixed ^ mixed >>> 30) * 0xbf58476d1ce4e5b9L;
        mixed = (mixed ^ mixed >>> 27) * 0x94d049bb133111ebL;
        return mixed ^ mixed >>> 31;
    }

    private long at(long hash, int way) {
        return entries + ((hash & setMask) * WAYS + way) * Long.BYTES;
    }

    private static boolean hasTag(long entry, long hash) {
        return entry >>> TAG_SHIFT == tag(hash);
    }

    /** Never 0, which is an empty entry's. */
    private static long tag(long hash) {
        return Math.max(hash >>> TAG_SHIFT, 1);
    }

    private static long valueBits(long value) {
        return value >>> Long.SIZE - TAG_SHIFT & VALUE;
    }
}
