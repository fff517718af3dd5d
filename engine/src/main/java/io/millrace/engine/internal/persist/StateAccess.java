package io.millrace.engine.internal.persist;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.Port;
import io.millrace.engine.internal.Internals;
import io.millrace.engine.internal.WorkerPool;
import io.millrace.engine.internal.WorkerSlot;
import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Tables;
import io.millrace.engine.internal.conntrack.Walk;
import java.util.List;
import java.util.function.LongPredicate;
import org.agrona.collections.LongArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Reads connections out of an engine and puts them into one, under traffic. For one thread; it takes a worker's slot. A
 * connection's name is never 0, and lapses when it ends, is translated otherwise, or moves to a larger table.
 */
public final class StateAccess implements AutoCloseable {
    /**
     * A change has been reported once {@link #passes} has risen by this much: for the rest of the pass that was under way, a
     * whole one, and one after which its ends are due.
     */
    public static final int PASSES_TO_REPORT = 3;

    /** The most of each kind that {@link #readAhead} takes. */
    public static final int READ_AHEAD = ReadAhead.CONNECTIONS;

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
     * @param outsideBlock whether its NAT port's block could not be had
     */
    public record Restored(long name, @Nullable Refusal refusal, boolean unchanged, boolean outsideBlock) {
        public static Restored refused(Refusal refusal) {
            return new Restored(0, refusal, false, false);
        }
    }

    private final WorkerPool pool;
    private final WorkerSlot slot;
    private final Saver saver;
    private final Restorer restorer;
    private final Journal journal;
    private final ReadAhead readAhead;
    private final int[] indexes = new int[READ_AHEAD];
    private boolean holds;
    private boolean stores;
    private boolean closed;

    private StateAccess(WorkerPool pool) {
        this.pool = pool;
        slot = pool.take();
        Tables tables = pool.core.tables;
        saver = new Saver(pool.core.ports, slot.mappings, () -> holds ? Long.MIN_VALUE : tables.busyUntil);
        restorer = new Restorer(tables, pool.core.ports, slot);
        readAhead = new ReadAhead(pool.core.ports, slot.sweeper, slot.mappings);
        journal = new Journal(saver, readAhead);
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
        return restore(saved, nowNanos, Long.MIN_VALUE);
    }

    /**
     * As {@link #restore}, for a connection from another engine that is running. Any connection here that has its addresses, and
     * was last seen before {@code replacesBefore}, makes way. It counts as a change.
     */
    public Restored restore(SavedConnection saved, long nowNanos, long replacesBefore) {
        try (var call = enter(nowNanos)) {
            Restored restored = restorer.restore(saved, replacesBefore);
            if (restored.refusal == null) {
                boolean known = restored.unchanged && replacesBefore == Long.MIN_VALUE;
                journal.noteRestored(call.upcall.outcome.table, ConnectionRecord.indexOf(restored.name), known);
            }
            return restored;
        }
    }

    /** Whether the engine has a connection with this well-formed one's first packet. */
    public boolean has(SavedConnection saved) {
        try (var call = enter(Long.MIN_VALUE)) {
            return restorer.has(call.conntrack.newest(), saved);
        }
    }

    /**
     * Gives a restored connection a later record of itself, much faster than restoring it again. No worker may be forwarding.
     * False, with nothing changed, if it must be restored again after all.
     */
    public boolean update(long name, SavedConnection saved, long nowNanos) {
        try (var call = enter(nowNanos)) {
            Connections table = call.conntrack.visit(name);
            return table != null && restorer.update(table, ConnectionRecord.indexOf(name), saved);
        }
    }

    /** Speeds up what follows: updating or forgetting the named connections, and restoring the well-formed others. */
    public void readAhead(LongArrayList names, List<SavedConnection> arriving) {
        try (var call = enter(Long.MIN_VALUE)) {
            Connections table = call.conntrack.newest();
            for (int i = 0; i < names.size(); i++) {
                indexes[i] = indexOf(names.getLong(i)); // tables only grow, so an earlier one's is within bounds too
            }
            readAhead.existing(table, indexes, names.size());
            readAhead.arriving(table, arriving);
        }
    }

    /**
     * Keeps every connection from having been idle before now, for packets that another engine may be forwarding. What other
     * accesses save says so too. This one goes on saving the times that were really seen.
     */
    public void holdUntil(long nowNanos) {
        holds = true;
        pool.core.tables.busyUntil = nowNanos;
    }

    /** Takes a walk some steps on, and forgets each connection whose name is selected. */
    public void forgetIf(ConnectionCursor cursor, int steps, LongPredicate selects) {
        Walk walk = Internals.walk(cursor);
        try (var call = enter(Long.MIN_VALUE)) {
            for (int step = 0; step < steps && !walk.done; step++) {
                Connections table = call.conntrack.step(walk);
                if (table != null && selects.test(table.handle(walk.index))) {
                    call.closer.end(table, walk.index, null);
                }
            }
        }
    }

    /** A number below the table's capacity, which no other connection has while this name lasts. */
    public static int indexOf(long name) {
        return ConnectionRecord.indexOf(name);
    }

    /** How many connections the engine has. */
    public int size() {
        return pool.core.tables.open.used();
    }

    /** An object that is replaced whenever a port's policy is. */
    public Object policy() {
        return pool.core.ports.topology();
    }

    /** Whether connections are moving to a larger table, and so changing their names. */
    public boolean isGrowing() {
        return pool.core.tables.newest.predecessor != null;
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
     * From now on, workers mark each connection that opens, is confirmed, changes its TCP state or user data, moves or ends.
     * Those that exist count as changed. One that this access then restores just as it was saved does not.
     */
    public void watch() {
        try (var call = enter(Long.MIN_VALUE)) {
            journal.start(call.conntrack);
        }
    }

    /**
     * As {@link #watch}, for a store.
     *
     * @throws IllegalStateException if the engine has another, whose connections would mix with this one's
     */
    public void watchForStore() {
        if (!pool.core.stored.compareAndSet(false, true)) {
            throw new IllegalStateException("the engine's connections are being saved already; close that store first");
        }
        stores = true;
        watch();
    }

    /** Drops what has not been reported. */
    public void unwatch() {
        journal.stop();
    }

    /** How many times {@link #pollChanges} has gone round the marks. */
    public long passes() {
        return journal.passes();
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
            if (stores) {
                pool.core.stored.set(false);
            }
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
