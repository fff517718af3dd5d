package io.millrace.races;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import io.millrace.flowtable.Entry;
import io.millrace.flowtable.FlowTable;
import java.util.concurrent.atomic.AtomicLong;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.III_Result;
import org.openjdk.jcstress.infra.results.II_Result;

/**
 * Two threads on one key. All samples share a table, so their records are recycled and their keys share sets. Each
 * actor has a handle; set-up and arbiters, which run on any thread, share a third.
 */
public final class TableRaces {
    private static final FlowTable TABLE = FlowTable.builder(Rows.KEY_BYTES, Rows.VALUE_BYTES)
            .maxFlows(1 << 17)
            .maxHandles(3)
            .build();
    private static final Rows ONE = new Rows(TABLE.newHandle());
    private static final Rows TWO = new Rows(TABLE.newHandle());
    private static final Rows REFEREE = new Rows(TABLE.newHandle());
    private static final AtomicLong KEYS = new AtomicLong();

    private TableRaces() {}

    @JCStressTest
    @State
    @Outcome(
            id = {"1, 1, 1", "2, 2, 1"},
            expect = ACCEPTABLE,
            desc = "Both have the winner's entry, the only one")
    public static class InsertsLeaveOneEntry {
        private final long key = KEYS.incrementAndGet();

        @Actor
        public void one(III_Result r) {
            r.r1 = (int) Rows.valueOf(ONE.insert(key, 1));
        }

        @Actor
        public void two(III_Result r) {
            r.r2 = (int) Rows.valueOf(TWO.insert(key, 2));
        }

        @Arbiter
        public void entries(III_Result r) {
            r.r3 = removeAll(key);
        }
    }

    @JCStressTest
    @State
    @Outcome(
            id = {"1, -1, 0", "-1, 1, 0"},
            expect = ACCEPTABLE,
            desc = "One gets it, and nothing is left")
    public static class OneRemoverWins {
        private final long key = inserted(1);

        @Actor
        public void one(III_Result r) {
            r.r1 = (int) Rows.valueOf(ONE.remove(key));
        }

        @Actor
        public void two(III_Result r) {
            r.r2 = (int) Rows.valueOf(TWO.remove(key));
        }

        @Arbiter
        public void entries(III_Result r) {
            r.r3 = removeAll(key);
        }
    }

    @JCStressTest
    @State
    @Outcome(
            id = {"0, 1", "1, 1"},
            expect = ACCEPTABLE,
            desc = "Nothing, or the whole value")
    public static class PublishedEntryIsWhole {
        private final long key = KEYS.incrementAndGet();

        @Actor
        public void insert() {
            ONE.insert(key, key);
        }

        @Actor
        public void lookUp(II_Result r) {
            long value = Rows.valueOf(TWO.findInBurst(key));
            r.r1 = value == Rows.ABSENT ? 0 : value == key ? 1 : -1;
        }

        @Arbiter
        public void entries(II_Result r) {
            r.r2 = removeAll(key);
        }
    }

    @JCStressTest
    @State
    @Outcome(
            id = {"1, 1, 1", "-1, -1, 1", "2, 2, 1"},
            expect = ACCEPTABLE,
            desc = "What was found stays as it was")
    public static class FoundRecordIsNotRecycled {
        /** Long enough for the other thread to remove, free and insert. */
        private static final int SPINS = 16;

        private final long key = inserted(1);

        @Actor
        public void replace() {
            ONE.remove(key);
            ONE.handle.release();
            ONE.insert(key, 2);
        }

        @Actor
        public void readTwice(III_Result r) {
            Entry entry = key % 2 == 0 ? TWO.find(key) : TWO.findInBurst(key);
            r.r1 = (int) Rows.valueOf(entry);
            for (int spin = 0; spin < SPINS; spin++) {
                Thread.onSpinWait();
            }
            r.r2 = (int) Rows.valueOf(entry);
        }

        @Arbiter
        public void entries(III_Result r) {
            r.r3 = removeAll(key);
        }
    }

    private static synchronized long inserted(long value) {
        long key = KEYS.incrementAndGet();
        REFEREE.insert(key, value);
        REFEREE.handle.release();
        return key;
    }

    private static synchronized int removeAll(long key) {
        int entries = 0;
        while (REFEREE.remove(key) != null) {
            entries++;
        }
        return entries;
    }
}
