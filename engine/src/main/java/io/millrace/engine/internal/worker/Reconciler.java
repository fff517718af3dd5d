package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.judge.Judgement.PASSES;

import io.millrace.engine.EndReason;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judge;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import org.jspecify.annotations.Nullable;

/**
 * Judges a connection again, as its first packet would be judged now.
 *
 * <p>If its keys and operands stand, one store gives it the new plan. Those are fixed in a published flow, so if they do
 * not, a successor takes its place and its history.
 */
final class Reconciler {
    /** The connection has a current plan. */
    static final int KEPT = 0;
    /** Another record stands for it now. */
    static final int MOVED = 1;
    /** Another worker is changing it, or it is gone: look again. */
    static final int AGAIN = 2;

    private static final int LAYER_FAILED = Descriptor.dropped(DropReason.LAYER_FAILED);

    private final Lane lane;
    private final Judge judge;
    private final Opener opener;
    private final Closer closer;
    private final TupleStack request = new TupleStack();
    private final Saver saver;
    private final Scratch scratch = new Scratch(Math.max(Keys.MAX_WORDS * Long.BYTES, FlowRecord.MAX_OPERAND_BYTES));

    Reconciler(Lane lane, Opener opener, Closer closer) {
        this.lane = lane;
        this.opener = opener;
        this.closer = closer;
        judge = lane.judge;
        saver = new Saver(lane);
    }

    /** The plan of a connection's requests, unless it must be judged again. */
    @Nullable
    Plan currentPlan(long connection) {
        return lane.core.plans.current(FlowRecord.planId(lane.connections.flow(connection, false)));
    }

    /** Returns one of the codes above, or the result for the packet that asked. The caller holds a hazard. */
    int reconcile(int index) {
        return reconcile(index, lane.connections.installedLayer(index));
    }

    /** As the other form. A connection that goes on has this controller's layer from now on. */
    int reconcile(int index, @Nullable Layer standIn) {
        int ruling = rule(lane.connections.records.at(index), standIn);
        if (ruling == AGAIN) {
            return AGAIN;
        }
        int outcome = ruling == PASSES ? apply(index, standIn) : revoke(index, ruling);
        judge.leases.release();
        return outcome;
    }

    /** The judge's ruling on a connection's first packet, or {@link #AGAIN}. Nothing is done about it. */
    int rule(long connection, @Nullable Layer standIn) {
        int ingress = saver.readRequest(connection, request);
        return ingress < 0
                ? AGAIN
                : judge.rule(request.groups, request.depth, ingress, true, standIn, previous(connection));
    }

    /** The innermost group as a connection's requests have been leaving. */
    Tuple previous(long connection) {
        return saver.readLeaving(connection);
    }

    /** Whether the judge's last ruling gave a flow the operands that it has. */
    boolean hasOperands(int slot, boolean reply) {
        int bytes = judge.draft().operandBytes(reply);
        return judge.draft().hasOperands(reply, FlowRecord.operands(lane.flows, slot, bytes, scratch.address));
    }

    private int revoke(int index, int ruling) {
        if (ruling != LAYER_FAILED) {
            closer.end(index, EndReason.REVOKED);
        }
        return ruling == Descriptor.PUNTED ? AGAIN : ruling;
    }

    private int apply(int index, @Nullable Layer standIn) {
        long connection = lane.connections.records.at(index);
        Plan plan = lane.core.plans.of(judge.draft());
        if (stands(connection)) {
            int slot = ConnectionRecord.flow(connection, false);
            if (lane.connections.installedLayer(index) != standIn) {
                lane.connections.setInstalledLayer(index, standIn);
            }
            lane.envelopes.admit(slot, plan.id);
            FlowRecord.setPlanId(lane.flows.record(slot), plan.id);
            FlowRecord.setPlanId(
                    lane.connections.flow(connection, true), FlowRecord.NO_PLAN); // until a reply is admitted
            return KEPT;
        }
        int holder = findNewReplyKey(Lane.VISITED); // the caller's hazard may be either of the flows'
        if ((holder != Table.NONE && !closer.isUsable(holder)) || !closer.detach(index)) {
            return AGAIN;
        }
        int successor = opener.succeed(request, plan, standIn, index);
        if (successor >= 0) {
            closer.discard(index);
            return MOVED;
        }
        lane.connections.open.giveBack();
        closer.finish(index, EndReason.REVOKED);
        return AGAIN;
    }

    /** Whether replies would still find the connection last ruled on. */
    boolean keepsReplyKey(long connection) {
        int words = opener.writeReplyKey(request.groups, request.depth);
        return FlowRecord.copyKey(lane.flows, ConnectionRecord.flow(connection, true), scratch.address) == words
                && Memory.equalWords(scratch.address, opener.replyKey, words);
    }

    /** After {@link #keepsReplyKey} has said no: whether another connection has the new one, so that a successor cannot. */
    boolean isNewReplyKeyTaken() {
        int holder = findNewReplyKey(Lane.REPLY_FLOW);
        if (holder == Table.NONE) {
            return false;
        }
        long connection = lane.connections.of(lane.flows.record(holder));
        return ConnectionRecord.life(connection) == ConnectionRecord.LIVE
                && lane.idleLimits.expiry(lane.connections, connection) > lane.now;
    }

    private int findNewReplyKey(int hazard) {
        return lane.access.find(opener.replyKey, Keys.words(Memory.getLong(opener.replyKey)), hazard);
    }

    /** Whether the connection last ruled on can keep its record. */
    boolean stands(long connection) {
        return keepsReplyKey(connection)
                && hasOperands(ConnectionRecord.flow(connection, false), false)
                && hasOperands(ConnectionRecord.flow(connection, true), true)
                && judge.leases.areThoseOf(connection)
                && ConnectionRecord.port(connection) == Opener.idOf(judge.first())
                && ConnectionRecord.peerPort(connection) == Opener.idOf(judge.peer());
    }
}
