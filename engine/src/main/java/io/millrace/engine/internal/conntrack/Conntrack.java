package io.millrace.engine.internal.conntrack;

import io.millrace.engine.Connection;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.hash.internal.Arena;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One worker's way into the engine's connections. It enters once a call, and so keeps the tables from being freed. */
public final class Conntrack {
    public final Clock clock;
    public final int worker;

    private final Tables tables;
    private final Mappings mappings;
    private final Arena.Gate gate;
    private volatile int epoch;

    /** The table that was newest when the call began. A resize cannot get more than one table ahead of it. */
    private Connections home;

    /** The id of the thread that is in a call, or 0. Only that thread can rely on it. */
    private long caller;

    public Conntrack(Tables tables, Mappings mappings, int worker, Clock clock) {
        this.tables = tables;
        this.mappings = mappings;
        this.worker = worker;
        this.clock = clock;
        gate = tables.arena.newGate();
        epoch = tables.epoch.get();
        home = Connections.of(tables.newest, tables, worker, clock);
    }

    public void enter(long nowNanos) {
        gate.enter();
        caller = Thread.currentThread().getId();
        int latest = tables.epoch.get();
        if (epoch != latest) {
            home = Connections.of(tables.newest, tables, worker, clock);
            epoch = latest;
        }
        clock.advanceTo(nowNanos);
        IdleLimits limits = tables.idleLimits;
        if (clock.limits != limits) { // spares the collector's write barrier
            clock.limits = limits;
        }
    }

    public void leave() {
        for (Connections table = oldest(); table != null; table = table.successor()) {
            table.access.release();
        }
        mappings.releaseHazards();
        caller = 0;
        gate.leave();
    }

    /** The table at which a walk over all connections begins. */
    public Connections oldest() {
        Connections older = home.predecessor();
        return older != null ? older : home;
    }

    /** The table that new connections go into. */
    public Connections newest() {
        Connections newer = home.successor();
        return newer != null ? newer : home;
    }

    /** This worker's view of a table; null if its memory may be gone. */
    public @Nullable Connections viewOf(@Nullable ConnectionTable wanted) {
        Connections table = oldest();
        while (table != null && table.shared != wanted) {
            table = table.successor();
        }
        return table;
    }

    /**
     * Takes a walk to its next index, and returns the table that has a live connection there, protected; or null. Connections
     * move only to a later table, so a walk that takes the tables in order misses none.
     */
    public @Nullable Connections step(Walk walk) {
        while (!walk.done) {
            Connections table = viewOf(walk.table);
            if (table == null) {
                table = oldest();
                walk.begin(table.shared);
            }
            walk.index = table.nextInUse(walk.index + 1);
            if (walk.index != Connections.NONE) {
                return table.visit(walk.index) ? table : null;
            }
            walk.begin(table.shared.successor);
        }
        return null;
    }

    /** The table that has a handle's connection, which is then protected; or null. */
    public @Nullable Connections visit(long handle) {
        int index = ConnectionRecord.indexOf(handle);
        for (Connections table = oldest(); table != null; table = table.successor()) {
            if (index >= 0
                    && index < table.shared.records.capacity
                    && table.visit(index)
                    && table.handle(index) == handle) {
                return table;
            }
        }
        return null;
    }

    /** Frees the connections that this worker has ended, and that no hazard names. */
    public void freeRetired() {
        home.access.release();
        home.retireList.freeUnused();
    }

    public boolean isInCall() {
        return gate.get() != 0;
    }

    public boolean isCalledByThisThread() {
        return caller == Thread.currentThread().getId();
    }

    /** Whether no call that began before this epoch is still going on. */
    boolean hasReached(int wanted) {
        return gate.get() == 0 || epoch == wanted;
    }

    /** Only once no worker is in a call, or ever will be again. It needs no hazards. */
    public void forEachLeft(Consumer<Connection> visitor) {
        home = Connections.of(tables.newest, tables, worker, clock);
        Snapshot snapshot = new Snapshot();
        for (Connections table = oldest(); table != null; table = table.successor()) {
            for (int index = 0; index < table.shared.records.everUsed(); index++) {
                if (table.deadlines.get(index) != TimeTree.NEVER && ConnectionRecord.isAlive(table.record(index))) {
                    visitor.accept(snapshot.of(table, index));
                }
            }
        }
    }
}
