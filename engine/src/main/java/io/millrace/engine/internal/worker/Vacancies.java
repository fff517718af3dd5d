package io.millrace.engine.internal.worker;

import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.internal.port.Regime;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Expendables;
import io.millrace.engine.internal.state.TimeTree;
import io.millrace.parser.DropReason;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds whether {@link Opener} would get room for the judge's last ruling, without making any. */
final class Vacancies {
    private final Lane lane;

    private final Evictor evictor;

    Vacancies(Lane lane, Evictor evictor) {
        this.evictor = evictor;
        this.lane = lane;
    }

    /** Null if it would. {@code replaced} is a connection that would have ended by then, or {@code NONE}. */
    @Nullable
    DropReason shortage(int replaced) {
        if (lacksRoom(lane.judge.first(), replaced) || lacksRoom(lane.judge.peer(), replaced)) {
            return DropReason.PORT_LIMIT;
        }
        boolean full = replaced == NONE && lane.connections.open.used() >= lane.connections.limit;
        return full
                        && spare(NONE, NONE, 1) == 0
                        && !evictor.couldMakeRoomInTable(Objects.requireNonNull(lane.judge.first()).port)
                ? DropReason.TABLE_FULL
                : null;
    }

    /** Whether some connection would have to give way. */
    boolean isAtALimit() {
        return lane.connections.open.used() >= lane.connections.limit
                || isFull(lane.judge.first())
                || isFull(lane.judge.peer());
    }

    private static boolean isFull(@Nullable Regime regime) {
        return regime != null && regime.port.connections() >= regime.policy.maxConnections();
    }

    private boolean lacksRoom(@Nullable Regime regime, int replaced) {
        if (regime == null) {
            return false;
        }
        int id = regime.port.id();
        long room = (long) regime.policy.maxConnections()
                - regime.port.connections()
                + (replaced != NONE && isOf(replaced, id) ? 1 : 0);
        return room <= 0 && spare(id, replaced, 1 - room) < 1 - room;
    }

    /** Counts, up to {@code enough}, the connections that are over; and of one port, those that would give way too. */
    private int spare(int portId, int except, long enough) {
        Expendables expendables = lane.connections.expendables;
        TimeTree deadlines = lane.connections.deadlines;
        long now = Math.min(lane.now, TimeTree.ANY);
        var visitor = new Visitor(lane);
        int found = 0;
        int index = deadlines.next(0, now);
        for (int seen = 0; index != NONE && found < enough && seen < Sweeper.ROOM_BUDGET; seen++) {
            found += index != except
                            && visitor.visit(index)
                            && (portId == NONE || isOf(index, portId))
                            && visitor.isOver(index)
                    ? 1
                    : 0;
            index = deadlines.next(index + 1, now);
        }
        index = portId == NONE ? NONE : expendables.next(0, Expendables.ANY);
        for (int seen = 0; index != NONE && found < enough && seen < Evictor.SEARCH_BUDGET; seen++) {
            found += index != except && visitor.visit(index) && isOf(index, portId) && !visitor.isOver(index) ? 1 : 0;
            index = expendables.next(index + 1, Expendables.ANY);
        }
        return found;
    }

    private boolean isOf(int index, int portId) {
        long connection = lane.connections.records.at(index);
        return portId == ConnectionRecord.port(connection) || portId == ConnectionRecord.peerPort(connection);
    }
}
