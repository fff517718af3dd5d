package io.millrace.flowtable.internal;

import static io.millrace.flowtable.internal.Table.NONE;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.flowtable.Race;
import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Stops one user of the table between two steps and runs another, with keys that all belong in the last set. */
class AccessTest {
    private static final int WORDS = 2;
    private static final int HELD = Access.FIRST_HAZARD;

    private final Arena arena = new Arena("test table");
    private final Table table =
            new Table(arena, new Layout(32, WORDS, WORDS, 0), 64, Race.THREADS, new SplittableRandom(1));
    private final User[] users =
            IntStream.range(0, Race.THREADS).mapToObj(User::new).toArray(User[]::new);
    private final User stopped = users[0];
    private final User running = users[1];
    private final long[] keys = LongStream.iterate(0, key -> key + 1)
            .filter(key -> Table.homeSet(table.hash(running.words(key), WORDS), table.sets) == table.sets - 1)
            .limit(40)
            .toArray();

    @AfterEach
    void close() {
        arena.close();
    }

    @Test
    void theLastSetOverflowsIntoTheFirstAndLeavesNoTrace() {
        for (int i = 0; i < keys.length; i++) {
            assertThat(running.insert(keys[i])).isEqualTo((table.slots - Tags.WAYS + i) % table.slots);
        }
        for (int gone = 0; gone < keys.length; gone++) {
            for (int i = 0; i < keys.length; i++) {
                Memory.putLong(stopped.burst.key(i), keys[i]);
                assertThat(running.find(keys[i]) == NONE).isEqualTo(i < gone);
            }
            assertThat(stopped.burst.lookUp(keys.length, 0, 0)).isEqualTo((1L << keys.length) - (1L << gone));
            running.remove(keys[gone]);
        }
        assertNothingIsLeft();
    }

    @Test
    void aThreadStoppedAfterItsClaimHoldsUpNobodyAndThenLoses() {
        int claimed = stopped.claim(keys[0]);
        assertThat(running.find(keys[0])).isEqualTo(NONE);
        churn(claimed);
        int winner = running.insert(keys[0]);
        assertThat(stopped.publish(claimed, keys[0])).isFalse();
        assertThat(stopped.find(keys[0])).isEqualTo(winner).isNotEqualTo(NONE);
        running.remove(keys[0]);
        assertNothingIsLeft();
    }

    @Test
    void anInsertStoppedInALowerSlotIsFinishedByItsRival() {
        int lower = stopped.stopWhilePending(keys[0]);
        assertThat(running.find(keys[0])).isEqualTo(NONE);
        assertThat(running.insert(keys[0])).isEqualTo(NONE);
        assertThat(running.find(keys[0])).isEqualTo(lower);
        assertThat(running.remove(keys[0])).isTrue();
        churn(lower);
        assertThat(stopped.publish(lower, keys[0])).as("its entry did exist").isTrue();
        assertNothingIsLeft();
    }

    @Test
    void anInsertStoppedInAHigherSlotIsOvertaken() {
        int lower = running.claim(keys[0]);
        int higher = stopped.stopWhilePending(keys[0]);
        assertThat(running.publish(lower, keys[0])).isTrue();
        assertThat(stopped.publish(higher, keys[0])).isFalse();
        assertThat(stopped.find(keys[0])).isEqualTo(lower);
    }

    @Test
    void rivalsOnEitherSideOfTheWrapLeaveOneEntry() {
        IntStream.range(1, Tags.WAYS).forEach(i -> running.insert(keys[i]));
        int last = stopped.stopWhilePending(keys[0]);
        int first = users[2].stopWhilePending(keys[0]);
        assertThat(running.insert(keys[0])).isEqualTo(NONE);
        assertThat(running.find(keys[0])).isEqualTo(first).isZero();
        assertThat(stopped.publish(last, keys[0])).isFalse();
        assertThat(users[2].publish(first, keys[0])).isTrue();
    }

