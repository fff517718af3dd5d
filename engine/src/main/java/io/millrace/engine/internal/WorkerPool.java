package io.millrace.engine.internal;

import io.millrace.engine.Connection;
import io.millrace.engine.EndReason;
import io.millrace.engine.Metric;
import io.millrace.engine.internal.conntrack.Conntrack;
import io.millrace.engine.internal.conntrack.Resizer;
import io.millrace.engine.internal.observe.Dump;
import io.millrace.engine.internal.observe.Metrics;
import io.millrace.engine.internal.observe.WorkerCounters;
import io.millrace.flowtable.internal.ThreadSlots;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;

/** An engine's worker slots: one for each worker that is open, and those that closed workers left. */
public final class WorkerPool {
    public final Core core;

    private final List<WorkerSlot> all = new CopyOnWriteArrayList<>();
    private final List<Conntrack> gates = new CopyOnWriteArrayList<>();
    private final Object resizing = new Object();
    private final ThreadSlots<WorkerSlot> slots;

    public WorkerPool(Core core) {
        this.core = core;
        slots = new ThreadSlots<>(core.settings.maxWorkers(), "maxWorkers", worker -> {
            WorkerSlot slot = new WorkerSlot(core, worker);
            all.add(slot);
            gates.add(slot.conntrack);
            return slot;
        });
        core.arena.beforeFreeing(this::reportShutdown);
    }

    public WorkerSlot take() {
        if (core.arena.isClosed()) {
            throw new IllegalStateException("the engine is closed");
        }
        return slots.take();
    }

    public void giveBack(WorkerSlot slot) {
        slot.reset();
        slots.giveBack(slot);
    }

    public void grow(int limit) {
        if (gates.stream().anyMatch(Conntrack::isCalledByThisThread)) {
            throw new IllegalStateException(
                    "a layer or callback cannot grow the engine, since that waits for its worker");
        }
        synchronized (resizing) {
            int current = core.tables.newest.limit;
            if (limit < current) {
                throw new IllegalArgumentException(
                        "the table has room for %d connections, and cannot shrink to %d".formatted(current, limit));
            }
            if (limit > current) {
                WorkerSlot slot = take();
                try {
                    new Resizer(core.tables, slot.conntrack, slot.mover, gates).run(limit, core::growOtherTables);
                } finally {
                    giveBack(slot);
                }
            }
        }
    }

    public List<Metric> metrics() {
        return Metrics.of(core.ports, core.tables, totals(), core.fastPath);
    }

    /** It reads no table, since that may be what is broken. */
    public String dump() {
        String state = "engine: %s, %s keys, up to %s workers%s\ncaptures: %s"
                .formatted(
                        core.arena.isClosed() ? "closed" : "open",
                        core.settings.keyProfile(),
                        core.settings.maxWorkers(),
                        core.tables.newest.predecessor == null ? "" : ", moving to a larger table",
                        core.taps.current().length);
        return Dump.of(state, gates, core.ports.topology(), metrics());
    }

    public WorkerCounters totals() {
        WorkerCounters sum = new WorkerCounters();
        all.forEach(slot -> sum.addAll(slot.counters));
        return sum;
    }

    private void reportShutdown() {
        BiConsumer<Connection, EndReason> listener = core.settings.onConnectionEnd();
        if (listener != null && !all.isEmpty()) {
            all.get(0).conntrack.forEachLeft(connection -> {
                try {
                    listener.accept(connection, EndReason.SHUTDOWN);
                } catch (Throwable e) {
                    all.get(0).onError.accept(e);
                }
            });
        }
    }
}
