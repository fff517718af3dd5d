package io.millrace.ipfix.internal;

import io.millrace.engine.Connection;
import io.millrace.engine.Connection.Side;
import io.millrace.engine.ConnectionListener;
import io.millrace.engine.EndReason;
import io.millrace.engine.PortBlock;
import io.millrace.engine.internal.export.BlockQueue;
import io.millrace.engine.internal.export.ConnectionQueue;
import io.millrace.tcp.TcpState;

/** The workers' part of the export: it queues the events that need a record, with no allocation and no waiting. */
public final class Inbox implements ConnectionListener {
    final ConnectionQueue<Event> connections;
    final BlockQueue blocks = new BlockQueue();

    private volatile boolean open = true;

    public Inbox(int queueBytes) {
        connections = new ConnectionQueue<>(Event.class, queueBytes);
    }

    /** While it is not open, it ignores events. Those that are queued can still be taken. */
    public void setOpen(boolean accepting) {
        blocks.setOpen(accepting);
        open = accepting;
    }

    public long lost() {
        return connections.lost() + blocks.lost();
    }

    @Override
    public void opened(Connection connection, long nowNanos) {
        if (open && isTranslated(connection)) {
            connections.offer(Event.OPENED, nowNanos, connection);
        }
    }

    @Override
    public void moved(Connection before, Connection after, long nowNanos) {
        if (open && !leavesAlike(before, after)) {
            connections.offer(Event.MOVED, nowNanos, before);
            opened(after, nowNanos);
        }
    }

    @Override
    public void ended(Connection connection, EndReason reason, long nowNanos) {
        if (open) {
            connections.offer(eventOf(reason, connection), nowNanos, connection);
        }
    }

    @Override
    public void blockChanged(PortBlock block) {
        blocks.offer(block);
    }

    private static Event eventOf(EndReason reason, Connection connection) {
        TcpState state = connection.tcpState();
        if (state == TcpState.CLOSED || state == TcpState.RESET) {
            return Event.END_DETECTED;
        }
        return reason == EndReason.EXPIRED
                ? Event.IDLE_TIMEOUT
                : reason == EndReason.EVICTED ? Event.LACK_OF_RESOURCES : Event.FORCED_END;
    }

    private static boolean isTranslated(Connection connection) {
        return !isSame(connection, Side.CLIENT, connection, Side.TRANSLATED_CLIENT)
                || !isSame(connection, Side.SERVER, connection, Side.TRANSLATED_SERVER);
    }

    private static boolean leavesAlike(Connection before, Connection after) {
        return isSame(before, Side.TRANSLATED_CLIENT, after, Side.TRANSLATED_CLIENT)
                && isSame(before, Side.TRANSLATED_SERVER, after, Side.TRANSLATED_SERVER);
    }

    private static boolean isSame(Connection one, Side side, Connection other, Side otherSide) {
        return one.portNumber(side) == other.portNumber(otherSide)
                && one.addressLow(side) == other.addressLow(otherSide)
                && one.addressHigh(side) == other.addressHigh(otherSide)
                && one.ipVersion(side) == other.ipVersion(otherSide);
    }
}
