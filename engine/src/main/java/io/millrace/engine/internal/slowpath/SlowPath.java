package io.millrace.engine.internal.slowpath;

import static io.millrace.engine.internal.conntrack.Connections.NONE;
import static io.millrace.engine.internal.conntrack.Evaluation.PASSES;
import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.EndReason;
import io.millrace.engine.Explanation.Lookup;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Conntrack;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.conntrack.Extras;
import io.millrace.engine.internal.conntrack.Finder;
import io.millrace.engine.internal.conntrack.FlowKey;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.conntrack.Outcome;
import io.millrace.engine.internal.conntrack.Outcome.Kind;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.slowpath.Upcall.Relation;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.tcp.internal.Tracker;
import org.jspecify.annotations.Nullable;

/**
 * Decides what is to be done about a packet or a connection, and puts that in an {@link Outcome}. It reads the table, asks the
 * layers and reserves NAT ports, and changes nothing else. Packets, installs, reloads, explanations and previews all decide here.
 */
public final class SlowPath {
    /** Why a packet's own connection is put off, for explanations. */
    public static final String CLASHES_WITH_STALE =
            "it clashes with a connection whose policy has changed; that is revalidated "
                    + "first, which may give either of them another NAT port";

    private final Conntrack conntrack;
    private final Finder finder;
    private final Evaluator evaluator;
    private final Admission admission;
    private final Scratch operands = new Scratch(FlowRecord.MAX_OPERAND_BYTES + Long.BYTES);

    public SlowPath(Conntrack conntrack, Finder finder, Evaluator evaluator, Admission admission) {
        this.conntrack = conntrack;
        this.finder = finder;
        this.evaluator = evaluator;
        this.admission = admission;
    }

    /** For a packet that the demultiplexer has sorted. */
    public void decide(Upcall upcall) {
        Outcome outcome = upcall.outcome;
        if (upcall.relation == Relation.NONE) {
            outcome.begin(conntrack.newest(), NONE);
            alone(upcall);
        } else if (lookUp(upcall) != NONE) {
            meet(upcall);
        } else if (upcall.relation == Relation.MEMBER) {
            open(upcall, null);
        } else if (upcall.relation == Relation.GENERATED) {
            outcome.stop(dropped(DropReason.NO_CONNECTION));
        } else {
            upcall.found(Lookup.MISS);
            alone(upcall);
        }
    }

    /** For a packet whose connection a controller opens, or gives another layer. Once it has that layer, the packet follows it. */
    public void decideInstall(Upcall upcall, Layer layer) {
        Outcome outcome = upcall.outcome;
        if (lookUp(upcall) == NONE || reusesTuple(upcall)) {
            open(upcall, layer);
        } else if (outcome.table.shared.installedLayer(outcome.table.indexOf(outcome.slot)) == layer) {
            outcome.kind = Kind.FOLLOW;
        } else {
            revalidate(outcome, outcome.table.indexOf(outcome.slot), layer, null);
        }
    }

    /** For a protected flow of an ordinary packet. False, with nothing decided, unless its connection is alive and must be revalidated. */
    public boolean decideIfStale(Outcome outcome, Connections table, int slot) {
        long flow = table.flows.record(slot);
        boolean stale = table.shared.successor == null
                && FlowRecord.lastSeen(flow) >= conntrack.clock.surelyAliveSince()
                && ConnectionRecord.isLive(table.connectionOf(flow))
                && table.currentPlan(FlowRecord.connection(flow)) == null;
        if (stale) {
            outcome.begin(table, slot);
            revalidateFlow(outcome, null);
        }
        return stale;
    }

    /** Decides a protected connection as its first packet would be decided now, with a controller's layer if it has one. */
    public void revalidate(Outcome outcome, int index, @Nullable Layer installed, @Nullable Trace trace) {
        Connections table = outcome.table;
        Evaluation evaluation = outcome.evaluation;
        outcome.connection = index;
        if (!evaluator.revalidate(table, index, installed, trace, evaluation)) {
            outcome.kind = Kind.RETRY;
        } else if (evaluation.result == dropped(DropReason.LAYER_FAILED)
                || evaluation.result == dropped(DropReason.TOO_MANY_PROGRAMS)) {
            outcome.stop(evaluation.result); // neither is the policy's answer, so the connection stays
        } else if (evaluation.result != PASSES) {
            outcome.end(index, EndReason.REVOKED, "the policy now refuses its connection, which ends");
            outcome.result = evaluation.result == Descriptor.PUNTED ? 0 : evaluation.result;
        } else if (evaluation.fits(table, table.record(index))) {
            outcome.kind = Kind.KEEP;
        } else {
            int holder = finder.find(table, evaluation.replyKey, Connections.VISITED);
            outcome.kind = Kind.MOVE;
            if (holder != NONE && table.indexOf(holder) != index) {
                outcome.end(
                        index,
                        EndReason.REVOKED,
                        "its connection ends, since its replies could not be told from another's");
            }
        }
    }

