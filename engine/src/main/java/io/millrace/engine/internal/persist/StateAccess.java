package io.millrace.engine.internal.persist;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.Port;
import io.millrace.engine.internal.Internals;
import io.millrace.engine.internal.WorkerPool;
import io.millrace.engine.internal.WorkerSlot;
import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Walk;
import org.jspecify.annotations.Nullable;

/**
 * Reads connections out of an engine and puts them into one, under traffic. For one thread; it takes a worker's slot. A
 * connection's name is never 0, and lapses when it ends, is translated otherwise, or moves to a larger table.
 */
public final class StateAccess implements AutoCloseable {
    /** Called inside the engine, so it must not use this access. The saved connection is reused. */
    public interface Listener {
        void changed(long name, SavedConnection connection);

        void ended(long name);
    }

    /**
     * What became of a saved connection.
     *
     * @param name its name in this engine, or 0 if it was refused
     * @param unchanged whether it leaves with the addresses and ports that it had
     */
    public record Restored(long name, @Nullable Refusal refusal, boolean unchanged) {}

    private final WorkerPool pool;
    private final WorkerSlot slot;
    private final Saver saver;
    private final Restorer restorer;
    private final Journal journal;
    private boolean closed;

    private StateAccess(WorkerPool pool) {
        this.pool = pool;
        slot = pool.take();
        saver = new Saver(pool.core.ports, slot.mappings);
        restorer = new Restorer(slot.conntrack, pool.core.ports, slot.evaluator, slot.committer, slot.upcall.outcome);
        journal = new Journal(saver, pool.core.watched);
    }

    /** Throws {@link IllegalStateException} if the engine is closed, or has its maximum of workers. */
    public static StateAccess of(Engine engine) {
        return new StateAccess(Internals.pool(engine));
    }

    /** Saves the next connection of a walk, even one that is past its timeout. Returns its name, or 0 at the end. */
    public long next(ConnectionCursor cursor, SavedConnection into) {
        Walk walk = Internals.walk(cursor);
        try (var call = enter(Long.MIN_VALUE)) {
            while (!walk.done) {
                Connections table = call.conntrack.step(walk);
                if (table != null && saver.save(table, walk.index, into)) {
                    journal.noteSaved(table, walk.index);
                    return table.handle(walk.index);
                }
            }
            return 0;
        }
    }

    /** Evaluates a connection by today's policy, which keeps its NAT port and backend where it permits them. */
    public Restored restore(SavedConnection saved, long nowNanos) {
        try (var call = enter(nowNanos)) {
            Restored restored = restorer.restore(saved);
            Connections table = call.upcall.outcome.table;
            if (restored.refusal == null) {
                journal.noteRestored(table, ConnectionRecord.indexOf(restored.name), restored.unchanged);
            }
            return restored;
        }
    }

    /** Its name, if the engine has one. */
    public @Nullable String uplink() {
        Port uplink = pool.core.ports.uplink();
        return uplink == null ? null : uplink.name();
    }

    /** Ends a connection with no report and no RST. False if the name has lapsed. */
    public boolean forget(long name) {
        try (var call = enter(Long.MIN_VALUE)) {
            Connections table = call.conntrack.visit(name);
            return table != null && call.closer.end(table, ConnectionRecord.indexOf(name), null);
        }
    }

    /**
     * From now on, workers mark each connection that opens, changes its TCP state or user data, moves or ends. Those that exist
     * count as changed, unless this access restored them just as they were saved.
     *
     * @throws IllegalStateException if the engine has another watcher
     */
    public void watch() {
        try (var call = enter(Long.MIN_VALUE)) {
            journal.start(call.conntrack);
        }
    }

    /** Reports up to {@code limit} changes, and returns how many. A moved connection's new name comes before the old one's end. */
    public int pollChanges(Listener listener, int limit) {
        try (var call = enter(Long.MIN_VALUE)) {
            return journal.poll(call.conntrack, listener, limit);
        }
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            journal.stop();
            pool.giveBack(slot);
        }
    }

    private WorkerSlot enter(long nowNanos) {
        if (closed) {
            throw new IllegalStateException("this access to the engine's state is closed");
        }
        return slot.enter(nowNanos);
    }
}
