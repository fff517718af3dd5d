package io.millrace.engine.internal.conntrack;

import static io.millrace.engine.internal.conntrack.Connections.NONE;

import io.millrace.engine.EndReason;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.internal.Tracker;
import org.jspecify.annotations.Nullable;

/**
 * Carries out an {@link Outcome} on the table. No other code opens a connection or gives one a plan.
 *
 * <p>Both flows of a new connection go into the table while it is still opening, and one CAS then makes it live for both. A worker
 * that loses at any step takes everything back.
 */
public final class Committer {
    /** Done before each new connection, so that expiry keeps pace even if nobody polls. */
    private static final int EXPIRY_PER_OPEN = 2;

    private final Closer closer;
    private final Sweeper sweeper;
    private final Mover mover;

    @SuppressWarnings("UnusedVariable") // stored so that the loads that warm the cache are not optimised away
    private long touched;

    public Committer(Closer closer, Sweeper sweeper, Mover mover) {
        this.closer = closer;
        this.sweeper = sweeper;
        this.mover = mover;
    }

    /**
     * Returns false if the packet must be decided again. An outcome that opens a connection is left with its slot, or as a drop
     * if there was no room.
     */
    public boolean commit(Outcome outcome, Packet packet) {
        if (outcome.kind == Outcome.Kind.OPEN) {
            sweeper.expire(outcome.table, EXPIRY_PER_OPEN);
            return open(outcome, null);
        }
        if (outcome.kind == Outcome.Kind.FOLLOW) {
            admit(outcome, packet);
        }
        return commitChange(outcome);
    }

    /** As {@link #commit}, for the outcome of a revalidation. */
    public boolean commitChange(Outcome outcome) {
        switch (outcome.kind) {
            case KEEP -> keep(outcome.table, outcome.connection, outcome.evaluation);
            case MOVE -> {
                return move(outcome.table, outcome.connection, outcome.evaluation) && !outcome.isInterim();
            }
            case END -> closer.end(outcome.table, outcome.connection, outcome.endReason);
            case OPEN, FOLLOW, STOP, REFUSE, ALONE, RETRY -> {}
        }
        return !outcome.isInterim();
    }

    /** As {@link #commit}, for one that opens. With a history it evicts nothing, or restoring one connection could lose another. */
    public boolean open(Outcome outcome, @Nullable History history) {
        Connections table = outcome.table;
        Evaluation evaluation = outcome.evaluation;
        if (outcome.connection != NONE) {
            closer.end(table, outcome.connection, EndReason.REUSED);
        }
        outcome.slot = NONE;
        touched = table.flows.touchVacancy(evaluation.replyKey.hashIn(table.flows));
        DropReason shortage =
                evaluation.reservations.takeRoom(table, evaluation.first, evaluation.peer, NONE, history == null);
        if (shortage == null && !ownsKeysAlone(table, evaluation)) {
            return false;
        }
        int index = shortage == null ? table.allocate(evaluation.key, evaluation.replyKey) : NONE;
        if (index == NONE) {
            outcome.stop(Descriptor.dropped(shortage == null ? DropReason.TABLE_FULL : shortage));
            return true;
        }
        if (history != null) {
            history.writeTo(table, index);
        }
        Tuple inner = evaluation.request.innermost();
        ConnectionRecord.setSenderMacs(table.record(index), inner.srcMac, inner.dstMac);
        if (!publish(table, index, evaluation, history == null, history != null && history.isConfirmed())) {
            return false;
        }
        if (history == null) {
            table.shared.markChanged(index);
            // The tracker notices a first reply. With any other protocol, the slow path must.
            if (evaluation.admitsAnyReply && inner.proto == Wire.TCP) {
                table.setReplyPlan(table.record(index), evaluation.plan.twin.id, table.shared.macPairs.ofLastReply());
            }
        }
        outcome.slot = ConnectionRecord.flow(table.record(index), false);
        return true;
    }

    /** Ends a connection that has just opened without a word, since its own program has dropped its first packet. */
    public boolean takeBack(Outcome opened) {
        return closer.end(opened.table, opened.table.indexOf(opened.slot), null);
    }

    /** Tells the listeners of a connection that has just opened, once it is certain not to be taken back. */
    public void announce(Outcome opened) {
        if (closer.announcer.hasListeners()) {
            closer.announcer.opened(opened.table, opened.table.indexOf(opened.slot));
        }
    }

    private static void admit(Outcome outcome, Packet packet) {
        if (outcome.admits) {
            int pair = outcome.table.outerHeaders.admit(outcome.slot, outcome.plan.id, packet.groups, packet.depth);
            if (outcome.plan.reply) {
                FlowRecord.setPlanId(outcome.table.flows.record(outcome.slot), outcome.plan.id, pair);
                outcome.table.shared.macPairs.noteReply(pair);
            }
        }
    }

