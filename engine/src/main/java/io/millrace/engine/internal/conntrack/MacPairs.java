package io.millrace.engine.internal.conntrack;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Gives 16-bit ids to the pairs of MACs that flows outside tunnels use. Many flows share a pair, so a flow's record can name its own, and an
 * ordinary packet is checked against a line that is already in the cache. Pairs are never removed; a flow whose pair finds no room
 * is checked against its {@link OuterHeaders}, which costs a cache miss.
 *
 * <pre>
 *  0                        8                                                       16
 *  | their first eight bytes | the other four, unsigned; or a value that no frame has |
 * </pre>
 */
public final class MacPairs {
    /** Its entry matches no frame. */
    static final int NONE = 0;

    private static final int PAIRS = 1 << 16;
    private static final int FEW = 1 << 12;
    private static final int ENTRY_BYTES = 16;
    private static final int BUCKET_BITS = 17;
    private static final int PROBES = 16;

    // In an entry's second word.
    private static final long NO_PAIR = -1;
    private static final long BARE_IP = -2;

    /** By id. Ids are given in order, so that a few pairs take a few lines. */
    private final long entries;

    /** Ids by hash, an int each. */
    private final long buckets;

    private final AtomicInteger lastId = new AtomicInteger(NONE);

    /** Plain, since it is only a guess. */
    private int ofLastReply = NONE;

    MacPairs(Arena arena) {
        entries = arena.reserve((long) PAIRS * ENTRY_BYTES);
        Memory.putLong(entries + 8, NO_PAIR);
        buckets = arena.reserveZeroed(Integer.BYTES << BUCKET_BITS);
    }

    /** Most replies come through one router, so the last one's pair is a good guess at the next connection's. */
    int ofLastReply() {
        return ofLastReply;
    }

    void noteReply(int id) {
        if (id != ofLastReply) { // every worker reads this line
            ofLastReply = id;
        }
    }

    /** Whether there are too many to stay in the nearest caches. */
    public boolean areMany() {
        return lastId.get() > FEW;
    }

    /** Whether a new flow must allow for its pairs finding no room. */
    boolean isNearlyFull() {
        return lastId.get() > PAIRS / 4 * 3;
    }

    /** Its address, for reading ahead. */
    public long entry(int id) {
        return entries + (long) id * ENTRY_BYTES;
    }

    /** Whether an Ethernet header has the pair. */
    public boolean isOfFrame(int id, long ethernet) {
        return holds(id, Memory.getLong(ethernet), Integer.toUnsignedLong(Memory.getInt(ethernet + 8)));
    }

    /** For the two words that a group's MACs make among the outer headers. */
    boolean isOfWords(int id, long words) {
        return holds(id, firstOf(words), secondOf(words));
    }

    /** {@link #NONE} if there is no room. Two threads may give one pair two ids, which does no harm. */
    int idOf(long words) {
        long first = firstOf(words);
        long second = secondOf(words);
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

    private boolean holds(int id, long first, long second) {
        long entry = entry(id);
        return (Memory.getLong(entry) ^ first | Memory.getLong(entry + 8) ^ second) == 0;
    }

    private static long firstOf(long words) {
        return Memory.i64(words);
    }

    private static long secondOf(long words) {
        long word = Memory.getLong(words + 8);
        return word == 0 ? BARE_IP : Integer.toUnsignedLong(Memory.toNetworkOrder((int) word));
    }

    private int add(long bucket, long first, long second) {
        int id = lastId.get() < PAIRS ? lastId.incrementAndGet() : PAIRS;
        if (id >= PAIRS) {
            return NONE;
        }
        Memory.putLong(entry(id), first);
        Memory.putLong(entry(id) + 8, second);
        Memory.casInt(bucket, NONE, id);
        return id;
    }
}
