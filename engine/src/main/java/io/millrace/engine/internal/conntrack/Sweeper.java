package io.millrace.engine.internal.conntrack;

import static io.millrace.engine.internal.conntrack.Connections.NONE;

import io.millrace.engine.EndReason;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.port.Ports;
import io.millrace.hash.internal.Memory;
import org.jspecify.annotations.Nullable;

/** Expires, lists and removes connections, in bounded steps. */
public final class Sweeper {
    /** The most connections looked at to make room for one. */
    static final int ROOM_BUDGET = 1024;

    /** The most that {@link #listLines} adds. */
    public static final int LINES = 9;

    private static final int NO_REVIEW = -1;

    private final Conntrack conntrack;
    private final Clock clock;
    private final Sweeps sweeps;
    private final Ports ports;
    private final Mappings mappings;
    private final Closer closer;
    private final Mover mover;
    private final Snapshot snapshot = new Snapshot();
    private final long[] lines = new long[LINES];
    private int expiryPosition;
    private int reviewPosition = NO_REVIEW;

    @SuppressWarnings("UnusedVariable") // stored so that the loads that warm the cache are not optimised away
    private long touched;

    public Sweeper(Conntrack conntrack, Tables tables, Mappings mappings, Closer closer, Mover mover) {
        this.conntrack = conntrack;
        this.mappings = mappings;
        this.closer = closer;
        this.mover = mover;
        clock = conntrack.clock;
        sweeps = tables.sweeps;
        ports = tables.ports;
    }

    public long nextDeadline() {
        return reviewPosition != NO_REVIEW || sweeps.anyWaiting()
                ? clock.now
                : conntrack.newest().deadlines.earliest();
    }

    /** Does a bounded amount of expiry and of each walk that other threads asked for, and returns the work done. */
    public int poll(int budget) {
        return expire(conntrack.newest(), budget) + stepReview(conntrack.newest(), budget) + stepRemoval(budget);
    }

    /** Looks at up to {@code budget} connections whose deadline has come, and returns how many. */
    int expire(Connections table, int budget) {
        int seen = 0;
        // Three rounds: the rest of this one, a whole one, and one that finds nothing and so corrects the root.
        for (int rounds = 0; seen < budget && rounds < 3 && table.deadlines.earliest() <= clock.now; ) {
            int index = table.deadlines.next(expiryPosition, Math.min(clock.now, TimeTree.ANY));
            expiryPosition = index + 1;
            if (index == NONE) {
                rounds++;
            } else {
                seen++;
                review(table, index);
            }
        }
        return seen;
    }

    /** The connection with a handle, unless it is over. */
    public @Nullable Snapshot find(long handle) {
        return show(conntrack.visit(handle), ConnectionRecord.indexOf(handle), Long.MIN_VALUE);
    }

    /** The connection that has a flow with this key. */
    public @Nullable Snapshot find(FlowKey key) {
        Connections table = conntrack.newest();
        int slot = mover.find(table, key, Connections.FLOW);
        return table.shared.successor != null
                ? find(key)
                : slot == NONE ? null : snapshot.of(table, table.indexOf(slot));
    }

    public boolean remove(long handle) {
        Connections table = conntrack.visit(handle);
        int index = ConnectionRecord.indexOf(handle);
        return table != null && !table.isOver(table.record(index)) && closer.end(table, index, EndReason.REMOVED);
    }

    /** A walk's next step: the connection there, or null if that is over or there is none. */
    public @Nullable Snapshot step(Walk walk, long seenSince) {
        return show(conntrack.step(walk), walk.index, seenSince);
    }

    /** See {@link Sweeps#reportWrongTime}. */
    public void reportWrongTime(long since) {
        sweeps.reportWrongTime(since);
    }

    /** Gives an unfinished review back, for another worker. */
    public void reset() {
        if (reviewPosition != NO_REVIEW) {
            reviewPosition = NO_REVIEW;
            sweeps.requestReview();
        }
    }

