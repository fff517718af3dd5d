package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.state.ConnectionRecord.LIVE;
import static io.millrace.engine.internal.state.ConnectionRecord.NONE;
import static io.millrace.engine.internal.state.ConnectionRecord.OPENING;

import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judge;
import io.millrace.engine.internal.plan.Draft;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.port.Regime;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Makes a connection from the judge's last ruling. Both flows go into the table while the connection is still opening,
 * and one CAS then makes it live for both. A worker that loses at any step takes everything back.
 */
final class Opener {
    /** The request's key has been taken meanwhile, or the table outgrown. */
    static final int RACED = -1;
    /** The reply's key, at {@link #replyKey}, is taken. */
    static final int CLASHED = -2;
    /** There is no room, for the reason in {@link #refusal}. */
    static final int REFUSED = -3;

    private static final int KEY_BYTES = Keys.MAX_WORDS * Long.BYTES;

    /** What a connection that is not new has behind it. */
    interface History {
        /** The record and its flows are otherwise ready, and not yet published. */
        void writeTo(long connection);

        boolean isConfirmed();
    }

    DropReason refusal = DropReason.TABLE_FULL;
    final long replyKey;

    private final Lane lane;
    private final Judge judge;
    private final Closer closer;
    private final Sweeper sweeper;
    private final Evictor evictor;
    private final Mover mover;
    private final Scratch scratch = new Scratch(2 * KEY_BYTES);
    private final long requestKey = scratch.address;
    private final TupleStack reply = new TupleStack();
    private final History predecessorsHistory = new Inheritance();
    private long predecessor;

    Opener(Lane lane, Closer closer, Sweeper sweeper, Evictor evictor, Mover mover) {
        this.evictor = evictor;
        this.lane = lane;
        this.closer = closer;
        this.sweeper = sweeper;
        this.mover = mover;
        judge = lane.judge;
        replyKey = requestKey + KEY_BYTES;
    }

    /** Opens a connection for a first packet. Returns its request flow's slot, protected, or one of the codes above. */
    int open(Tuple[] groups, int depth, Plan plan, @Nullable Layer standIn) {
        return marked(takeRoomAndInsert(groups, depth, plan, standIn, null));
    }

    /** As {@link #open}, for a connection that another engine had. It evicts nothing, or restoring one could lose another. */
    int resume(TupleStack request, Plan plan, @Nullable Layer standIn, History history) {
        lane.envelopes.load(request.groups, request.depth);
        return takeRoomAndInsert(request.groups, request.depth, plan, standIn, history);
    }

    private int takeRoomAndInsert(
            Tuple[] groups, int depth, Plan plan, @Nullable Layer standIn, @Nullable History history) {
        Regime first = Objects.requireNonNull(judge.first());
        Regime peer = judge.peer();
        int slot = REFUSED;
        boolean mayEvict = history == null;
        if (takeRoom(first, mayEvict)) {
            if (takeRoom(peer, mayEvict)) {
                if (takeRoomInEngine(first, mayEvict)) {
                    slot = insert(groups, depth, plan, standIn, history);
                    if (slot >= 0) {
                        return slot;
                    }
                    lane.connections.open.giveBack();
                }
                closer.leavePort(idOf(peer));
            }
            closer.leavePort(idOf(first));
        }
        return slot;
    }

    /** Opens the connection that takes a detached one's room and history, since a new policy translates it otherwise. */
    int succeed(TupleStack request, Plan plan, @Nullable Layer standIn, int detached) {
        predecessor = lane.connections.records.at(detached);
        int slot = marked(insert(request.groups, request.depth, plan, standIn, predecessorsHistory));
        if (slot >= 0) {
            enterOverLimit(judge.first());
            enterOverLimit(judge.peer());
        }
        return slot;
    }

    /** Writes the key that replies to the judge's last ruling will have, and returns its length. */
    int writeReplyKey(Tuple[] groups, int depth) {
        Draft draft = judge.draft();
        int requestWords = Keys.write(groups, depth, draft.ingress, requestKey);
        reply.copyFrom(judge.outcome().groups, judge.outcome().depth);
        reply.reverse();
        boolean answerable = canBeAnswered(draft);
        int words = reply.writeKey(answerable ? draft.egress : draft.ingress, replyKey);
        if (!answerable || (words == requestWords && Memory.equalWords(requestKey, replyKey, words))) {
            Memory.putLong(replyKey, Memory.getLong(replyKey) | Keys.UNREACHABLE); // or it is its own reply
        }
        return words;
    }

    /** A port must not take the replies to another port's address, nor keep that port from their key. */
    private boolean canBeAnswered(Draft draft) {
        Tuple inner = reply.innermost();
        boolean predictable = reply.depth == 1 && inner.icmpType == Tuple.ABSENT && inner.roceQp == Tuple.ABSENT;
        return draft.egress != lane.core.ports.uplinkId
                || !predictable
                || draft.translatesSource
                || judge.mayGetReply(reply.groups, 1, draft.ingress);
    }

