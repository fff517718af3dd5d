package io.millrace.engine.internal.worker;

import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.tcp.TcpState;

/**
 * Keeps track of which connections are unconfirmed, and so may be evicted.
 *
 * <p>A connection is confirmed once its opener has sent again after a reply; TCP with a handshake, once that is complete. A
 * direction's first packet takes the slow path anyway. The first reply marks the request's flow as answered, which sends the
 * opener's next packet there too. So the fast path does nothing for any of this.
 */
final class Confirmation {
    private final Lane lane;

    Confirmation(Lane lane) {
        this.lane = lane;
    }

    /** Makes a connection that is not yet live unconfirmed, unless it has a history that ended in a close. */
    void begin(int index, long connection, boolean confirmed) {
        long lastSeen = lane.connections.lastSeen(connection);
        if (lane.connections.isClosed(connection)) {
            lane.connections.expendables.addClosed(index, lastSeen);
        } else if (!confirmed) {
            PortState port = portOf(connection);
            lane.core.ports.noteUnconfirmed(port, port.unconfirmed.incrementAndGet());
            lane.connections.expendables.addUnconfirmed(index, lastSeen);
        }
    }

    /** After the tracker has accepted a packet that took the slow path, or that changed the TCP state. */
    void note(long flow) {
        int index = FlowRecord.connection(flow);
        long connection = lane.connections.of(flow);
        TcpState state = lane.connections.tcpState(connection);
        if (state == TcpState.SYN_SENT || state == TcpState.SYN_RECEIVED) {
            return;
        }
        if (state == TcpState.CLOSED || state == TcpState.RESET) {
            uncount(connection, lane.connections.expendables.addClosed(index, lane.now));
        } else if (FlowRecord.isReply(flow)) {
            if (lane.connections.expendables.isUnconfirmed(index)) {
                FlowRecord.setAnswered(lane.connections.flow(connection, false), true);
            }
        } else if (FlowRecord.isAnswered(flow) || (state != null && lane.connections.hasSeenBothSides(connection))) {
            uncount(connection, lane.connections.expendables.removeUnconfirmed(index));
        }
        if (FlowRecord.isAnswered(flow)) {
            FlowRecord.setAnswered(flow, false);
        }
    }

    /** For a connection that leaves the table. Returns whether it was unconfirmed. */
    boolean end(int index, long connection) {
        boolean wasUnconfirmed = lane.connections.expendables.remove(index);
        uncount(connection, wasUnconfirmed);
        return wasUnconfirmed;
    }

    private void uncount(long connection, boolean wasUnconfirmed) {
        if (wasUnconfirmed) {
            portOf(connection).unconfirmed.decrementAndGet();
        }
    }

    private PortState portOf(long connection) {
        return lane.core.ports.require(ConnectionRecord.port(connection));
    }
}
