package io.millrace.flowtable.internal;

import static io.millrace.flowtable.internal.Table.NONE;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Keys that neither their set nor their tag tells apart, of which the longer ones reach into two planes of spill. */
class CollisionTest {
    private static final int MAX_WORDS = 12;
    private static final int HELD = Access.FIRST_HAZARD;

    private final Arena arena = new Arena("test table");
    private final Table table =
            new Table(arena, new Layout(32, 2, MAX_WORDS, MAX_WORDS - 2), 64, 1, new SplittableRandom(1));
    private final Access access = new Access(table, 0);
    private final BurstLookup burst = new BurstLookup(access);

    @AfterEach
    void close() {
        arena.close();
    }

    @ParameterizedTest
    @CsvSource({
        "2, 0", "2, 1", "3, 2", "4, 2", "4, 3", "5, 3", "5, 4", "6, 3", "6, 4", "6, 5", "7, 6", "12, 0", "12, 2",
        "12, 9", "12, 10", "12, 11"
    })
    void aKeyIsNeverTakenForOneThatDiffersInASingleWord(int words, int word) {
        long twin = twinOfZero(words, word);
        int slot = insert(key(0, word, 0), words);
        assertThat(access.find(key(0, word, twin), words, HELD)).isEqualTo(NONE);
        assertThat(lookUp(words, word, 0, twin, twin, 0, twin)).isEqualTo(0b01001);

        int twinSlot = insert(key(0, word, twin), words);
        for (int round = 0; round < 3; round++) { // the later ones go through the L1
            assertThat(lookUp(words, word, twin, 0, twin)).isEqualTo(0b111);
            assertThat(IntStream.range(0, 3).map(burst::slot)).containsExactly(twinSlot, slot, twinSlot);
            assertThat(BurstLookup.recordOf(burst.key(2))).isEqualTo(table.record(twinSlot));
        }
    }

    @ParameterizedTest
    @CsvSource({"2, 0", "2, 1", "3, 2", "4, 3", "5, 3", "5, 4", "6, 4", "6, 5", "12, 2", "12, 11"})
    void everyWordScattersKeysByEitherHalf(int words, int word) {
        for (int shift : new int[] {0, 32}) {
            assertThat(LongStream.range(0, table.sets)
                            .map(value -> Table.homeSet(table.hash(key(0, word, value << shift), words), table.sets))
                            .distinct()
                            .count())
                    .isGreaterThan(table.sets / 3);
        }
    }

    @Test
    void longKeysThatOverflowedLeaveNoTraceOnceFreed() {
        int[] slots = IntStream.range(0, table.slots * 9 / 10)
                .map(value -> insert(key(0, MAX_WORDS - 1, value), MAX_WORDS))
                .toArray();
        assertThat(overflowingSets()).isNotEmpty();
        access.release();
        for (int slot : slots) {
            table.retire(slot);
            access.freeLater(slot, MAX_WORDS);
        }
        access.freeRetired();
        assertThat(overflowingSets()).isEmpty();
    }

    @Test
    void noTwoSlotsShareAWordOfAKey() {
        assertThat(IntStream.range(0, table.slots * MAX_WORDS)
                        .mapToLong(i -> table.keyWord(i / MAX_WORDS, i % MAX_WORDS) / Long.BYTES)
                        .distinct()
                        .count())
                .isEqualTo((long) table.slots * MAX_WORDS);
    }

    @Test
    void aShortKeyThatIsGuessedWrongIsSearchedAtItsOwnLengthWhereALongOneWas() {
        long twin = twinOfZero(2, 0);
        insert(key(0, 0, 0), 2);
        insert(key(0, 0, twin), 2);
        lookUp(MAX_WORDS, 0, -1, -1, -1);

        key(1, 0, twin);
        key(2, 0, twin);
        BurstLookup.setWords(burst.key(0), MAX_WORDS);
        assertThat(burst.lookUp(3, 0b001, 0)).isEqualTo(0b110);
    }

    private long twinOfZero(int words, int word) {
        int place = place(key(0, word, 0), words);
        return LongStream.range(1, 1_000_000)
                .filter(value -> place(key(0, word, value), words) == place)
                .findFirst()
                .orElseThrow();
    }

    private int place(long key, int words) {
        long hash = table.hash(key, words);
        return Table.homeSet(hash, table.sets) << 8 | Tags.ofHash(hash);
    }

    /** Writes one of the burst's keys. Each of its other words holds its own position. */
    private long key(int index, int word, long value) {
        for (int i = 0; i < MAX_WORDS; i++) {
            Memory.putLong(burst.key(index) + 8L * i, i == word ? value : i);
        }
        return burst.key(index);
    }

    private long lookUp(int words, int word, long... values) {
        for (int i = 0; i < values.length; i++) {
            key(i, word, values[i]);
            BurstLookup.setWords(burst.key(i), words);
        }
        long longKeys = words > 2 ? BurstLookup.firstBits(values.length) : 0;
        return burst.lookUp(values.length, longKeys, longKeys & 0b101);
    }

    private int insert(long key, int words) {
        int slot = access.claim(key, words);
        assertThat(access.publish(slot, key, words, HELD)).isTrue();
        return slot;
    }

    private IntStream overflowingSets() {
        return IntStream.range(0, table.sets).filter(table::overflows);
    }
}
