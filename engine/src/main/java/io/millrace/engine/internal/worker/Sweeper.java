package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.state.TimeTree.ANY;
import static io.millrace.engine.internal.state.TimeTree.NONE;

import io.millrace.engine.EndReason;
import io.millrace.engine.internal.Chores;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.engine.internal.state.Walk;
import org.jspecify.annotations.Nullable;

/** Expires, lists and removes connections, in bounded steps. */
final class Sweeper {
    /** The most connections looked at to make room for one. */
    static final int ROOM_BUDGET = 1024;

    private static final int NO_REVIEW = -1;

    private final Lane lane;
    private final Visitor visitor;
    private final Closer closer;
    private final Mover mover;
    private final Snapshot snapshot;
    private int expiryPosition;

    private int reviewPosition = NO_REVIEW;

    Sweeper(Lane lane, Visitor visitor, Closer closer, Mover mover) {
        this.mover = mover;
        this.visitor = visitor;
        this.lane = lane;
        this.closer = closer;
        snapshot = new Snapshot(lane.core.ports);
    }

    long nextDeadline() {
        return reviewPosition != NO_REVIEW || lane.core.chores.anyWaiting()
                ? lane.now
                : lane.connections.deadlines.earliest();
    }

    /** Looks at up to {@code budget} connections whose deadline has come, and returns how many. */
    int expire(int budget) {
        int seen = 0;
        // Three rounds: the rest of this one, a whole one, and one that finds nothing and so corrects the root.
        for (int rounds = 0; seen < budget && rounds < 3 && lane.connections.deadlines.earliest() <= lane.now; ) {
            int index = lane.connections.deadlines.next(expiryPosition, Math.min(lane.now, ANY));
            expiryPosition = index + 1;
            if (index == NONE) {
                rounds++;
            } else {
                seen++;
                review(index);
            }
        }
        return seen;
    }

    /** Takes the walks that other threads asked for a step further, and returns the work done. */
    int doChores(int budget) {
        return stepReview(budget) + stepRemoval(budget);
    }

    boolean remove(long handle) {
        int index = ConnectionRecord.indexOf(handle);
        return visitor.visitHandle(handle) && !visitor.isOver(index) && closer.end(index, EndReason.REMOVED);
    }

    /** A walk's next step: the connection there, or null if that is over or there is none. */
    @Nullable
    Snapshot step(Walk walk, long seenSince) {
        int index = visitor.step(walk);
        return index != NONE
                        && visitor.visit(index)
                        && lane.connections.lastSeen(lane.connections.records.at(index)) >= seenSince
                        && !visitor.isOver(index)
                ? snapshot.of(lane.connections, index)
                : null;
    }

    /** Gives an unfinished review back, for another worker. */
    void reset() {
        if (reviewPosition != NO_REVIEW) {
            reviewPosition = NO_REVIEW;
            lane.core.chores.requestReview();
        }
    }

    private int stepReview(int budget) {
        if (reviewPosition == NO_REVIEW && lane.core.chores.takeReview()) {
            reviewPosition = 0;
        }
        int seen = 0;
        for (; reviewPosition != NO_REVIEW && seen < budget; seen++) {
            int index = next(reviewPosition);
            reviewPosition = index == NONE ? NO_REVIEW : index + 1;
            if (index != NONE) {
                review(index);
            }
        }
        return seen;
    }

    private int stepRemoval(int budget) {
        Chores.Removal removal = lane.core.chores.takeRemoval();
        if (removal == null) {
            return 0;
        }
        Connections table = lane.connections;
        int seen = 0;
        try {
            for (; seen < budget && !removal.result.isDone(); seen++) {
                Snapshot next = step(removal.walk, Long.MIN_VALUE);
                if (removal.walk.done) {
                    removal.result.complete(removal.removed);
                } else if (next != null && removal.filter.test(next)) {
                    removeSelected(removal, next.index());
                }
            }
        } catch (Throwable e) {
            removal.result.completeExceptionally(e);
        }
        lane.use(table);
        lane.core.chores.putBack(removal);
        return Math.max(seen, 1);
    }

    private void removeSelected(Chores.Removal removal, int index) {
        Connections table = lane.connections;
        if (closer.end(index, EndReason.REMOVED)) {
            removal.removed++;
        } else if (lane.useSuccessor() && !mover.move(table, index)) { // the walk is to meet it again there
            removal.walk.position = index;
        }
    }

    /** Ends a connection that is over, and otherwise sets its deadline right. */
    private void review(int index) {
        long deadline = lane.connections.deadlines.get(index);
        lane.touched = touch(index);
        if (!visitor.visit(index)) {
            return;
        }
        long connection = lane.connections.records.at(index);
        forgetWrongTime(connection, false);
        forgetWrongTime(connection, true);
        long expiry = lane.idleLimits.expiry(lane.connections, connection);
        if (expiry <= lane.now) {
            closer.end(index, EndReason.EXPIRED);
        } else if (isRemoved(ConnectionRecord.port(connection)) || isRemoved(ConnectionRecord.peerPort(connection))) {
            closer.end(index, EndReason.REVOKED);
        } else {
            lane.connections.deadlines.change(index, deadline, expiry);
        }
    }

    private void forgetWrongTime(long connection, boolean reply) {
        long flow = lane.connections.flow(connection, reply);
        if (lane.core.chores.isWrongTime(FlowRecord.lastSeen(flow), lane.now)) {
            FlowRecord.setLastSeen(flow, lane.now);
            ConnectionRecord.setCreated(connection, Math.min(ConnectionRecord.created(connection), lane.now));
        }
    }

    /** Fetches together what ending a connection needs. Whatever its record says, once initialised, is within bounds. */
    long touch(int index) {
        long connection = lane.connections.records.at(index);
        int lease = ConnectionRecord.lease(connection, 0);
        return lane.flows.touch(Math.max(0, ConnectionRecord.flow(connection, false)))
                + lane.flows.touch(Math.max(0, ConnectionRecord.flow(connection, true)))
                + (lease < 0 ? 0 : lane.mappings.touch(lease));
    }

    private boolean isRemoved(int portId) {
        return portId != ConnectionRecord.NONE
                && lane.core.ports.require(portId).isRemoved();
    }

    private int next(int position) {
        return lane.connections.deadlines.next(position, ANY);
    }
}
