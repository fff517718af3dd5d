package io.millrace.flowtable.internal;

import io.millrace.hash.internal.Memory;
import java.util.random.RandomGenerator;

/**
 * A table's own keyed hash: pair-multiply-shift (Thorup, 2015), one multiplication a word. It is universal, so without
 * the key nobody can choose flows that collide. The sum is linear, and is mixed so that neighbouring addresses scatter.
 *
 * <p>Toeplitz was tried here, by table, and needs sixteen loads for the same two words: see docs/performance.md.
 */
final class KeyHash {
    private final long[] seeds;
    private final long seed0;
    private final long seed1;
    private final long seed2;
    private final long seed3;

    KeyHash(int maxWords, RandomGenerator random) {
        seeds = random.longs(2L * maxWords).toArray();
        seed0 = seeds[0];
        seed1 = seeds[1];
        seed2 = seeds[2];
        seed3 = seeds[3];
    }

    /** The share of a key's first two words. */
    long head(long first, long second) {
        return pair(first, seed0, seed1) + pair(second, seed2, seed3);
    }

    /** The share of a later word. */
    long word(int index, long word) {
        return pair(word, seeds[2 * index], seeds[2 * index + 1]);
    }

    /** The share of all later words of a key in memory. The first few need no loop, whose end would be mispredicted. */
    long tail(long key, int words) {
        long sum = words > 2 ? word(2, Memory.getLong(key + 16)) : 0;
        int next = 3;
        if (words > 4) {
            sum += word(3, Memory.getLong(key + 24)) + word(4, Memory.getLong(key + 32));
            next = 5;
        }
        for (; next < words; next++) {
            sum += word(next, Memory.getLong(key + 8L * next));
        }
        return sum;
    }

    /** The hash, from the sum of the shares. Its upper bits are the best. */
    static long finish(long sum) {
        return (sum ^ sum >>> 32) * 0x9e3779b97f4a7c15L;
    }

    private static long pair(long word, long one, long other) {
        return ((word >>> 32) + one) * ((word & 0xffffffffL) + other);
    }
}
