package io.millrace.cli.control;

import io.millrace.cli.report.ConnectionRow;
import io.millrace.engine.Connection;
import io.millrace.engine.Connection.Side;
import io.millrace.engine.ConnectionListener;
import io.millrace.engine.EndReason;
import io.millrace.engine.internal.export.ConnectionCopy;
import io.millrace.engine.internal.export.ConnectionQueue;
import java.util.ArrayList;
import java.util.List;

/** Queues the connections that workers end, and gives them to the thread that logs them as rows. */
final class EndQueue implements ConnectionListener {
    record End(ConnectionRow row, EndReason reason) {}

    private final ConnectionQueue<EndReason> queue;
    private volatile boolean open = true;

    /** {@code bytes} is a power of two. */
    EndQueue(int bytes) {
        queue = new ConnectionQueue<>(EndReason.class, bytes);
    }

    @Override
    public void ended(Connection connection, EndReason reason, long nowNanos) {
        if (open) {
            queue.offer(reason, nowNanos, connection);
        }
    }

    /** While it is not open, it ignores ends. Those that are queued can still be taken. */
    void setOpen(boolean accepting) {
        open = accepting;
    }

    boolean isOpen() {
        return open;
    }

    /** How many ends did not fit, ever. */
    long lost() {
        return queue.lost();
    }

    boolean isEmpty() {
        return !queue.hasEventsBefore(queue.mark());
    }

    /** Takes up to {@code limit} ends, oldest first. It may return none though the queue is not empty. */
    List<End> take(int limit, long epochOffset) {
        List<End> ends = new ArrayList<>();
        queue.take(limit, (reason, time, connection) -> ends.add(new End(rowOf(connection, epochOffset), reason)));
        return ends;
    }

    private static ConnectionRow rowOf(ConnectionCopy connection, long epochOffset) {
        return new ConnectionRow(
                connection.portName(),
                connection.isOutbound(),
                connection.protocol(),
                connection.endpoint(Side.CLIENT),
                connection.endpoint(Side.SERVER),
                connection.endpoint(Side.TRANSLATED_CLIENT),
                connection.endpoint(Side.TRANSLATED_SERVER),
                connection.packets(true),
                connection.packets(false),
                connection.frameBytes(true),
                connection.frameBytes(false),
                connection.ipBytes(true),
                connection.ipBytes(false),
                connection.tcpFlags(true),
                connection.tcpFlags(false),
                connection.userData(),
                connection.createdNanos() + epochOffset,
                connection.lastSeenNanos() + epochOffset,
                ConnectionRow.stateOf(connection.tcpState(), connection.packets(false)),
                connection.lastDrop(),
                connection.lastDrop() == null ? 0 : connection.lastDropNanos() + epochOffset);
    }
}
