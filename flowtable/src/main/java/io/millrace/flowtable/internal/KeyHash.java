package io.millrace.flowtable.internal;

import static io.millrace.hash.internal.Memory.getLong;

import java.util.random.RandomGenerator;

/**
 * A table's own keyed hash: NH (Black and others, 1999) on 64-bit words, with each product's halves folded together. Without the key
 * nobody can choose flows that collide.
 *
 * <p>Toeplitz, by table, needs sixteen loads for the same two words: see docs/performance.md.
 */
final class KeyHash {
    /** The words of a key that {@link #head} and {@link #tail} cover. Each later one has a share of its own. */
    static final int QUICK_WORDS = 6;

    private final long[] seeds;
    private final long seed0;
    private final long seed1;
    private final long seed2;
    private final long seed3;
    private final long seed4;
    private final long seed5;

    KeyHash(int maxWords, RandomGenerator random) {
        seeds = random.longs(2L * Math.max(maxWords, QUICK_WORDS)).toArray();
        seed0 = seeds[0];
        seed1 = seeds[1];
        seed2 = seeds[2];
        seed3 = seeds[3];
        seed4 = seeds[4];
        seed5 = seeds[5];
    }

    /** The share of a key's first two words. */
    long head(long key) {
        return fold(getLong(key) + seed0, getLong(key + 8) + seed1);
    }

    /**
     * The share of the next one to four. IPv6 keys with and without a tag mix in a burst, so a shorter one has words read twice, in place
     * of a loop whose end would be mispredicted.
     */
    long tail(long key, int words) {
        return words == 3
                ? fold(getLong(key + 16) + seed2, seed3)
                : fold(getLong(key + 16) + seed2, getLong(key + 24) + seed3)
                        + fold(
                                getLong(key + lastQuickWord(words) - 8) + seed4,
                                getLong(key + lastQuickWord(words)) + seed5);
    }

    /** The share of a word after those. */
    long word(int index, long word) {
        return fold(word + seeds[2 * index], seeds[2 * index + 1]);
    }

    /** The hash, from the sum of the shares. Its upper bits are the best. */
    static long finish(long sum) {
        return sum * 0x9e3779b97f4a7c15L;
    }

    /** Its offset. */
    static long lastQuickWord(int words) {
        return 8L * Math.min(words, QUICK_WORDS) - 8;
    }

    private static long fold(long one, long other) {
        return Math.multiplyHigh(one, other) ^ one * other;
    }
}
