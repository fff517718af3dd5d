package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.state.ConnectionRecord.ENDED;
import static io.millrace.engine.internal.state.ConnectionRecord.LIVE;
import static io.millrace.engine.internal.state.ConnectionRecord.MOVING;
import static io.millrace.engine.internal.state.ConnectionRecord.OPENING;

import io.millrace.engine.Connection;
import io.millrace.engine.EndReason;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.internal.Side;
import java.util.function.BiConsumer;

/**
 * Ends connections. One CAS decides which worker does, and that one alone reports and frees. Any other that meets an
 * ended connection's flow retires it, so a worker paused half way holds up nobody. Callers hold a hazard on a flow.
 */
final class Closer {
    /** How long to let another worker finish opening a connection, some microseconds, before taking it to be paused. */
    private static final int PATIENCE_SPINS = 256;

    private final Lane lane;
    private final Responder responder;
    private final Snapshot snapshot;
    private final TupleStack stack = new TupleStack();
    private final Scratch scratch = new Scratch(Math.max(Keys.MAX_WORDS * Long.BYTES, FlowRecord.MAX_OPERAND_BYTES));

    /** The plan that the connection last detached had, which its flows no longer say. */
    private int detachedPlanId;

    private boolean detachedWasConfirmed;

    Closer(Lane lane, Responder responder) {
        this.lane = lane;
        this.responder = responder;
        snapshot = new Snapshot(lane.core.ports);
    }

    /** Whether a flow's connection is live and not idle past its timeout. If not, it is out of the way, or moving. */
    boolean isUsable(int slot) {
        long flow = lane.flows.record(slot);
        long connection = lane.connections.of(flow);
        if (ConnectionRecord.life(connection) == OPENING) {
            outwait(connection);
        }
        if (ConnectionRecord.life(connection) == LIVE) {
            if (FlowRecord.lastSeen(flow) >= lane.surelyAliveSince()
                    || lane.now < lane.idleLimits.expiry(lane.connections, connection)) {
                return true;
            }
            end(FlowRecord.connection(flow), EndReason.EXPIRED);
        }
        if (ConnectionRecord.life(connection) == ENDED) {
            lane.flows.retire(slot);
        }
        return false;
    }

    /** False if another worker has ended it, or it is moving. */
    boolean end(int index, EndReason reason) {
        if (!detach(index)) {
            return false;
        }
        lane.connections.open.giveBack();
        finish(index, reason);
        return true;
    }

    /** Ends a connection without a word. False as for {@link #end}. */
    boolean forget(int index) {
        if (!detach(index)) {
            return false;
        }
        lane.connections.open.giveBack();
        discard(index);
        return true;
    }

    /** Takes a connection that never became live out of the table. */
    void cancel(int index) {
        ConnectionRecord.changeLife(lane.connections.records.at(index), OPENING, ENDED);
        unlink(index);
    }

    /** The first half of an end: no packet finds the connection afterwards, but it still has its room and leases. */
    boolean detach(int index) {
        long connection = lane.connections.records.at(index);
        Connections old = lane.connections.predecessor;
        if (old != null) {
            dropOriginal(old, index); // or it would be moved again
        }
        if (!ConnectionRecord.changeLife(connection, LIVE, ENDED)) {
            return false;
        }
        detachedPlanId = FlowRecord.planId(lane.connections.flow(connection, false));
        detachedWasConfirmed = !unlink(index);
        return true;
    }

    /** Of the connection last detached. */
    boolean wasConfirmed() {
        return detachedWasConfirmed;
    }

    /** Completes the move of a connection that has been live in the table in hand, if it is a copy and nobody has. */
    void dropOriginal(Connections old, int copy) {
        Connections next = lane.connections;
        long connection = next.records.at(copy);
        int words = FlowRecord.copyKey(next.flows, ConnectionRecord.flow(connection, false), scratch.address);
        next.markChanged(copy); // before the original's end is
        lane.use(old);
        int slot = lane.access.find(scratch.address, words, Lane.COPY);
        int index = slot == Table.NONE ? Table.NONE : FlowRecord.connection(old.flows.record(slot));
        if (slot != Table.NONE && ConnectionRecord.changeLife(old.records.at(index), MOVING, ENDED)) {
            unlink(index);
            old.markChanged(index);
            lane.graveyard.add(index); // its room and leases are the copy's now
        }
        lane.use(next);
    }

