package io.millrace.engine.internal.persist;

import static io.millrace.engine.internal.persist.SavedConnection.REPLY;
import static io.millrace.engine.internal.persist.SavedConnection.REQUEST;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.WorkerSlot;
import io.millrace.engine.internal.conntrack.Closer;
import io.millrace.engine.internal.conntrack.Committer;
import io.millrace.engine.internal.conntrack.Confirmation;
import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Conntrack;
import io.millrace.engine.internal.conntrack.Counts;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.conntrack.Extras;
import io.millrace.engine.internal.conntrack.FlowKey;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.conntrack.History;
import io.millrace.engine.internal.conntrack.IdleLimits;
import io.millrace.engine.internal.conntrack.Mover;
import io.millrace.engine.internal.conntrack.Outcome;
import io.millrace.engine.internal.conntrack.Tables;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.persist.StateAccess.Restored;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.slowpath.Evaluator;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.TcpState;
import io.millrace.tcp.internal.Tracker;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Has a saved connection evaluated as its first packet would be now, and committed with its history. */
final class Restorer {
    /** A controller's layer cannot be saved. This stands in for it, and does for one that only let the packet pass. */
    private static final Layer PASS = decision -> {};

    private final Tables tables;
    private final Ports ports;
    private final Conntrack conntrack;
    private final Evaluator evaluator;
    private final Committer committer;
    private final Mover mover;
    private final Closer closer;
    private final Mappings mappings;
    private final Outcome outcome;

    Restorer(Tables tables, Ports ports, WorkerSlot slot) {
        this.tables = tables;
        this.ports = ports;
        conntrack = slot.conntrack;
        evaluator = slot.evaluator;
        committer = slot.committer;
        mover = slot.mover;
        closer = slot.closer;
        mappings = slot.mappings;
        outcome = slot.upcall.outcome;
    }

    /**
     * A connection that is restored is left protected, in the outcome's table. It replaces any that has its addresses and was
     * last seen before {@code replacesBefore}.
     */
    Restored restore(SavedConnection saved, long replacesBefore) {
        long blocksMissed = mappings.blocksMissed();
        PortState ingress = ports.find(saved.ingress);
        Refusal refusal =
                !saved.isWellFormed() ? Refusal.MALFORMED : isOver(saved) && ingress != null ? Refusal.EXPIRED : null;
        if (refusal != null || ingress == null) {
            return Restored.refused(refusal != null ? refusal : Refusal.NO_PORT);
        }
        do {
            outcome.begin(conntrack.newest(), Connections.NONE);
            try {
                refusal = open(saved, ingressOf(saved, ingress), replacesBefore);
            } finally {
                outcome.evaluation.reservations.release();
            }
        } while (refusal != null && outcome.table != conntrack.newest()); // a resize has begun
        return refusal != null
                ? Restored.refused(refusal)
                : new Restored(
                        outcome.table.handle(outcome.table.indexOf(outcome.slot)),
                        null,
                        isUnchanged(saved),
                        mappings.blocksMissed() != blocksMissed);
    }

    /**
     * Gives a protected connection, which no packet reaches meanwhile, the history of a later record of itself. False if the
     * layers must see that record.
     */
    boolean update(Connections table, int index, SavedConnection saved) {
        Plan plan = table.currentPlan(index);
        if (plan == null
                || !saved.isWellFormed()
                || saved.request.innermost().proto != table.protocol(table.record(index))
                || saved.userData != table.extras.get(index, Extras.USER_DATA)) {
            return false;
        }
        var history = new SavedHistory(saved, conntrack.clock.now);
        history.writeTo(table, index);
        if (plan.has(Shape.ONE_WAY)) {
            Tracker.allowOneWay(ConnectionRecord.tcp(table.record(index)));
        }
        Confirmation.restart(table, index, history.isConfirmed());
        table.reschedule(index);
        return true;
    }

    boolean has(Connections table, SavedConnection saved) {
        PortState ingress = ports.find(saved.ingress);
        FlowKey key = outcome.evaluation.key;
        return ingress != null
                && mover.find(table, key.set(saved.request, ingressOf(saved, ingress)), Connections.FLOW)
                        != Connections.NONE;
    }

    private int ingressOf(SavedConnection saved, PortState ingress) {
        return ingress.id() | (saved.hairpinned && ingress.id() != ports.uplinkId ? Plan.HAIRPIN : 0);
    }