    @Test
    void aStoppedReaderHoldsBackOnlyItsOwnRecords() {
        int single = running.insert(keys[0]);
        int inBurst = running.insert(keys[1]);
        stopped.find(keys[0]);
        Memory.putLong(stopped.burst.key(0), keys[1]);
        assertThat(stopped.burst.lookUp(1, 0, 0)).isOne();
        assertThat(running.remove(keys[0]) && running.remove(keys[1])).isTrue();
        churn(single, inBurst);
        assertThat(slotsInUse()).containsExactly(single, inBurst);
        assertThat(Memory.getLong(table.record(inBurst))).isEqualTo(keys[1]);
        assertNothingIsLeft();
    }

    @Test
    void threadsThatFightOverOneSetAccountForEveryEntry() throws Exception {
        AtomicIntegerArray entries = new AtomicIntegerArray(keys.length);
        Race.run(thread -> {
            SplittableRandom random = new SplittableRandom(thread);
            for (int step = Integer.getInteger("millrace.race.steps", 20_000); step > 0; step--) {
                int key = random.nextInt(12);
                entries.addAndGet(key, users[thread].insert(keys[key]) == NONE ? 0 : 1);
                key = random.nextInt(12);
                entries.addAndGet(key, users[thread].remove(keys[key]) ? -1 : 0);
                if (step % 8 == 0) { // full batches from every thread would take the set's count to 255, where it stays
                    users[thread].access.freeRetired();
                }
            }
        });
        for (int key = 0; key < keys.length; key++) {
            assertThat(entries.get(key)).isEqualTo(running.remove(keys[key]) ? 1 : 0);
        }
        assertNothingIsLeft();
    }

    @Test
    void aThreadMaySetUpWithoutTouchingTheTable() {
        int held = running.insert(keys[0]);
        new User(1).words(0);
        int[] hazards = new int[Race.THREADS * Hazards.PER_THREAD];
        assertThat(Hazards.contains(hazards, table.hazards.snapshot(hazards), held))
                .isTrue();
    }

    /** A wrong guess costs only time, so nothing else would show that the L1 had stopped working. */
    @Test
    void keysThatAreLookedUpAgainComeFromTheL1UntilTheyAreRemoved() {
        int count = 16;
        for (int i = 0; i < count; i++) {
            running.insert(i);
            Memory.putLong(stopped.burst.key(i), i);
        }
        assertThat(stopped.burst.lookUp(count, 0, 0)).isEqualTo(0xffff);
        assertThat(stopped.burst.foundInL1()).isZero();
        for (int round = 0; round < count; round++) {
            stopped.burst.lookUp(count, 0, 0);
        }
        assertThat(stopped.burst.foundInL1()).isEqualTo(0xffff);
        assertThat(stopped.burst.isInL1(stopped.burst.key(3), WORDS, stopped.burst.slot(3)))
                .isTrue();
        assertThat(stopped.burst.isInL1(stopped.burst.key(3), WORDS, stopped.burst.slot(4)))
                .isFalse();

        running.remove(3);

        assertThat(stopped.burst.lookUp(count, 0, 0)).isEqualTo(0xfff7);
        assertThat(stopped.burst.foundInL1()).isEqualTo(0xfff7);
    }

    @Test
    void aFindAloneProtectsItsSlotAndAReleaseLetsGoForGood() {
        int first = running.insert(keys[0]);
        int second = running.insert(keys[1]);
        running.access.release();
        assertThat(hazards()).isEmpty();

        stopped.find(keys[0]);
        assertThat(hazards()).containsExactly(first);
        stopped.access.release();
        stopped.access.protect(second, Hazards.SINGLES - 1);
        assertThat(hazards()).containsExactly(second);
    }

    @Test
    void aSlotThatWasRetiredSinceItWasSeenIsNotLiveAndIsRetiredOnlyOnce() {
        int slot = running.insert(keys[0]);
        assertThat(table.retire(slot)).isTrue();
        assertThat(stopped.access.protectLive(slot, HELD)).isFalse();
        assertThat(table.retire(slot)).isFalse();
        assertThat(Tags.change(table.tags, slot, Tags.PENDING, Tags.LOST)).isFalse();
    }

