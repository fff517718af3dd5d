package io.millrace.engine.internal.conntrack;

import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionListener;
import io.millrace.engine.EndReason;
import java.util.List;
import java.util.function.Consumer;

/** Tells the {@link ConnectionListener}s what one worker does. A listener that throws does not deprive the next. */
final class Announcer {
    private final ConnectionListener[] listeners;
    private final Consumer<Throwable> onError;
    private final Snapshot snapshot = new Snapshot();
    private final Snapshot earlier = new Snapshot();

    Announcer(List<ConnectionListener> listeners, Consumer<Throwable> onError) {
        this.listeners = listeners.toArray(new ConnectionListener[0]);
        this.onError = onError;
    }

    boolean hasListeners() {
        return listeners.length > 0;
    }

    void opened(Connections table, int index) {
        snapshot.of(table, index);
        for (ConnectionListener listener : listeners) {
            try {
                listener.opened(snapshot, table.clock.now);
            } catch (Throwable e) {
                onError.accept(e);
            }
        }
    }

    void moved(Connections table, int from, int to) {
        earlier.of(table, from);
        snapshot.of(table, to);
        for (ConnectionListener listener : listeners) {
            try {
                listener.moved(earlier, snapshot, table.clock.now);
            } catch (Throwable e) {
                onError.accept(e);
            }
        }
    }

    void ended(Connection connection, EndReason reason, long nowNanos) {
        for (ConnectionListener listener : listeners) {
            try {
                listener.ended(connection, reason, nowNanos);
            } catch (Throwable e) {
                onError.accept(e);
            }
        }
    }
}