    /** Begins the outcome with the flow that has the packet's key, and returns its slot. */
    private int lookUp(Upcall upcall) {
        Connections table;
        int slot;
        do {
            table = conntrack.newest();
            boolean known = upcall.knownIn == table && finder.isUsable(table, upcall.knownSlot);
            slot = known ? upcall.knownSlot : finder.find(table, upcall.key, Connections.FLOW);
            upcall.knownIn = null;
        } while (table.shared.successor != null); // a resize has begun, and may have moved the connection away
        upcall.outcome.begin(table, slot);
        return slot;
    }

    private void alone(Upcall upcall) {
        evaluator.alone(upcall);
        if (!isRefused(upcall.outcome)) {
            upcall.outcome.kind = Kind.ALONE;
        }
    }

    /** For a first packet. If it has a flow, that is of a closed connection, which goes only if the packet is allowed. */
    private void open(Upcall upcall, @Nullable Layer installed) {
        Outcome outcome = upcall.outcome;
        Connections table = outcome.table;
        upcall.found(Lookup.MISS);
        evaluator.first(upcall, installed);
        if (outcome.evaluation.result == Descriptor.PUNTED && upcall.standIn != null) {
            alone(upcall);
        } else if (!isRefused(outcome)) {
            outcome.kind = Kind.OPEN;
            outcome.plan = outcome.evaluation.plan;
            outcome.connection = outcome.slot == NONE ? NONE : table.indexOf(outcome.slot);
            int holder = finder.find(table, outcome.evaluation.replyKey, Connections.REPLY_FLOW);
            if (holder != NONE && table.indexOf(holder) != outcome.connection) {
                clash(upcall, holder);
            }
        }
    }

    /** For a first packet whose reply's key another flow has. */
    private void clash(Upcall upcall, int slot) {
        Outcome outcome = upcall.outcome;
        Connections table = outcome.table;
        int index = table.indexOf(slot);
        Plan plan = finder.currentPlan(table, index);
        if (finder.find(table, upcall.key, Connections.FLOW) != outcome.slot) {
            outcome.kind = Kind.RETRY; // another worker has opened this very connection
        } else if (table.isClosed(table.record(index))) {
            outcome.end(index, EndReason.REUSED, "a closed connection that has its reply's addresses ends");
        } else if (plan == null) {
            revalidate(outcome, index, table.shared.installedLayer(index), null);
            outcome.result = outcome.kind == Kind.STOP ? dropped(DropReason.REPLY_CLASH) : 0;
            outcome.why = CLASHES_WITH_STALE;
        } else if (isSameButForTunnelIds(upcall, slot, plan)) {
            outcome.connection = index;
            outcome.kind = Kind.MOVE;
            if (!FlowRecord.isReply(
                    table.flows.record(slot))) { // the packet is a reply, and requests go on as they are
                revalidate(outcome, index, table.shared.installedLayer(index), null);
                outcome.kind = outcome.kind == Kind.KEEP ? Kind.MOVE : outcome.kind;
                outcome.evaluation.replyKey.set(upcall.key);
            }
            outcome.why = "its connection takes its tunnel id for this direction";
        } else {
            outcome.connection = index;
            outcome.stop(dropped(DropReason.REPLY_CLASH));
        }
    }

    /**
     * Whether a first packet is of the connection that has its reply's key. Another tenant must not take over either direction, so
     * the layers must have given both the same user data. If that is 0, they must also answer this packet just as the connection
     * sends to its side.
     */
    private boolean isSameButForTunnelIds(Upcall upcall, int slot, Plan plan) {
        Connections table = upcall.outcome.table;
        Evaluation evaluation = upcall.outcome.evaluation;
        long connection = table.record(table.indexOf(slot));
        boolean isRequest = FlowRecord.isReply(table.flows.record(slot));
        return table.keyOf(connection, !isRequest).differsOnlyInTunnelIds(upcall.key)
                && evaluation.userData == table.extras.get(table.indexOf(slot), Extras.USER_DATA)
                && (evaluation.userData != 0 || answersAs(evaluation, isRequest ? plan.twin : plan, table, slot));
    }

    /** Whether an evaluation's replies get the programs and operands that a flow has. */
    private boolean answersAs(Evaluation evaluation, Plan plan, Connections table, int slot) {
        boolean same = evaluation.plan.parts() == plan.parts();
        for (int part = 0; same && part < plan.parts(); part++) {
            same = evaluation.plan.twin.program(part).equals(plan.program(part));
        }
        long theirs = FlowRecord.operands(table.flows, slot, plan.operandBytes, operands.address);
        for (int at = 0; same && at < plan.operandBytes; at++) {
            same = Memory.u8(evaluation.operands(true) + at) == Memory.u8(theirs + at);
        }
        return same;
    }

