package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.state.TimeTree.NEVER;
import static io.millrace.engine.internal.state.TimeTree.NONE;

import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.Walk;

/** Reaches connections by their index, not by a packet. */
final class Visitor {
    private final Lane lane;

    Visitor(Lane lane) {
        this.lane = lane;
    }

    /**
     * The next index for a walk to visit, with its table in hand; or none, and the walk is done. Connections move only to a later
     * table, so a walk that takes the tables in order misses none.
     */
    int step(Walk walk) {
        while (!walk.done) {
            Connections table = walk.table;
            if (table == null || !lane.reaches(table)) {
                walk.table = table = lane.oldestTable();
                walk.position = 0;
            }
            lane.use(table);
            int index = table.nextInUse(walk.position);
            walk.position = index + 1;
            if (index != NONE) {
                return index;
            }
            walk.table = table.successor;
            walk.done = walk.table == null;
        }
        return NONE;
    }

    /** Protects a connection, if it is live. It was live both before and after the hazard, so it cannot have been freed. */
    boolean visit(int index) {
        long connection = lane.connections.records.at(index);
        if (lane.connections.deadlines.get(index) == NEVER) {
            return false;
        }
        long state = ConnectionRecord.state(connection);
        if (!ConnectionRecord.isAliveIn(state)) {
            return false;
        }
        lane.access.protect(ConnectionRecord.flow(connection, false), Lane.VISITED);
        return ConnectionRecord.isStill(connection, state);
    }

    /** As {@link #visit}, with the handle's table in hand. */
    boolean visitHandle(long handle) {
        int index = ConnectionRecord.indexOf(handle);
        for (Connections table = lane.oldestTable(); table != null; table = table.successor) {
            lane.use(table);
            if (index >= 0 && index < table.records.capacity && visit(index) && handle(index) == handle) {
                return true;
            }
        }
        return false;
    }

    long handle(int index) {
        return ConnectionRecord.handle(lane.connections.records.at(index), index);
    }

    boolean isOver(int index) {
        return lane.idleLimits.expiry(lane.connections, lane.connections.records.at(index)) <= lane.now;
    }
}