    @Test
    void whoeverFinishesARivalsInsertProtectsItWhileReadingAThird() {
        int lower = stopped.stopWhilePending(keys[0]);
        int own = running.claim(keys[0]);
        int higher = users[2].stopWhilePending(keys[0]);
        stopped.access.release();
        users[2].access.release();

        assertThat(running.publish(own, keys[0])).isFalse();
        assertThat(hazards()).containsExactlyInAnyOrder(lower, own, higher);
    }

    @Test
    void aKeyWithTheLowestLiveTagIsAsSingleAsAnother() {
        long key = LongStream.range(0, 10_000)
                .filter(number -> Tags.ofHash(table.hash(running.words(number), WORDS)) == Tags.FIRST_LIVE)
                .findFirst()
                .orElseThrow();
        int slot = running.insert(key);
        assertThat(stopped.insert(key)).isEqualTo(NONE);
        assertThat(stopped.find(key)).isEqualTo(slot).isNotEqualTo(NONE);
    }

    @Test
    void whenNoSlotIsFreeAClaimFreesWhatItsThreadRetired() {
        for (int key = 0; key < table.slots; key++) {
            assertThat(running.insert(key)).isNotEqualTo(NONE);
        }
        assertThat(running.claim(-1)).isEqualTo(NONE);
        int slot = running.find(7);
        running.remove(7);
        running.access.release();
        assertThat(running.claim(-1)).isEqualTo(slot);
    }

    private IntStream hazards() {
        int[] slots = new int[Race.THREADS * Hazards.PER_THREAD];
        return IntStream.of(slots).limit(table.hazards.snapshot(slots)).filter(slot -> slot != NONE);
    }

    /** Inserts and removes more entries than the table has slots. */
    private void churn(int... heldSlots) {
        for (int round = 0; round < 2 * table.slots; round++) {
            long key = keys[round % keys.length];
            assertThat(heldSlots).doesNotContain(running.insert(key));
            assertThat(running.remove(key)).isTrue();
        }
        running.access.release();
        running.access.freeRetired();
    }

    private void assertNothingIsLeft() {
        for (User user : users) {
            user.access.release();
        }
        for (User user : users) {
            user.access.freeRetired();
        }
        assertThat(slotsInUse()).isEmpty();
        assertThat(IntStream.range(0, table.sets).filter(table::overflows)).isEmpty();
    }

    private IntStream slotsInUse() {
        return IntStream.range(0, table.slots).filter(slot -> Tags.read(table.tags, slot) != Tags.FREE);
    }

    private final class User {
        final Access access;
        final BurstLookup burst;

        User(int thread) {
            access = new Access(table, thread);
            burst = new BurstLookup(access);
        }

        long words(long key) {
            Memory.putLong(burst.keys, key);
            return burst.keys;
        }

        int find(long key) {
            return access.find(words(key), WORDS, HELD);
        }

        int claim(long key) {
            return access.claim(words(key), WORDS);
        }

        /** The steps of {@link Access#publish} before its rescan. */
        int stopWhilePending(long key) {
            int slot = claim(key);
            access.protect(slot, HELD);
            Tags.change(table.tags, slot, Tags.CLAIMED, Tags.PENDING);
            return slot;
        }

        boolean publish(int slot, long key) {
            boolean won = access.publish(slot, words(key), WORDS, HELD);
            if (!won) {
                access.freeLater(slot, WORDS);
            }
            return won;
        }

        /** Without a search first, so that the rescan alone keeps a key single. */
        int insert(long key) {
            int slot = claim(key);
            return publish(slot, key) ? slot : NONE;
        }

        boolean remove(long key) {
            int slot = find(key);
            boolean removed = slot != NONE && table.retire(slot);
            if (removed) {
                access.freeLater(slot, WORDS);
            }
            return removed;
        }
    }
}
