package io.millrace.races;

import static io.millrace.races.Race.explore;
import static io.millrace.races.Race.patient;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.flowtable.Cursor;
import io.millrace.flowtable.Entry;
import io.millrace.flowtable.FlowTable;
import io.millrace.flowtable.Handle;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A thread suspended at any step of the table's operations holds up no other, and spoils nothing. */
@ExtendWith(Stepped.class)
@Tag("slow")
class TableStepsTest {
    private static final long KEY = 7;

    @Test
    void insertsOfOneKeyLeaveOneEntry() {
        onTable(t -> {
            List<Long> makers = new ArrayList<>();
            t.race.run(insert(t.one, 1, makers), insert(t.two, 2, makers), insert(t.three, 3, makers));
            assertThat(makers).hasSize(1);
            assertThat(t.values()).isEqualTo(makers);
            assertThat(t.one.find(KEY).getLong(Rows.COUNT)).isEqualTo(3);
        });
    }

    @Test
    void aLookupFindsAWholeEntryOrNone() {
        onTable(t -> t.race.run(
                () -> t.one.insert(KEY, 1),
                () -> assertThat(Rows.valueOf(t.two.find(KEY))).isIn(Rows.ABSENT, 1L),
                () -> assertThat(Rows.valueOf(t.three.findInBurst(KEY))).isIn(Rows.ABSENT, 1L)));
    }

    @Test
    void oneRemoverGetsTheEntry() {
        onTable(t -> {
            t.one.insert(KEY, 1);
            long[] got = new long[2];
            t.race.run(() -> got[0] = Rows.valueOf(t.one.remove(KEY)), () -> got[1] = Rows.valueOf(t.two.remove(KEY)));
            assertThat(got).containsExactlyInAnyOrder(1, Rows.ABSENT);
            assertThat(t.values()).isEmpty();
        });
    }

    @Test
    void anEntryIsRemovedOrExpiredAndNotBoth() {
        onTable(t -> {
            t.one.insert(KEY, 1);
            List<Long> got = new ArrayList<>(List.of(Rows.ABSENT));
            t.race.run(
                    () -> got.add(Rows.valueOf(t.one.remove(KEY))),
                    () -> t.two.handle.expire(2, Integer.MAX_VALUE, entry -> got.add(Rows.valueOf(entry))));
            assertThat(got).containsOnlyOnce(1L).containsOnly(1L, Rows.ABSENT);
        });
    }

    @Test
    void aFoundRecordIsNotRecycled() {
        keepsItsRecord(rows -> rows.find(KEY));
    }

    @Test
    void aRecordFoundInABurstIsNotRecycled() {
        keepsItsRecord(rows -> rows.findInBurst(KEY));
    }

    @Test
    void insertsAndRemovesOfOneKeyBalance() {
        onTable(t -> {
            List<Long> made = new ArrayList<>();
            List<Long> gone = new ArrayList<>();
            t.race.run(churn(t.one, 10, made, gone), churn(t.two, 20, made, gone));
            gone.addAll(t.values());
            assertThat(gone).containsExactlyInAnyOrderElementsOf(made);
        });
    }

    @Test
    void keysThatOverflowTheirSetStayInSight() {
        onTable(t -> {
            long[] keys = Collisions.inOneSet(t.table, 11);
            for (int i = 0; i < 9; i++) {
                t.one.insert(keys[i], keys[i]);
            }
            t.race.run(
                    () -> {
                        t.one.remove(keys[0]);
                        t.one.handle.release();
                        t.one.insert(keys[9], keys[9]);
                    },
                    () -> {
                        t.two.insert(keys[9], keys[9]);
                        t.two.remove(keys[8]);
                        t.two.handle.release();
                    },
                    () -> {
                        t.three.insert(keys[10], keys[10]);
                        assertThat(Rows.valueOf(t.three.findInBurst(keys[10]))).isEqualTo(keys[10]);
                    });
            assertThat(t.values()).hasSize(9).allMatch(key -> t.one.find(key) != null);
        });
    }

    @Test
    void closingFreesTheMemoryOnceTheLastHandleIsOut() {
        explore(race -> {
            FlowTable table = FlowTable.builder(Rows.KEY_BYTES, Rows.VALUE_BYTES)
                    .maxFlows(1)
                    .maxHandles(1)
                    .seed(1)
                    .build();
            race.run(patient(table::close), patient(() -> {
                try (Handle handle = table.newHandle()) {
                    assertThat(Rows.valueOf(new Rows(handle).insert(KEY, 1))).isEqualTo(1);
                } catch (IllegalStateException e) {
                    assertThat(e).hasMessage("the flow table is closed");
                }
            }));
        });
    }

    private static void keepsItsRecord(Function<Rows, Entry> lookup) {
        onTable(t -> {
            t.one.insert(KEY, 1);
            t.race.run(
                    () -> {
                        Entry entry = lookup.apply(t.two);
                        long value = Rows.valueOf(entry);
                        assertThat(value).isIn(1L, Rows.ABSENT, 2L).isEqualTo(Rows.valueOf(entry));
                    },
                    () -> {
                        t.one.remove(KEY);
                        t.one.handle.release();
                        t.one.insert(KEY, 2);
                    });
            assertThat(t.values()).containsExactly(2L);
        });
    }

    private static Runnable insert(Rows rows, long value, List<Long> makers) {
        return () -> {
            Entry entry = rows.insert(KEY, value);
            entry.getAndAddLong(Rows.COUNT, 1);
            if (entry.isNew()) {
                makers.add(value);
            }
        };
    }

    private static Runnable churn(Rows rows, long value, List<Long> made, List<Long> gone) {
        return () -> {
            insert(rows, value, made).run();
            Entry removed = rows.remove(KEY);
            if (removed != null) {
                gone.add(Rows.valueOf(removed));
            }
            rows.handle.release();
            insert(rows, value + 1, made).run();
        };
    }

    private static void onTable(Consumer<Trio> scenario) {
        explore(race -> {
            try (var table = FlowTable.builder(Rows.KEY_BYTES, Rows.VALUE_BYTES)
                            .maxFlows(16)
                            .maxHandles(3)
                            .idleTimeout(Duration.ofNanos(1))
                            .seed(1)
                            .build();
                    var one = table.newHandle();
                    var two = table.newHandle();
                    var three = table.newHandle()) {
                scenario.accept(new Trio(race, table, new Rows(one), new Rows(two), new Rows(three)));
            }
        });
    }

    private record Trio(Race race, FlowTable table, Rows one, Rows two, Rows three) {
        List<Long> values() {
            List<Long> values = new ArrayList<>();
            var cursor = new Cursor();
            for (Entry entry = one.handle.next(cursor); entry != null; entry = one.handle.next(cursor)) {
                values.add(Rows.valueOf(entry));
            }
            assertThat(values).hasSize(table.size());
            return values;
        }
    }
}
