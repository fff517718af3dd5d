package io.millrace.engine.internal.worker;

import io.millrace.engine.Connection;
import io.millrace.engine.EndReason;
import io.millrace.engine.Metric;
import io.millrace.engine.Port;
import io.millrace.engine.internal.Core;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.TimeTree;
import io.millrace.flowtable.internal.ThreadSlots;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;

/** An engine's pipelines: one for each worker that is open, and those that closed workers left. */
public final class Crew {
    private final Core core;
    private final List<Lane> lanes = new CopyOnWriteArrayList<>();
    private final Object growing = new Object();
    private final ThreadSlots<Pipeline> pipelines;

    public Crew(Core core) {
        this.core = core;
        pipelines = new ThreadSlots<>(core.settings.maxWorkers(), "maxWorkers", thread -> {
            Lane lane = new Lane(core, thread);
            lanes.add(lane);
            return new Pipeline(lane, this::dump);
        });
        core.arena.beforeFreeing(this::reportShutdown);
    }

    public Pipeline hire() {
        if (core.arena.isClosed()) {
            throw new IllegalStateException("the engine is closed");
        }
        return pipelines.take();
    }

    public void dismiss(Pipeline pipeline) {
        pipeline.reset();
        pipelines.giveBack(pipeline);
    }

    public void grow(int limit) {
        if (lanes.stream().anyMatch(Lane::isCalledByThisThread)) {
            throw new IllegalStateException(
                    "a layer or callback cannot grow the engine, since that waits for its worker");
        }
        synchronized (growing) {
            int current = core.connections.limit;
            if (limit < current) {
                throw new IllegalArgumentException(
                        "the table has room for %d connections, and cannot shrink to %d".formatted(current, limit));
            }
            if (limit > current) {
                Pipeline pipeline = hire();
                try {
                    pipeline.newGrowth(lanes).run(limit);
                } finally {
                    dismiss(pipeline);
                }
            }
        }
    }

    public Port port(int id) {
        return core.ports.require(id);
    }

    public void requireOwn(Port port) {
        if (!((PortState) port).isOf(core.ports)) {
            throw new IllegalArgumentException("port \"%s\" is another engine's".formatted(port.name()));
        }
    }

    public List<Metric> metrics() {
        return Metrics.of(core, totals());
    }

    public String dump() {
        return Dump.of(core, lanes, metrics());
    }

    public Tally totals() {
        Tally sum = new Tally();
        lanes.forEach(lane -> sum.addAll(lane.tally));
        return sum;
    }

    /** No worker is in a call, or ever will be again, so this needs no hazards and reports each connection once. */
    private void reportShutdown() {
        BiConsumer<Connection, EndReason> listener = core.settings.onConnectionEnd();
        if (listener == null) {
            return;
        }
        Snapshot snapshot = new Snapshot(core.ports);
        Connections table = Objects.requireNonNullElse(core.connections.predecessor, core.connections);
        for (; table != null; table = table.successor) {
            for (int index = 0; index < table.records.everUsed(); index++) {
                if (table.deadlines.get(index) != TimeTree.NEVER && ConnectionRecord.isAlive(table.records.at(index))) {
                    try {
                        listener.accept(snapshot.of(table, index), EndReason.SHUTDOWN);
                    } catch (Throwable e) {
                        lanes.get(0).report(e);
                    }
                }
            }
        }
    }
}