    private int insert(Tuple[] groups, int depth, Plan plan, @Nullable Layer standIn, @Nullable History history) {
        int replyWords = writeReplyKey(groups, depth);
        Connections old = lane.connections.predecessor;
        if (old != null) { // whoever has either key must be here to defend it
            if (!mover.fetch(old, requestKey) || !mover.fetch(old, replyKey)) {
                return RACED;
            }
            lane.envelopes.load(groups, depth);
        }
        long replyHash = lane.flows.hash(replyKey, replyWords);
        lane.touched = lane.flows.touchSet(replyHash) + lane.touchVacancy(replyHash);
        int index = lane.connections.records.take();
        if (index == NONE) {
            refusal = DropReason.TABLE_FULL;
            return REFUSED;
        }
        int requestWords = Keys.words(Memory.getLong(requestKey));
        int replySlot = lane.access.claim(replyKey, replyWords);
        int slot = lane.access.claim(requestKey, requestWords);
        long connection = lane.connections.records.at(index);
        ConnectionRecord.init(connection, lane.nextSerial(), lane.now);
        ConnectionRecord.setFlows(connection, slot, replySlot);
        if (slot == NONE || replySlot == NONE) {
            refusal = DropReason.TABLE_FULL;
            return abort(index, REFUSED);
        }
        describe(connection, groups, depth);
        initFlow(replySlot, index, true, reply.depth);
        initFlow(slot, index, false, depth);
        lane.connections.setInstalledLayer(index, standIn);
        if (history == null) {
            lane.envelopes.admit(slot, plan.id);
        } else {
            lane.envelopes.keepUnadmitted(slot);
            history.writeTo(connection);
        }
        if (!lane.access.publish(replySlot, replyKey, replyWords, Lane.REPLY_FLOW)) {
            return abort(index, CLASHED);
        }
        if (!lane.access.publish(slot, requestKey, requestWords, Lane.FLOW)) {
            return abort(index, RACED);
        }
        lane.confirmation.begin(index, connection, history != null && history.isConfirmed());
        lane.connections.deadlines.set(index, lane.idleLimits.expiry(lane.connections, connection));
        // We publish and then look for a larger table; whoever opens there searches here first. One sees the other.
        if (lane.connections.successor != null || !ConnectionRecord.changeLife(connection, OPENING, LIVE)) {
            return abort(index, RACED);
        }
        judge.leases.handOver();
        FlowRecord.setPlanId(lane.flows.record(slot), plan.id);
        return slot;
    }

    private void describe(long connection, Tuple[] groups, int depth) {
        Tuple inner = groups[depth - 1];
        ConnectionRecord.setPorts(connection, idOf(judge.first()), idOf(judge.peer()));
        ConnectionRecord.setFirstPacket(connection, inner.srcMac, inner.dstMac, Keys.unkeyed(groups, depth));
        judge.leases.writeTo(connection);
    }

    private void initFlow(int slot, int index, boolean isReply, int depth) {
        FlowRecord.init(lane.flows.record(slot), index, isReply, lane.now);
        FlowRecord.writeOperands(
                lane.flows, slot, judge.draft().operands(isReply), judge.draft().operandBytes(isReply));
        lane.envelopes.init(slot, depth);
    }

    private int marked(int slot) {
        if (slot >= 0) {
            lane.connections.markChanged(FlowRecord.connection(lane.flows.record(slot)));
        }
        return slot;
    }

    private int abort(int index, int code) {
        closer.cancel(index);
        lane.graveyard.add(index);
        return code;
    }

    private boolean takeRoomInEngine(Regime first, boolean mayEvict) {
        refusal = DropReason.TABLE_FULL;
        for (int seen = 0; !lane.connections.open.take(lane.connections.limit); seen++) {
            boolean mayExpire = seen < Sweeper.ROOM_BUDGET;
            if (!(mayExpire && sweeper.expire(1) > 0)
                    && (seen > Sweeper.ROOM_BUDGET || !evictor.makeRoomInTable(first.port, mayEvict))) {
                return false;
            }
        }
        return true;
    }

    private boolean takeRoom(@Nullable Regime regime, boolean mayEvict) {
        if (regime == null) {
            return true;
        }
        refusal = DropReason.PORT_LIMIT;
        int limit = regime.policy.maxConnections();
        // After its limit was lowered, a port may have to give up several.
        for (int seen = 0; !regime.port.connections.take(limit); seen++) {
            if (seen == Sweeper.ROOM_BUDGET
                    || !((seen == 0 && sweeper.expire(Sweeper.ROOM_BUDGET) > 0)
                            || evictor.makeRoomOnPort(regime.port, mayEvict))) {
                return false;
            }
        }
        return true;
    }

    private static void enterOverLimit(@Nullable Regime regime) {
        if (regime != null) {
            regime.port.connections.take(Integer.MAX_VALUE);
        }
    }

    static int idOf(@Nullable Regime regime) {
        return regime == null ? NONE : regime.port.id();
    }

    private final class Inheritance implements History {
        @Override
        public void writeTo(long connection) {
            ConnectionRecord.inherit(connection, predecessor);
            FlowRecord.inherit(lane.connections.flow(connection, false), lane.connections.flow(predecessor, false));
            FlowRecord.inherit(lane.connections.flow(connection, true), lane.connections.flow(predecessor, true));
        }

        @Override
        public boolean isConfirmed() {
            return closer.wasConfirmed();
        }
    }
}
