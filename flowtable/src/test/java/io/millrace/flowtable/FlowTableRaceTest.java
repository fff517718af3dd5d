package io.millrace.flowtable;

import static io.millrace.flowtable.Keys.keys;
import static io.millrace.flowtable.Keys.numberOf;
import static io.millrace.flowtable.Race.THREADS;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

/** Real threads, for a fixed number of steps. The interleavings that must be hit are staged in AccessTest. */
class FlowTableRaceTest {
    private static final int STEPS = Integer.getInteger("millrace.race.steps", 20_000);

    @Test
    void racingInsertsOfAKeyLeaveOneEntryWithEveryUpdate() throws Exception {
        AtomicInteger ticket = new AtomicInteger();
        AtomicInteger made = new AtomicInteger();
        try (FlowTable table = table(STEPS + THREADS)) {
            race(table, (handle, thread) -> {
                for (int step = 0; step < STEPS; step++) {
                    // Tickets keep the threads on the same key.
                    Entry entry = handle.findOrInsert(keys(ticket.getAndIncrement() / THREADS), 0, 0);
                    made.addAndGet(entry.isNew() ? 1 : 0);
                    entry.getAndAddLong(0, 1);
                }
            });
            assertThat(List.of(made.get(), table.size())).containsOnly(STEPS);
            try (Handle handle = table.newHandle()) {
                assertThat(Keys.walk(handle)).hasSize(STEPS);
                assertThat(LongStream.range(0, STEPS)
                                .map(key -> handle.find(keys(key), 0).getLong(0))
                                .distinct())
                        .containsExactly((long) THREADS);
            }
        }
    }

    @Test
    void noReaderSeesATornOrRecycledRecord() throws Exception {
        AtomicLong stamps = new AtomicLong();
        AtomicInteger checked = new AtomicInteger();
        UnsafeBuffer all = keys(LongStream.range(0, 16).toArray());
        try (FlowTable table = table(32)) {
            race(table, (handle, thread) -> {
                SplittableRandom random = new SplittableRandom(thread);
                UnsafeBuffer value = new UnsafeBuffer(new byte[24]);
                long[] stampsSeen = new long[16];
                for (int step = 0; step < STEPS; step++) {
                    long found = handle.lookUp(all, 0, Keys.BYTES, 16);
                    for (long rest = found; rest != 0; rest &= rest - 1) {
                        int key = Long.numberOfTrailingZeros(rest);
                        stampsSeen[key] = stampOf(handle.found(key), key);
                    }
                    int replaced = random.nextInt(16);
                    long stamp = stamps.incrementAndGet();
                    value.putLong(0, replaced);
                    value.putLong(8, stamp);
                    value.putLong(16, ~stamp);
                    handle.remove(all, replaced * Keys.BYTES);
                    stampOf(handle.findOrInsert(all, replaced * Keys.BYTES, value, 0, 0), replaced);
                    for (long rest = found; rest != 0; rest &= rest - 1) {
                        int key = Long.numberOfTrailingZeros(rest);
                        require(stampOf(handle.found(key), key) == stampsSeen[key], "a held record was reused");
                    }
                    checked.addAndGet(Long.bitCount(found));
                    if (random.nextInt(4) == 0) {
                        handle.release(); // frees at once, so that records are reused as soon as they may be
                    }
                }
            });
        }
        assertThat(checked.get()).isGreaterThan(STEPS);
    }

    @Test
    void eachEntryIsHeardOfOnceByAListenerOrARemover() throws Exception {
        AtomicIntegerArray heard = new AtomicIntegerArray(THREADS * STEPS);
        AtomicInteger nextKey = new AtomicInteger();
        Consumer<Entry> listener = entry -> heard.incrementAndGet((int) numberOf(entry));
        try (FlowTable table = table(1000)) {
            race(table, (handle, thread) -> {
                for (int step = 0; step < STEPS; step++) {
                    int key = nextKey.getAndIncrement();
                    require(handle.findOrInsert(keys(key), 0, 0) != null, "the table filled up");
                    Entry removed = step % 2 == 0 ? handle.remove(keys(key - 1), 0) : null;
                    if (removed != null) {
                        listener.accept(removed);
                    }
                    handle.expire(2, 200, listener);
                }
                handle.expire(2, Integer.MAX_VALUE, listener);
            });
            assertThat(table.size()).isZero();
        }
        assertThat(IntStream.range(0, heard.length()).map(heard::get).distinct())
                .containsExactly(1);
    }

    @Test
    void aCursorUnderTrafficSeesEachLastingEntryOnce() throws Exception {
        int lasting = 3000;
        try (FlowTable table = table(lasting + 100 * THREADS)) {
            try (Handle handle = table.newHandle()) {
                LongStream.range(0, lasting).forEach(key -> handle.findOrInsert(keys(key), 0, 0));
            }
            race(table, (handle, thread) -> {
                long passing = (thread + 1L) << 32;
                for (int walk = 0; walk < STEPS / lasting; walk++) {
                    int[] seen = new int[lasting];
                    Cursor cursor = new Cursor();
                    for (Entry entry = handle.next(cursor); entry != null; entry = handle.next(cursor)) {
                        long key = numberOf(entry);
                        if (key < lasting) {
                            seen[(int) key]++;
                        }
                        handle.findOrInsert(keys(++passing), 0, 0);
                        handle.remove(keys(passing - 90), 0);
                    }
                    assertThat(IntStream.of(seen).distinct()).containsExactly(1);
                }
            });
        }
    }

    @Test
    void closingUnderTrafficStopsEveryThreadWithAnException() throws Exception {
        for (int round = 0; round < 40; round++) {
            FlowTable table = table(100_000);
            AtomicInteger untilClose = new AtomicInteger(1 + round * round);
            AtomicInteger refused = new AtomicInteger();
            Race.run(thread -> {
                try {
                    for (int step = 0; step < STEPS; step++) {
                        try (Handle handle = table.newHandle()) {
                            Entry entry = handle.findOrInsert(keys(step), 0, 0);
                            if (untilClose.decrementAndGet() <= 0) {
                                table.close();
                            }
                            entry.getAndAddLong(0, 1);
                            handle.lookUp(keys(step), 0, 0, 8);
                        }
                    }
                } catch (IllegalStateException closed) {
                    assertThat(closed).hasMessage("the flow table is closed");
                    refused.incrementAndGet();
                }
            });
            assertThat(refused).hasValue(THREADS);
        }
    }

    private static long stampOf(Entry entry, long key) {
        long stamp = entry.getLong(8);
        require(entry.getLong(0) == key && entry.getLong(16) == ~stamp, "a record is torn, or another key's");
        return stamp;
    }

    /** Lighter than an assertion, so that the threads spend their time in the table. */
    private static void require(boolean condition, String failure) {
        if (!condition) {
            throw new AssertionError(failure);
        }
    }

    private static FlowTable table(int maxFlows) {
        return FlowTable.builder(Keys.BYTES, 24)
                .maxFlows(maxFlows)
                .maxHandles(THREADS)
                .idleTimeout(Duration.ofNanos(1))
                .seed(1)
                .build();
    }

    private static void race(FlowTable table, ObjIntConsumer<Handle> body) throws Exception {
        Race.run(thread -> {
            try (Handle handle = table.newHandle()) {
                body.accept(handle, thread);
            }
        });
    }
}