    /** Fetches together what ending a connection needs. */
    void touch(Connections table, int index) {
        touched = Memory.touch(lines, listLines(table, index, lines, 0));
    }

    /** Lists that, and returns the list's new size. Whatever a record says, once initialised, is within bounds. */
    public int listLines(Connections table, int index, long[] list, int size) {
        long connection = table.record(index);
        int listed = table.flows.listLines(Math.max(0, ConnectionRecord.flow(connection, false)), list, size);
        listed = table.flows.listLines(Math.max(0, ConnectionRecord.flow(connection, true)), list, listed);
        return mappings.listLines(ConnectionRecord.lease(connection, 0), list, listed);
    }

    private @Nullable Snapshot show(@Nullable Connections table, int index, long seenSince) {
        return table != null && table.lastSeen(table.record(index)) >= seenSince && !table.isOver(table.record(index))
                ? snapshot.of(table, index)
                : null;
    }

    private int stepReview(Connections table, int budget) {
        if (reviewPosition == NO_REVIEW && sweeps.takeReview()) {
            reviewPosition = 0;
        }
        int seen = 0;
        for (; reviewPosition != NO_REVIEW && seen < budget; seen++) {
            int index = table.deadlines.next(reviewPosition, TimeTree.ANY);
            reviewPosition = index == NONE ? NO_REVIEW : index + 1;
            if (index != NONE) {
                review(table, index);
            }
        }
        return seen;
    }

    private int stepRemoval(int budget) {
        Sweeps.Removal removal = sweeps.takeRemoval();
        if (removal == null) {
            return 0;
        }
        int seen = 0;
        try {
            for (; seen < budget && !removal.result.isDone(); seen++) {
                Connections table = conntrack.step(removal.walk);
                Snapshot next = show(table, removal.walk.index, Long.MIN_VALUE);
                if (removal.walk.done) {
                    removal.result.complete(removal.removed);
                } else if (table != null && next != null && removal.filter.test(next)) {
                    removeSelected(removal, table);
                }
            }
        } catch (Throwable e) {
            removal.result.completeExceptionally(e);
        }
        sweeps.putBack(removal);
        return Math.max(seen, 1);
    }

    /** One that is moving cannot end here. The walk meets it again in the larger table, or here if the move has to wait. */
    private void removeSelected(Sweeps.Removal removal, Connections table) {
        if (removal.resets) {
            closer.reset(table, removal.walk.index);
        }
        if (closer.end(table, removal.walk.index, EndReason.REMOVED)) {
            removal.removed++;
        } else if (table != conntrack.newest() && !mover.move(table, conntrack.newest(), removal.walk.index)) {
            removal.walk.index--;
        }
    }

    /** Ends a connection that is over, and otherwise sets its deadline right. */
    private void review(Connections table, int index) {
        long deadline = table.deadlines.get(index);
        touch(table, index);
        if (!table.visit(index)) {
            return;
        }
        long connection = table.record(index);
        forgetWrongTime(connection, table.flow(connection, false));
        forgetWrongTime(connection, table.flow(connection, true));
        long expiry = table.expiry(connection);
        if (expiry <= clock.now) {
            closer.end(table, index, EndReason.EXPIRED);
        } else if (isRemoved(ConnectionRecord.port(connection)) || isRemoved(ConnectionRecord.peerPort(connection))) {
            closer.end(table, index, EndReason.REVOKED);
        } else {
            table.deadlines.change(index, deadline, expiry);
        }
    }

    private void forgetWrongTime(long connection, long flow) {
        if (sweeps.isWrongTime(FlowRecord.lastSeen(flow), clock.now)) {
            FlowRecord.setLastSeen(flow, clock.now);
            ConnectionRecord.setCreated(connection, Math.min(ConnectionRecord.created(connection), clock.now));
        }
    }

    private boolean isRemoved(int portId) {
        return portId != ConnectionRecord.NONE && ports.require(portId).isRemoved();
    }
}