    private @Nullable Refusal open(SavedConnection saved, int ingress, long replacesBefore) {
        Evaluation evaluation = outcome.evaluation;
        evaluation.request.copyFrom(saved.request.groups, saved.request.depth);
        List<Endpoint> leases = new ArrayList<>(saved.leases);
        for (int i = 0; i < saved.leases; i++) {
            leases.add(new Endpoint(saved.leaseAddresses[i], saved.leasePorts[i]));
        }
        PortState port = ports.find(saved.port);
        evaluator.restore(
                ingress,
                saved.installed ? PASS : null,
                saved.leaving,
                saved.userData,
                port == null ? Connections.NONE : port.id(),
                leases,
                evaluation);
        if (evaluation.result == Descriptor.dropped(DropReason.REPLY_CLASH)) {
            return Refusal.NAT_PORT_TAKEN;
        }
        if (evaluation.result == Descriptor.dropped(DropReason.NAT_PORTS_EXHAUSTED)
                || evaluation.result == Descriptor.dropped(DropReason.TOO_MANY_PROGRAMS)) {
            return Refusal.NO_ROOM;
        }
        if (evaluation.result != Evaluation.PASSES || (saved.installed && !isUnchanged(saved))) {
            return Refusal.DENIED;
        }
        if (replacesBefore != Long.MIN_VALUE && isUnchanged(saved)) {
            endHolder(evaluation.key, replacesBefore);
            endHolder(evaluation.replyKey, replacesBefore);
        }
        if (!committer.open(outcome, new SavedHistory(saved, conntrack.clock.now))) {
            return Refusal.EXISTS;
        }
        return outcome.result == 0 ? null : Refusal.NO_ROOM;
    }

    private void endHolder(FlowKey key, long seenBefore) {
        Connections table = outcome.table;
        int slot = mover.find(table, key, Connections.FLOW);
        if (slot != Connections.NONE && table.lastSeen(table.record(table.indexOf(slot))) < seenBefore) {
            closer.end(table, table.indexOf(slot), null);
        }
    }

    /** Whether the connection last evaluated leaves as it did when it was saved. */
    private boolean isUnchanged(SavedConnection saved) {
        Evaluation evaluation = outcome.evaluation;
        Tuple now = (evaluation.expectsReplies ? evaluation.leaving : evaluation.request).innermost();
        return now.hasSourceOf(saved.leaving)
                && now.hasDestinationOf(saved.leaving)
                && (now.isTunnel() || now.srcPort == saved.leaving.srcPort);
    }

    private boolean isOver(SavedConnection saved) {
        boolean twoWay = saved.tcp.initiator.hasSent && saved.tcp.responder.hasSent;
        long timeout = conntrack.clock.limits.of(saved.request.innermost().proto, tcpState(saved), twoWay);
        return IdleLimits.after(Math.max(saved.lastSeen(), tables.busyUntil), timeout) <= conntrack.clock.now;
    }

    private static @Nullable TcpState tcpState(SavedConnection saved) {
        return saved.request.innermost().proto == Wire.TCP ? saved.tcp.state() : null;
    }

    private record SavedHistory(SavedConnection saved, long now) implements History {
        /** A time in the future would keep the connection for as long as the other clock was ahead. */
        @Override
        public void writeTo(Connections table, int index) {
            long connection = table.record(index);
            ConnectionRecord.setCreated(connection, Math.min(saved.created, now));
            for (int direction = REQUEST; direction <= REPLY; direction++) {
                long flow = table.flow(connection, direction == REPLY);
                Counts.set(table, flow, saved.packets[direction], saved.bytes[direction], saved.ipBytes[direction]);
                ConnectionRecord.addTcpFlags(connection, direction == REPLY, saved.tcpFlags[direction]);
                FlowRecord.setLastSeen(flow, Math.min(saved.lastSeen[direction], now));
            }
            FlowRecord.setAnswered(table.flow(connection, false), saved.packets[REPLY] > 0 && !isConfirmed());
            if (tcpState(saved) != null) {
                saved.tcp.writeTo(
                        ConnectionRecord.tcp(connection),
                        FlowRecord.tcpSide(table.flow(connection, false)),
                        FlowRecord.tcpSide(table.flow(connection, true)));
            }
        }

        /** The order of its packets is not saved, so their numbers decide. */
        @Override
        public boolean isConfirmed() {
            TcpState state = tcpState(saved);
            // The responder of a one-way connection is known to have sent, though none of its packets was seen.
            return (saved.packets[REPLY] > 0 || (state != null && saved.tcp.responder.hasSent))
                    && saved.packets[REQUEST] > 1
                    && state != TcpState.SYN_SENT
                    && state != TcpState.SYN_RECEIVED;
        }
    }
}
