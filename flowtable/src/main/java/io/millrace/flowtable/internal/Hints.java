package io.millrace.flowtable.internal;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;

/**
 * One thread's direct-mapped L1: 2,048 hints of where a key was last found. A hint is checked like any other guess, so
 * nothing ever has to invalidate one. It is indexed by one multiplication, and a hit spares the Toeplitz hash and the
 * search of a set.
 *
 * <p>The L1 has to earn its place. Only two misses a burst are remembered, so that mice seldom displace elephants; and
 * while under half of the packets hit, it is skipped for all but one burst in {@link #RESTING_BURSTS}.
 */
final class Hints {
    static final int FILLS_PER_BURST = 2;

    /** For the benchmarks, which measure what the L1 is worth. */
    private static final boolean ENABLED = !Boolean.getBoolean("millrace.withoutL1");

    private static final int INDEX_BITS = 11;
    private static final int RESTING_BURSTS = 16;
    private static final int SAMPLE_PACKETS = 1024;

    private final Scratch memory = new Scratch(Long.BYTES << INDEX_BITS);
    final long entries = memory.address;

    private boolean resting;
    private int bursts;
    private int sampled;
    private int sampledHits;

    /** Never 0, which is what an empty entry holds. */
    static int signature(long first, long second, long seed) {
        long mixed = (first * seed + second) * seed;
        return (int) ((mixed ^ mixed >>> 32) * seed >>> 32) | 1;
    }

    static long entryOf(long entries, int signature) {
        return entries + (long) (signature >>> (Integer.SIZE - INDEX_BITS)) * Long.BYTES;
    }

    static int signatureIn(long entry) {
        return Memory.getInt(entry);
    }

    static int slotIn(long entry) {
        return Memory.getInt(entry + Integer.BYTES);
    }

    void remember(int signature, int slot) {
        long entry = entryOf(entries, signature);
        Memory.putInt(entry, signature);
        Memory.putInt(entry + Integer.BYTES, slot);
    }

    boolean consultThisBurst() {
        return ENABLED && (!resting || ++bursts % RESTING_BURSTS == 0);
    }

    void record(int packets, int hits) {
        sampled += packets;
        sampledHits += hits;
        if (sampled >= SAMPLE_PACKETS) {
            resting = 2 * sampledHits < sampled;
            sampled = 0;
            sampledHits = 0;
        }
    }
}
