package io.millrace.flowtable.internal;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;

/**
 * One thread's direct-mapped L1: 2,048 hints of where a key was last found. A hint is checked like any other guess, so
 * nothing ever has to invalidate one. A hit spares the search of a set.
 *
 * <pre>
 *  | the low half of the key's hash | slot |
 * </pre>
 *
 * The L1 has to earn its place. While it is in use, only two misses a burst are remembered, so that mice seldom displace
 * elephants; and while under two thirds of the packets hit, it is skipped for all but one burst in {@link #RESTING_BURSTS}.
 */
final class Hints {
    private static final int INDEX_BITS = 11;
    private static final int FILLS_PER_BURST = 2;
    private static final int RESTING_BURSTS = 64;
    private static final int SAMPLE_PACKETS = 1024;

    private final Scratch memory = new Scratch(Long.BYTES << INDEX_BITS);
    final long entries = memory.address;

    private boolean warm;
    private boolean resting;
    private int bursts;
    private int sampled;
    private int sampledHits;

    static long entryOf(long entries, long hash) {
        return entries + (hash >>> (Long.SIZE - INDEX_BITS)) * Long.BYTES;
    }

    /** 1 if the entry is another key's, and else 0, without a branch. */
    static int differs(long entry, long hash) {
        int difference = Memory.getInt(entry) ^ (int) hash;
        return (difference | -difference) >>> 31;
    }

    static int slotIn(long entry) {
        return Memory.getInt(entry + Integer.BYTES);
    }

    void remember(long hash, int slot) {
        long entry = entryOf(entries, hash);
        Memory.putInt(entry, (int) hash);
        Memory.putInt(entry + Integer.BYTES, slot);
    }

    boolean consultThisBurst() {
        return !resting || ++bursts % RESTING_BURSTS == 0;
    }

    int fillsThisBurst() {
        return warm && !resting ? FILLS_PER_BURST : BurstLookup.CAPACITY;
    }

    void record(int packets, int hits) {
        sampled += packets;
        sampledHits += hits;
        if (sampled >= SAMPLE_PACKETS) {
            warm = true;
            resting = 3 * sampledHits < 2 * sampled;
            sampled = 0;
            sampledHits = 0;
        }
    }
}
