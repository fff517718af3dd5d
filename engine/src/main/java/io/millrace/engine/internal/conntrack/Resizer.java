package io.millrace.engine.internal.conntrack;

import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;

/**
 * Moves an engine to a larger table, on a thread that may wait.
 *
 * <ol>
 *   <li>The new table is published. Workers use it, and move each connection that a packet misses there.
 *   <li>Once the calls that were under way are over, nothing opens in the old table, and this thread moves what is left.
 *   <li>Once every call that could still look there is over, the old table is freed.
 * </ol>
 */
public final class Resizer {
    private static final long PAUSE_NANOS = 50_000;

    /** Connections moved in one call, so that closing the engine does not wait long. */
    private static final int BATCH = 1024;

    private final Tables tables;
    private final Conntrack own;
    private final Mover mover;
    private final List<Conntrack> workers;

    /** {@code workers} is live: one that is added later starts with the newest table. */
    public Resizer(Tables tables, Conntrack own, Mover mover, List<Conntrack> workers) {
        this.tables = tables;
        this.own = own;
        this.mover = mover;
        this.workers = workers;
    }

    /** {@code growOthers} makes room in the other tables, and may throw {@link IllegalStateException}. */
    public void run(int limit, IntConsumer growOthers) {
        ConnectionTable old = tables.newest;
        ConnectionTable next = publish(old, limit, growOthers);
        awaitWorkers();
        while (moveAll()) {
            LockSupport.parkNanos(PAUSE_NANOS); // what is left is in a worker's hands
        }
        next.predecessor = null;
        awaitWorkers();
        old.free();
        tables.sweeps.requestReview(); // one may have been under way in the old table
    }

    private ConnectionTable publish(ConnectionTable old, int limit, IntConsumer growOthers) {
        own.enter(Long.MIN_VALUE);
        try {
            ConnectionTable next = tables.newTable(limit);
            try {
                growOthers.accept(limit);
            } catch (IllegalStateException noMemory) {
                next.free();
                throw noMemory;
            }
            next.predecessor = old;
            old.successor = next;
            tables.newest = next;
            return next;
        } finally {
            own.leave();
        }
    }

    /** A worker writes its gate and then reads the epoch; we write the epoch and then read its gate. One sees the other. */
    private void awaitWorkers() {
        int epoch = tables.epoch.incrementAndGet();
        for (Conntrack other : workers) {
            while (!other.hasReached(epoch)) {
                LockSupport.parkNanos(PAUSE_NANOS);
            }
        }
    }

    /** False if there was none. */
    private boolean moveAll() {
        int first = moveBatch(0);
        for (int position = first; position != 0; ) {
            position = moveBatch(position);
        }
        return first != 0;
    }

    /** Returns where to go on from, or 0 if there was none from here on. */
    private int moveBatch(int from) {
        own.enter(Long.MIN_VALUE);
        try {
            Connections old = own.oldest();
            int position = from;
            for (int moved = 0; moved < BATCH; moved++) {
                int index = old.deadlines.next(position, TimeTree.ANY);
                if (index == TimeTree.NONE) {
                    break;
                }
                mover.move(old, own.newest(), index);
                position = index + 1;
            }
            return position == from ? 0 : position;
        } finally {
            own.leave();
        }
    }
}