    /** For a packet that has a flow. */
    private void meet(Upcall upcall) {
        Outcome outcome = upcall.outcome;
        Connections table = outcome.table;
        int index = table.indexOf(outcome.slot);
        boolean reply = FlowRecord.isReply(table.flows.record(outcome.slot));
        if (reusesTuple(upcall)) {
            outcome.why = "its SYN begins a new connection in place of the closed one";
            open(upcall, null);
            return;
        }
        Plan request = finder.currentPlan(table, index);
        if (request == null) {
            upcall.found(Lookup.STALE);
            revalidateFlow(outcome, upcall.trace);
            return;
        }
        int flags = upcall.relation == Relation.MEMBER ? Segments.flags(upcall.packet) : 0;
        if (Tracker.callsBack(ConnectionRecord.tcp(table.record(index)), !reply, flags)) {
            upcall.found(Lookup.NEW_FLOW);
            outcome.why = "its SYN asks for a connection the other way, so the policy is asked";
            evaluator.first(upcall, upcall.standIn);
            if (isRefused(outcome)) {
                return;
            }
        }
        follow(upcall, index, reply ? request.twin : request);
    }

    /** For a packet of the outcome's flow. A reply is lost if its connection no longer expects it. */
    private void revalidateFlow(Outcome outcome, @Nullable Trace trace) {
        Connections table = outcome.table;
        int index = table.indexOf(outcome.slot);
        revalidate(outcome, index, table.shared.installedLayer(index), trace);
        if (outcome.kind == Kind.MOVE && FlowRecord.isReply(table.flows.record(outcome.slot))) {
            FlowKey expected = outcome.evaluation.replyKey;
            FlowKey arrived = table.keyOf(table.record(index), true);
            if (!expected.isSameAs(arrived) && !expected.differsOnlyInTunnelIds(arrived)) {
                outcome.result = dropped(DropReason.CONNECTION_MOVED);
            }
        }
    }

    /** For a packet of a connection that has a current plan. */
    private void follow(Upcall upcall, int index, Plan plan) {
        Outcome outcome = upcall.outcome;
        Connections table = outcome.table;
        Packet packet = upcall.packet;
        boolean admitted = FlowRecord.planId(table.flows.record(outcome.slot)) == plan.id
                && table.outerHeaders.matches(outcome.slot, plan.id, packet);
        boolean likeFirst = plan.guard == 0 || plan.passesGuard(packet, table.extras.get(index, Extras.UNKEYED));
        upcall.found(
                upcall.relation != Relation.MEMBER
                        ? Lookup.RELATED
                        : admitted && likeFirst ? Lookup.L2 : Lookup.NEW_FLOW);
        outcome.kind = Kind.FOLLOW;
        outcome.plan = plan;
        DropReason refusal = plan.has(Shape.FILTERED) ? Tuple.evasion(packet.groups, packet.depth) : null;
        if (refusal == null && admitted && likeFirst) {
            return;
        }
        if (refusal == null && !admission.mayDeliver(packet, upcall.ingress, plan)) {
            outcome.why = "its connection's port does not own it";
            alone(upcall);
            return;
        }
        refusal = refusal != null ? refusal : admission.tunnelRefusal(packet, plan);
        if (refusal != null) {
            outcome.stop(dropped(refusal));
        } else if (upcall.relation != Relation.ERROR) {
            outcome.admits = true;
            if (!likeFirst || plan.has(Shape.READS_OUTER_HEADERS)) {
                evaluateMember(upcall, index, admitted);
            }
        }
    }

    /** For a packet that differs from its connection's first in something that the layers read. */
    private void evaluateMember(Upcall upcall, int index, boolean admitted) {
        Outcome outcome = upcall.outcome;
        Evaluation evaluation = outcome.evaluation;
        evaluator.member(upcall, index);
        outcome.runsEvaluation = !isRefused(outcome);
        outcome.admits = outcome.runsEvaluation
                && !admitted
                && evaluation.plan == outcome.plan
                && evaluation.hasOperandsOf(outcome.table, outcome.table.record(index), false);
    }

    private static boolean reusesTuple(Upcall upcall) {
        long flow = upcall.outcome.table.flows.record(upcall.outcome.slot);
        long tcp = ConnectionRecord.tcp(upcall.outcome.table.connectionOf(flow));
        return upcall.relation == Relation.MEMBER
                && Tracker.startsNewConnection(tcp, !FlowRecord.isReply(flow), Segments.flags(upcall.packet));
    }

    private static boolean isRefused(Outcome outcome) {
        if (outcome.evaluation.result != PASSES) {
            outcome.kind = Kind.REFUSE;
            outcome.result = outcome.evaluation.result;
        }
        return outcome.evaluation.result != PASSES;
    }
}
