package io.millrace.engine.internal.worker;

import io.millrace.engine.internal.Core;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.TimeTree;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Moves an engine to a larger table, on a thread that may wait.
 *
 * <ol>
 *   <li>The new table is published. A worker's next call uses it, and moves each connection that a packet misses there. A
 *       call already under way follows a miss into it.
 *   <li>Once those calls are over, nothing opens in the old table, and this thread moves what is left.
 *   <li>Once every call that could still look there is over, the old table is freed.
 * </ol>
 */
final class Growth {
    private static final long PAUSE_NANOS = 50_000;

    /** Connections moved in one call, so that closing the engine does not wait long. */
    private static final int BATCH = 1024;

    private final Lane lane;
    private final Core core;
    private final Mover mover;
    private final List<Lane> lanes;
    private boolean found;

    /** {@code lanes} is live: one that is added later starts with the newest table. */
    Growth(Lane lane, Mover mover, List<Lane> lanes) {
        this.lane = lane;
        this.mover = mover;
        this.lanes = lanes;
        core = lane.core;
    }

    void run(int limit) {
        Connections old = core.connections;
        Connections next = publish(old, limit);
        awaitWorkers();
        while (moveAll(old)) {
            LockSupport.parkNanos(PAUSE_NANOS); // what is left is in a worker's hands
        }
        next.predecessor = null;
        awaitWorkers();
        old.free();
        core.chores.requestReview(); // one may have been under way in the old table
    }

    private Connections publish(Connections old, int limit) {
        lane.enter(Long.MIN_VALUE);
        try {
            Connections next = core.newTable(limit, old.open);
            try {
                core.nat.grow(limit);
            } catch (IllegalStateException noMemory) {
                next.free();
                throw noMemory;
            }
            core.services.maxConnections = limit;
            next.predecessor = old;
            old.successor = next;
            core.connections = next;
            return next;
        } finally {
            lane.leave();
        }
    }

    /** A worker writes its gate and then reads the epoch; we write the epoch and then read its gate. One sees the other. */
    private void awaitWorkers() {
        int epoch = core.epoch.incrementAndGet();
        for (Lane other : lanes) {
            while (!other.hasReached(epoch)) {
                LockSupport.parkNanos(PAUSE_NANOS);
            }
        }
    }

    /** False if there was none. */
    private boolean moveAll(Connections old) {
        found = false;
        int position = 0;
        do {
            position = moveBatch(old, position);
        } while (position != 0);
        return found;
    }

    /** Returns where to go on from, or 0 at the end. */
    private int moveBatch(Connections old, int from) {
        lane.enter(Long.MIN_VALUE);
        try {
            int position = from;
            for (int moved = 0; moved < BATCH; moved++) {
                int index = old.deadlines.next(position, TimeTree.ANY);
                if (index == TimeTree.NONE) {
                    return 0;
                }
                found = true;
                mover.move(old, index);
                position = index + 1;
            }
            return position;
        } finally {
            lane.leave();
        }
    }
}
