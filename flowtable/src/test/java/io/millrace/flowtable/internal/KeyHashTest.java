package io.millrace.flowtable.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Addresses, ports and tunnel ids are given out in order, and no table's seed may bunch them. */
class KeyHashTest {
    private static final int SEEDS = 50;
    private static final int KEYS = 1 << 13;
    private static final int SETS = (int) (KEYS / 0.72 / Tags.WAYS);

    private final Scratch key = new Scratch(KeyHash.QUICK_WORDS * Long.BYTES);

    @ParameterizedTest(name = "{0}")
    @CsvSource({
        "source ports, 2, 0, 48",
        "destination ports, 2, 0, 32",
        "sources, 2, 1, 32",
        "destinations, 2, 1, 0",
        "subnets, 2, 1, 40",
        "tunnel ids, 3, 2, 0",
        "IPv6 hosts, 5, 1, 0",
        "IPv6 subnets, 5, 2, 0",
        "IPv6 destinations, 5, 3, 0",
        "IPv6 destination subnets, 5, 4, 0"
    })
    void keysInSequenceSpreadAsRandomOnesDo(String what, int words, int word, int shift) {
        double worstOverflow = 0;
        double worstSharing = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            KeyHash keyHash = new KeyHash(words, new SplittableRandom(seed));
            int[] inSet = new int[SETS];
            boolean[] tagsInSet = new boolean[SETS << 8];
            int sharing = 0;
            for (long i = 0; i < KEYS; i++) {
                Memory.putLong(key.address + 8L * word, i << shift);
                long hash =
                        KeyHash.finish(keyHash.head(key.address) + (words > 2 ? keyHash.tail(key.address, words) : 0));
                int set = Table.homeSet(hash, SETS);
                inSet[set]++;
                sharing += tagsInSet[set << 8 | Tags.ofHash(hash)] ? 1 : 0;
                tagsInSet[set << 8 | Tags.ofHash(hash)] = true;
            }
            int overflow =
                    Arrays.stream(inSet).map(n -> Math.max(0, n - Tags.WAYS)).sum();
            worstOverflow = Math.max(worstOverflow, (double) overflow / KEYS);
            worstSharing = Math.max(worstSharing, (double) sharing / KEYS);
        }
        // Of random keys, about 4% do not fit their set, and 1% have the tag of another in it.
        assertThat(worstOverflow).as(what).isLessThan(0.08);
        assertThat(worstSharing).as(what).isLessThan(0.03);
    }
}
