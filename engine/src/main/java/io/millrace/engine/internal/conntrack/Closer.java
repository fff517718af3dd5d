package io.millrace.engine.internal.conntrack;

import static io.millrace.engine.internal.conntrack.ConnectionRecord.ENDED;
import static io.millrace.engine.internal.conntrack.ConnectionRecord.LIVE;
import static io.millrace.engine.internal.conntrack.ConnectionRecord.MOVING;
import static io.millrace.engine.internal.conntrack.ConnectionRecord.NONE;
import static io.millrace.engine.internal.conntrack.ConnectionRecord.OPENING;

import io.millrace.engine.Connection;
import io.millrace.engine.EndReason;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.TcpState;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Ends connections. One CAS decides which worker does, and that one alone reports and frees. Any other that meets an ended
 * connection's flow retires it, so a worker that is suspended half way holds up nobody. Callers hold a hazard on a flow.
 */
public final class Closer {
    /** Sends a RST to both ends of a connection. */
    public interface Resetter {
        void reset(Connections table, int index, Plan request);
    }

    /** How long to let another worker finish an insert, some microseconds, before taking it to be suspended. */
    private static final int PATIENCE_SPINS = 256;

    final Announcer announcer;

    private final Tables tables;
    private final Mappings mappings;
    private final Resetter resetter;
    private final Consumer<Throwable> onError;
    private final Snapshot snapshot = new Snapshot();

    public Closer(Tables tables, Mappings mappings, Resetter resetter, Consumer<Throwable> onError) {
        this.tables = tables;
        this.mappings = mappings;
        this.resetter = resetter;
        this.onError = onError;
        announcer = new Announcer(tables.settings.listeners(), onError);
    }

    /** Whether a flow's connection is live and not idle past its timeout. If not, it is now out of the table, or moving. */
    boolean isUsable(Connections table, int slot) {
        long flow = table.flows.record(slot);
        long connection = table.connectionOf(flow);
        awaitInsert(connection);
        if (ConnectionRecord.life(connection) == LIVE) {
            if (FlowRecord.lastSeen(flow) >= table.clock.surelyAliveSince() || !table.isOver(connection)) {
                return true;
            }
            end(table, FlowRecord.connection(flow), EndReason.EXPIRED);
        }
        if (ConnectionRecord.life(connection) == ENDED) {
            table.flows.retire(slot);
        }
        return false;
    }

    /** If a connection is half inserted, waits briefly for the inserting worker, and then cancels it. That worker starts again. */
    static void awaitInsert(long connection) {
        for (int spins = 0; ConnectionRecord.life(connection) == OPENING; spins++) {
            if (spins == PATIENCE_SPINS) {
                ConnectionRecord.changeLife(connection, OPENING, ENDED);
            }
            Thread.onSpinWait();
        }
    }

    /** With no reason, nobody is told. False if another worker has ended it, or it is moving to a larger table. */
    public boolean end(Connections table, int index, @Nullable EndReason reason) {
        Plan plan = lastPlan(table, index);
        boolean detached = detach(table, index);
        if (detached) {
            tables.open.giveBack();
            finish(table, index, plan, reason);
        }
        return detached;
    }

    /** Resets an answered, open TCP connection that is about to end, unless its port will as it ends. */
    void reset(Connections table, int index) {
        long connection = table.record(index);
        TcpState state = table.tcpState(connection);
        Plan plan = lastPlan(table, index);
        boolean answered = state != null && state != TcpState.SYN_SENT;
        if (plan != null && answered && !table.isClosed(connection) && !wantsReset(table, connection)) {
            resetter.reset(table, index, plan);
        }
    }

    /** The plan that the two ends know each other by, retired or not. A detached connection no longer names it. */
    @Nullable
    Plan lastPlan(Connections table, int index) {
        return tables.plans.last(FlowRecord.planId(table.flow(table.record(index), false)));
    }

    /** The first half of an end: no packet finds the connection afterwards, but it still has its room and leases. */
    boolean detach(Connections table, int index) {
        Connections old = table.predecessor();
        if (old != null) {
            dropOriginal(old, table, index); // or it would be moved again
        }
        boolean detached = ConnectionRecord.changeLife(table.record(index), LIVE, ENDED);
        if (detached) {
            table.unlink(index);
        }
        return detached;
    }

    /** Completes the move of a connection that has been live in the larger table, if it is a copy and nobody has. */
    void dropOriginal(Connections old, Connections table, int copy) {
        table.shared.markChanged(copy); // before the original's end is
        int slot = old.find(table.keyOf(table.record(copy), false), Connections.COPY);
        int index = slot == NONE ? NONE : old.indexOf(slot);
        if (slot != NONE && ConnectionRecord.changeLife(old.record(index), MOVING, ENDED)) {
            old.unlink(index);
            old.shared.markChanged(index);
            old.retireList.add(index); // its room and leases are the copy's now
        }
    }

    /** The second half: gives back a detached connection's leases and its room on its ports, and reports any reason. */
    void finish(Connections table, int index, @Nullable Plan plan, @Nullable EndReason reason) {
        long connection = table.record(index);
        boolean closed = table.isClosed(connection);
        // What is evicted is mostly a flood, whose sources are forged, so it gets no RST.
        if (plan != null && reason != null && reason != EndReason.EVICTED && !closed && wantsReset(table, connection)) {
            resetter.reset(table, index, plan);
        }
        BiConsumer<Connection, EndReason> listener = tables.settings.onConnectionEnd();
        boolean heard = listener != null || announcer.hasListeners();
        Connection ended = heard && reason != null ? snapshot.of(table, index) : null;
        for (int i = 0; i < Mappings.MAX_LEASES; i++) {
            int lease = ConnectionRecord.lease(connection, i);
            if (lease != NONE && !closed) {
                mappings.rest(lease);
            }
            mappings.release(lease);
        }
        leavePort(ConnectionRecord.port(connection));
        leavePort(ConnectionRecord.peerPort(connection));
        table.shared.markChanged(index);
        table.retireList.add(index);
        if (ended != null && reason != null) {
            report(listener, ended, reason, table.clock.now);
        }
    }

    private void report(
            @Nullable BiConsumer<Connection, EndReason> listener, Connection ended, EndReason reason, long nowNanos) {
        announcer.ended(ended, reason, nowNanos);
        if (listener != null) {
            try {
                listener.accept(ended, reason);
            } catch (Throwable e) {
                onError.accept(e);
            }
        }
    }

    private void leavePort(int portId) {
        if (portId != NONE) {
            tables.ports.require(portId).connections.giveBack();
        }
    }

    private boolean wantsReset(Connections table, long connection) {
        return (resets(ConnectionRecord.port(connection)) || resets(ConnectionRecord.peerPort(connection)))
                && table.protocol(connection) == Wire.TCP;
    }

    private boolean resets(int portId) {
        return portId != NONE && tables.ports.require(portId).policy().resetOnEnd();
    }
}
