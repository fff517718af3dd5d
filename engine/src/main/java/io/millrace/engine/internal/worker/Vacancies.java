package io.millrace.engine.internal.worker;

import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.internal.port.Regime;
import io.millrace.engine.internal.state.ConnectionRecord;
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
                        && !hasExpired(NONE, NONE)
                        && !evictor.couldMakeRoom(Objects.requireNonNull(lane.judge.first()).port, false)
                ? DropReason.TABLE_FULL
                : null;
    }

    private boolean lacksRoom(@Nullable Regime regime, int replaced) {
        if (regime == null) {
            return false;
        }
        int id = regime.port.id();
        long room = (long) regime.policy.maxConnections()
                - regime.port.connections()
                + (replaced != NONE && isOf(replaced, id) ? 1 : 0);
        return room < 0 || (room == 0 && !hasExpired(id, replaced) && !evictor.couldMakeRoom(regime.port, true));
    }

    /** Whether a connection that is over, of this port or of any, would make room. */
    private boolean hasExpired(int portId, int except) {
        TimeTree candidates = lane.connections.deadlines;
        long until = Math.min(lane.now, TimeTree.ANY);
        var visitor = new Visitor(lane);
        int index = candidates.next(0, until);
        for (int seen = 0; index != TimeTree.NONE && seen < Sweeper.ROOM_BUDGET; seen++) {
            if (index != except
                    && visitor.visit(index)
                    && (portId == NONE || isOf(index, portId))
                    && visitor.isOver(index)) {
                return true;
            }
            index = candidates.next(index + 1, until);
        }
        return false;
    }

    private boolean isOf(int index, int portId) {
        long connection = lane.connections.records.at(index);
        return portId == ConnectionRecord.port(connection) || portId == ConnectionRecord.peerPort(connection);
    }
}
