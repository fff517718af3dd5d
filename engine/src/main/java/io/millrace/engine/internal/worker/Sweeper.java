package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.state.TimeTree.ANY;
import static io.millrace.engine.internal.state.TimeTree.NEVER;
import static io.millrace.engine.internal.state.TimeTree.NONE;

import io.millrace.engine.EndReason;
import io.millrace.engine.internal.Chores;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import org.jspecify.annotations.Nullable;

/** Reaches connections by their index, not by a packet: to expire, reclaim, list and remove them, in bounded steps. */
final class Sweeper {
    /** The most connections looked at to make room for one. */
    static final int ROOM_BUDGET = 1024;

    private static final int NO_REVIEW = -1;

    private final Lane lane;
    private final Connections connections;
    private final Closer closer;
    private final Snapshot snapshot;
    private int expiryPosition;
    private int reclaimPosition;
    private int reviewPosition = NO_REVIEW;

    Sweeper(Lane lane, Closer closer) {
        this.lane = lane;
        this.closer = closer;
        connections = lane.connections;
        snapshot = new Snapshot(lane);
    }

    long nextDeadline() {
        return reviewPosition != NO_REVIEW || lane.core.chores.anyWaiting()
                ? lane.now
                : connections.deadlines.earliest();
    }

    /** Looks at up to {@code budget} connections whose deadline has come, and returns how many. */
    int expire(int budget) {
        int seen = 0;
        // Three rounds: the rest of this one, a whole one, and one that finds nothing and so corrects the root.
        for (int rounds = 0; seen < budget && rounds < 3 && connections.deadlines.earliest() <= lane.now; ) {
            int index = connections.deadlines.next(expiryPosition, Math.min(lane.now, ANY));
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

    /** Ends one closed connection, from the older half if it can. */
    boolean reclaim() {
        long oldest = connections.closed.earliest();
        return oldest != NEVER && (reclaimUpTo(oldest / 2 + Math.min(lane.now, ANY) / 2) || reclaimUpTo(ANY));
    }

    /** Ends one of a port's closed connections, if a bounded search finds one. */
    boolean reclaim(PortState port) {
        for (int seen = 0, rounds = 0; seen < ROOM_BUDGET && rounds < 2; seen++) {
            int index = connections.closed.next(port.reclaimPosition, ANY);
            port.reclaimPosition = index + 1;
            if (index == NONE) {
                rounds++;
            } else if (belongsTo(index, port) && reclaimOne(index)) {
                return true;
            }
        }
        return false;
    }

    /** Takes the walks that other threads asked for a step further, and returns the work done. */
    int doChores(int budget) {
        return stepReview(budget) + stepRemoval(budget);
    }

    boolean remove(long handle) {
        int index = ConnectionRecord.indexOf(handle);
        return index >= 0
                && index < connections.records.capacity
                && visit(index)
                && ConnectionRecord.handle(connections.records.at(index), index) == handle
                && !isOver(index)
                && closer.end(index, EndReason.REMOVED);
    }

    /** The first connection at or after an index that is not idle past its timeout. */
    @Nullable
    Snapshot connectionFrom(int position) {
        for (int index = next(position); index != NONE; index = next(index + 1)) {
            if (visit(index) && !isOver(index)) {
                return snapshot.of(index);
            }
        }
        return null;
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
        int seen = 0;
        try {
            for (; seen < budget && !removal.result.isDone(); seen++) {
                int index = next(removal.position);
                removal.position = index + 1;
                if (index == NONE) {
                    removal.result.complete(removal.removed);
                } else if (visit(index)
                        && !isOver(index)
                        && removal.filter.test(snapshot.of(index))
                        && closer.end(index, EndReason.REMOVED)) {
                    removal.removed++;
                }
            }
        } catch (Exception | StackOverflowError | AssertionError | LinkageError e) {
            removal.result.completeExceptionally(e);
        }
        if (!removal.result.isDone()) {
            lane.core.chores.putBack(removal);
        }
        return Math.max(seen, 1);
    }

    /** Ends a connection that is over, and otherwise sets its deadline right. */
    private void review(int index) {
        long deadline = connections.deadlines.get(index);
        touch(index);
        if (!visit(index)) {
            return;
        }
        long connection = connections.records.at(index);
        long expiry = lane.idleLimits.expiry(connections, connection);
        if (expiry <= lane.now) {
            closer.end(index, EndReason.EXPIRED);
        } else if (isRemoved(ConnectionRecord.port(connection)) || isRemoved(ConnectionRecord.peerPort(connection))) {
            closer.end(index, EndReason.REVOKED);
        } else {
            connections.deadlines.change(index, deadline, expiry);
        }
    }

    private boolean reclaimUpTo(long closedAt) {
        for (int seen = 0, rounds = 0; seen < ROOM_BUDGET && rounds < 2; seen++) {
            int index = connections.closed.next(reclaimPosition, closedAt);
            reclaimPosition = index + 1;
            if (index == NONE) {
                rounds++;
            } else if (reclaimOne(index)) {
                return true;
            }
        }
        return false;
    }

    private boolean reclaimOne(int index) {
        touch(index);
        return visit(index)
                && connections.isClosed(connections.records.at(index))
                && closer.end(index, EndReason.RECLAIMED);
    }

    /** Fetches together what ending a connection needs. Whatever its record says, once initialised, is within bounds. */
    private void touch(int index) {
        long connection = connections.records.at(index);
        int lease = ConnectionRecord.lease(connection, 0);
        lane.touched = lane.flows.touch(Math.max(0, ConnectionRecord.flow(connection, false)))
                + lane.flows.touch(Math.max(0, ConnectionRecord.flow(connection, true)))
                + (lease < 0 ? 0 : lane.mappings.touch(lease));
    }

    /** Needs no hazard, since a wrong answer only wastes or skips a visit. */
    private boolean belongsTo(int index, PortState port) {
        long connection = connections.records.at(index);
        return ConnectionRecord.port(connection) == port.id() || ConnectionRecord.peerPort(connection) == port.id();
    }

    private boolean isOver(int index) {
        return lane.idleLimits.expiry(connections, connections.records.at(index)) <= lane.now;
    }

    private boolean isRemoved(int portId) {
        return portId != ConnectionRecord.NONE
                && lane.core.ports.require(portId).isRemoved();
    }

    private int next(int position) {
        return connections.deadlines.next(position, ANY);
    }

    /** Protects a connection, if it is live. It was live both before and after the hazard, so it cannot have been freed. */
    private boolean visit(int index) {
        long connection = connections.records.at(index);
        if (connections.deadlines.get(index) == NEVER) {
            return false;
        }
        long state = ConnectionRecord.state(connection);
        if (ConnectionRecord.lifeOf(state) != ConnectionRecord.LIVE) {
            return false;
        }
        lane.access.protect(ConnectionRecord.flow(connection, false), Lane.VISITED);
        return ConnectionRecord.state(connection) == state;
    }
}
