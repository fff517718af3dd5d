package io.millrace.engine.internal.conntrack;

import io.millrace.engine.internal.port.PortState;
import io.millrace.tcp.TcpState;

/**
 * Keeps track of which connections are unconfirmed, and so may be evicted.
 *
 * <p>A connection is confirmed once its opener has sent again after a reply; TCP with a handshake, once that is complete. A
 * direction's first packet gets the whole tracker or the slow path anyway. The first reply marks the request's flow as answered,
 * which sends the opener's next packet to the slow path. So an ordinary packet does nothing for any of this.
 */
public final class Confirmation {
    private Confirmation() {}

    /** For a connection that is not yet live. One that has a history may be confirmed already, or closed. */
    static void begin(Connections table, int index, boolean confirmed) {
        long connection = table.record(index);
        if (table.isClosed(connection)) {
            table.evictable.addClosed(index, table.lastSeen(connection));
        } else if (!confirmed) {
            PortState port = portOf(table, index);
            table.tables.ports.noteUnconfirmed(port, port.unconfirmed.incrementAndGet());
            table.evictable.addUnconfirmed(index, table.lastSeen(connection));
        }
    }

    /** After the tracker has accepted a direction's first packet, one that took the slow path, or one that changed the TCP state. */
    public static void note(Connections table, long flow) {
        int index = FlowRecord.connection(flow);
        long connection = table.record(index);
        TcpState state = table.tcpState(connection);
        if (state == TcpState.SYN_SENT || state == TcpState.SYN_RECEIVED) {
            return;
        }
        if (state == TcpState.CLOSED || state == TcpState.RESET) {
            uncount(table, index, table.evictable.addClosed(index, table.clock.now));
        } else if (FlowRecord.isReply(flow)) {
            if (table.evictable.isUnconfirmed(index)) {
                FlowRecord.setAnswered(table.flow(connection, false), true);
            }
        } else if (FlowRecord.isAnswered(flow) || (state != null && table.hasSeenBothSides(connection))) {
            confirm(table, index);
        }
        if (FlowRecord.isAnswered(flow)) {
            FlowRecord.setAnswered(flow, false);
        }
    }

    /** For a connection that leaves the table. */
    static void end(Connections table, int index) {
        uncount(table, index, table.evictable.remove(index));
    }

    /** For a connection whose history has been written again, while no packet reaches it. */
    public static void restart(Connections table, int index, boolean confirmed) {
        end(table, index);
        begin(table, index, confirmed);
    }

    /** Whoever keeps a copy must hear of it, or the copy would give way to a flood. */
    private static void confirm(Connections table, int index) {
        if (table.evictable.removeUnconfirmed(index)) {
            uncount(table, index, true);
            table.shared.markChanged(index);
        }
    }

    private static void uncount(Connections table, int index, boolean wasUnconfirmed) {
        if (wasUnconfirmed) {
            portOf(table, index).unconfirmed.decrementAndGet();
        }
    }

    private static PortState portOf(Connections table, int index) {
        return table.tables.ports.require(ConnectionRecord.port(table.record(index)));
    }
}
