package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.Worker;
import io.millrace.engine.internal.Core;
import io.millrace.engine.internal.conntrack.BlockPool;
import io.millrace.engine.internal.port.PortState;
import io.millrace.flowtable.internal.Table;
import io.millrace.parser.Burst;
import java.lang.reflect.Field;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;

/** Finds leaks, by looking in an engine's own tables. The engine is of no use afterwards. */
public final class Leftovers {
    private Leftovers() {}

    /** For an engine with one open worker. */
    public static void assertNoneAfterExpiry(Engine engine, Worker worker, long now)
            throws ReflectiveOperationException {
        var burst = new Burst();
        for (int days = 1; days <= 8; days++) { // a shaper lets out a burst a day, and a RST may open one more
            long later = now + Duration.ofDays(days).toNanos();
            while (worker.poll(burst.clear(), later) > 0) {
                engine.exceptions().poll(packet -> {}, Integer.MAX_VALUE);
            }
        }
        Core core = (Core) read(engine, "core");
        assertThat(worker.next(new ConnectionCursor())).isNull();
        assertThat(List.of(engine.counters().connectionsOpen(), core.nat.size(), worker.heldPackets()))
                .containsOnly(0);
        assertThat(engine.ports()).allMatch(port -> port.connections() == 0);
        assertThat(worker.nextDeadline()).isEqualTo(Long.MAX_VALUE);
        assertThat(engine.ports()).allMatch(port -> ((PortState) port).unconfirmed.get() == 0);
        Object largest = read(read(core.nat, "mappings"), "largest");
        for (Table table : List.of(core.tables.newest.flows, (Table) read(largest, "table"), (Table)
                read(read(largest, "older"), "table"))) {
            assertThat(table.nextLive(0, table.slots)).isEqualTo(table.slots);
        }
        for (Object address : ((Map<?, ?>) read(core.nat, "byAddress")).values()) {
            var taken = (AtomicLongArray) read(address, "taken");
            assertThat(IntStream.range(0, taken.length()).filter(word -> taken.get(word) != 0))
                    .isEmpty();
        }
        for (BlockPool pool : List.of(core.tables.newest.records, core.tables.newest.outerHeaderBlocks)) {
            assertThat(IntStream.generate(pool::take)
                            .takeWhile(block -> block != BlockPool.NONE)
                            .count())
                    .isEqualTo(pool.capacity);
        }
    }

    private static Object read(Object owner, String name) throws ReflectiveOperationException {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }
}