    /** Reports the end of the connection last detached, and frees it. */
    void finish(int index, EndReason reason) {
        long connection = lane.connections.records.at(index);
        BiConsumer<Connection, EndReason> listener = lane.core.settings.onConnectionEnd();
        // What is evicted is mostly a flood, whose sources are forged, so nobody is told.
        if (reason != EndReason.EVICTED && wantsReset(connection)) {
            reset(connection);
        }
        Connection ended = listener == null ? null : snapshot.of(lane.connections, index);
        discard(index);
        if (listener != null && ended != null) {
            try {
                listener.accept(ended, reason);
            } catch (Throwable e) {
                lane.report(e);
            }
        }
    }

    /** Frees a detached connection without a word. */
    void discard(int index) {
        long connection = lane.connections.records.at(index);
        boolean closed = lane.connections.isClosed(connection);
        for (int i = 0; i < ConnectionRecord.MAX_LEASES; i++) {
            int lease = ConnectionRecord.lease(connection, i);
            if (lease != ConnectionRecord.NONE && !closed) {
                lane.mappings.rest(lease);
            }
            lane.mappings.release(lease);
        }
        leavePort(ConnectionRecord.port(connection));
        leavePort(ConnectionRecord.peerPort(connection));
        lane.connections.markChanged(index);
        lane.graveyard.add(index);
    }

    void leavePort(int portId) {
        if (portId != ConnectionRecord.NONE) {
            lane.core.ports.require(portId).connections.giveBack();
        }
    }

    /** Returns whether it was unconfirmed. */
    private boolean unlink(int index) {
        long connection = lane.connections.records.at(index);
        unlinkFlow(ConnectionRecord.flow(connection, false));
        unlinkFlow(ConnectionRecord.flow(connection, true));
        lane.connections.deadlines.clear(index);
        return lane.confirmation.end(index, connection);
    }

    private void unlinkFlow(int slot) {
        if (slot != ConnectionRecord.NONE) {
            FlowRecord.clearPlanId(lane.flows.record(slot)); // for a burst that has found it already
            lane.flows.retire(slot);
        }
    }

    /** The opener finds its connection ended, cleans up, and starts again. */
    static void outwait(long connection) {
        for (int spins = 0; spins < PATIENCE_SPINS && ConnectionRecord.life(connection) == OPENING; spins++) {
            Thread.onSpinWait();
        }
        ConnectionRecord.changeLife(connection, OPENING, ENDED);
    }

    private boolean wantsReset(long connection) {
        return (resets(ConnectionRecord.port(connection)) || resets(ConnectionRecord.peerPort(connection)))
                && lane.connections.proto(connection) == Wire.TCP
                && !lane.connections.isClosed(connection);
    }

    private boolean resets(int portId) {
        return portId != ConnectionRecord.NONE
                && lane.core.ports.require(portId).policy().resetOnEnd();
    }

    /** The plan may be retired, but it is the one that the two ends know each other by. */
    private void reset(long connection) {
        Plan request = lane.core.plans.last(detachedPlanId);
        if (request != null) {
            sendReset(connection, request);
            sendReset(connection, request.twin);
        }
    }

    /** A RST as this direction's sender would send it, at the exact number that RFC 5961, 3.2 demands. */
    private void sendReset(long connection, Plan plan) {
        int slot = ConnectionRecord.flow(connection, plan.reply);
        long sender = FlowRecord.tcpSide(lane.flows.record(slot));
        long receiver = FlowRecord.tcpSide(lane.connections.flow(connection, !plan.reply));
        FlowRecord.copyKey(lane.flows, slot, scratch.address);
        stack.readKey(scratch.address);
        boolean inOthersTunnel = stack.depth - 1 != plan.tunnelsUnwrapped();
        if (inOthersTunnel
                || lane.core.ports.require(plan.egress & ~Plan.TURNED).isRemoved()) {
            return;
        }
        Tuple segment = stack.innermost();
        segment.hasEthernet = stack.depth > 1
                || lane.core.ports.require(plan.twin.egress & ~Plan.TURNED).link() == Link.ETHERNET;
        segment.srcMac = ConnectionRecord.senderMac(connection, plan.reply);
        segment.dstMac = ConnectionRecord.senderMac(connection, !plan.reply);
        int seq = Side.hasSent(sender) ? Side.nextSeq(sender) : Side.hasAcked(receiver) ? Side.highestAck(receiver) : 0;
        Packet reset = Side.hasSent(receiver)
                ? responder.writer.tcp(segment, seq, Side.nextSeq(receiver), Wire.RST | Wire.ACK)
                : responder.writer.tcp(segment, seq, 0, Wire.RST);
        long operands = FlowRecord.operands(lane.flows, slot, plan.operandBytes, scratch.address);
        responder.send(reset, plan, plan.firstUnwrappedPart(), operands);
    }
}