    private static void keep(Connections table, int index, Evaluation evaluation) {
        long connection = table.record(index);
        int slot = ConnectionRecord.flow(connection, false);
        long oldRequest = FlowRecord.planWord(table.flows.record(slot));
        int oldPlanId = FlowRecord.planIdIn(oldRequest);
        long oldReply = FlowRecord.planWord(table.flow(connection, true));
        // What a plan admitted before may be refused now. With dependencies, one can come back after another.
        if (oldPlanId == evaluation.plan.id || oldPlanId == FlowRecord.NO_PLAN || evaluation.dependencies != 0) {
            table.outerHeaders.forget(slot);
            table.outerHeaders.forget(ConnectionRecord.flow(connection, true));
        }
        int pair = evaluation.checkedOuterHeaders
                ? table.outerHeaders.readmit(slot, evaluation.plan.id, FlowRecord.macPairIn(oldRequest))
                : MacPairs.NONE;
        if (table.extras.get(index, Extras.USER_DATA) != evaluation.userData) {
            table.extras.set(index, Extras.USER_DATA, evaluation.userData);
            table.shared.markChanged(index);
        }
        describe(table, index, evaluation);
        table.setPlan(connection, evaluation.plan.id, pair);
        if (evaluation.admitsAnyReply && FlowRecord.planIdIn(oldReply) != FlowRecord.NO_PLAN) {
            table.setReplyPlan(connection, evaluation.plan.twin.id, FlowRecord.macPairIn(oldReply));
        } else {
            table.setReplyPlan(connection, FlowRecord.NO_PLAN, MacPairs.NONE); // until a reply is admitted
        }
        // Two workers may revalidate at once, and mix their writes. The one whose answer is out of date undoes both.
        if (!table.tables.dependencies.areUnchanged(evaluation.dependencies, evaluation.evaluatedAt)) {
            table.setPlan(connection, FlowRecord.NO_PLAN);
        }
    }

    /** False if the connection has not moved. It has then ended, unless another worker got to it first. */
    private boolean move(Connections table, int from, Evaluation evaluation) {
        Plan old = closer.lastPlan(table, from);
        boolean confirmed = !table.evictable.isUnconfirmed(from);
        if (!closer.detach(table, from)) {
            return false;
        }
        evaluation.reservations.forceRoom(evaluation.first);
        evaluation.reservations.forceRoom(evaluation.peer);
        int index = ownsKeysAlone(table, evaluation) ? table.allocate(evaluation.key, evaluation.replyKey) : NONE;
        if (index != NONE) {
            History.inherit(table, index, table, from);
        }
        boolean moved = index != NONE && publish(table, index, evaluation, false, confirmed);
        if (moved) {
            table.shared.markChanged(index); // before the old record's end is
            if (closer.announcer.hasListeners()) {
                closer.announcer.moved(table, from, index);
            }
        } else {
            table.tables.open.giveBack();
        }
        closer.finish(table, from, old, moved ? null : EndReason.REVOKED);
        return moved;
    }

    /** During a resize, whoever has either key in the old table must first move here, to defend it. */
    private boolean ownsKeysAlone(Connections table, Evaluation evaluation) {
        Connections old = table.predecessor();
        return old == null || (mover.fetch(old, table, evaluation.key) && mover.fetch(old, table, evaluation.replyKey));
    }

    /** {@code fromPacket} says that the request's outer headers are a real packet's. Stored ones lack their MACs. */
    private static boolean publish(
            Connections table, int index, Evaluation evaluation, boolean fromPacket, boolean confirmed) {
        long connection = table.record(index);
        int slot = ConnectionRecord.flow(connection, false);
        TupleStack request = evaluation.request;
        Plan plan = evaluation.plan;
        ConnectionRecord.setHoldings(
                connection,
                evaluation.first.port.id(),
                evaluation.peerId(),
                evaluation.reservations.lease(0),
                evaluation.reservations.lease(1));
        FlowRecord.writeOperands(table.flows, slot, evaluation.operands(false), plan.operandBytes);
        FlowRecord.writeOperands(
                table.flows,
                ConnectionRecord.flow(connection, true),
                evaluation.operands(true),
                plan.twin.operandBytes);
        table.extras.set(index, Extras.UNKEYED, Keys.unkeyed(request.groups, request.depth));
        table.extras.set(index, Extras.USER_DATA, evaluation.userData);
        describe(table, index, evaluation);
        int pair = table.outerHeaders.admit(
                slot, fromPacket ? plan.id : OuterHeaders.UNADMITTED, request.groups, request.depth);
        // We publish and then look for a larger table; whoever opens there searches here first. One sees the other.
        if (!table.publish(index, evaluation.key, evaluation.replyKey, Connections.FLOW, confirmed)
                || table.shared.successor != null
                || !ConnectionRecord.changeLife(connection, ConnectionRecord.OPENING, ConnectionRecord.LIVE)) {
            table.abandon(index);
            return false;
        }
        evaluation.reservations.handOver();
        table.setPlan(connection, plan.id, pair);
        return true;
    }

    private static void describe(Connections table, int index, Evaluation evaluation) {
        if (table.shared.installedLayer(index) != evaluation.installed) {
            table.shared.setInstalledLayer(index, evaluation.installed);
        }
        if (evaluation.shape.has(Shape.ONE_WAY)) {
            Tracker.allowOneWay(ConnectionRecord.tcp(table.record(index)));
        }
        table.extras.set(index, Extras.DEPENDENCIES, evaluation.dependencies);
        table.extras.set(index, Extras.EVALUATED_AT, evaluation.dependencies == 0 ? 0 : evaluation.evaluatedAt);
    }
}
