package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.state.ConnectionRecord.LIVE;
import static io.millrace.engine.internal.state.ConnectionRecord.MOVING;
import static io.millrace.engine.internal.state.ConnectionRecord.OPENING;
import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.TupleStack;

/**
 * Moves connections from an outgrown table into the one in hand, under traffic.
 *
 * <p>The original is first marked as moving, so that it cannot end. Any number of threads may then copy it; a copy goes
 * live only if it has both keys and the original is still moving. It takes over the room and the leases, and the original
 * is dropped, at the latest by whoever ends the copy. So a packet always finds one of the two, the connection ends once,
 * and a mover that is suspended at any step holds up nobody. Tested by GrowthStepsTest.
 */
final class Mover {
    private static final int KEY_BYTES = Keys.MAX_WORDS * Long.BYTES;

    private final Lane lane;
    private final Visitor visitor;
    private final Closer closer;
    private final Saver saver;
    private final Scratch scratch = new Scratch(2 * KEY_BYTES + FlowRecord.MAX_OPERAND_BYTES);
    private final long requestKey = scratch.address;
    private final long replyKey = requestKey + KEY_BYTES;
    private final long operands = replyKey + KEY_BYTES;
    private final TupleStack request = new TupleStack();
    private final TupleStack reply = new TupleStack();

    Mover(Lane lane, Visitor visitor, Closer closer) {
        this.lane = lane;
        this.visitor = visitor;
        this.closer = closer;
        saver = new Saver(lane);
    }

    /** The slot of a flow in the table in hand, into which its connection is first moved if need be. */
    int find(long key, int hazard) {
        Connections old = lane.connections.predecessor; // before the search, which a move might otherwise outrun
        int slot = lane.access.find(key, wordsOf(key), hazard);
        if (slot == NONE && old != null) {
            fetch(old, key);
            slot = lane.access.find(key, wordsOf(key), hazard);
        }
        return slot;
    }

    /** Moves the old table's connection with this key. True if it has none now, and so never will. */
    boolean fetch(Connections old, long key) {
        Connections next = lane.connections;
        lane.use(old);
        int slot = lane.access.find(key, wordsOf(key), Lane.COPY);
        lane.use(next);
        if (slot == NONE) {
            return true;
        }
        long original = old.of(old.flows.record(slot));
        if (ConnectionRecord.life(original) == OPENING) {
            Closer.outwait(original);
        }
        return move(old, FlowRecord.connection(old.flows.record(slot)));
    }

    /** Moves one connection of the old table into the one in hand. False if it is still there. */
    boolean move(Connections old, int index) {
        Connections next = lane.connections;
        lane.use(old);
        boolean there = visitor.visit(index);
        long original = old.records.at(index);
        for (int attempt = 0; there && attempt < SlowPath.MAX_ATTEMPTS; attempt++) {
            lane.use(old);
            ConnectionRecord.changeLife(original, LIVE, MOVING);
            if (saver.readRequest(original, request) >= 0) {
                lane.use(next);
                replace(old, index);
            }
            there = ConnectionRecord.isAlive(original);
        }
        lane.use(next);
        return !there;
    }

    private void replace(Connections old, int index) {
        long original = old.records.at(index);
        FlowRecord.copyKey(old.flows, ConnectionRecord.flow(original, false), requestKey);
        FlowRecord.copyKey(old.flows, ConnectionRecord.flow(original, true), replyKey);
        int copy = liveHolder(replyKey);
        if (copy == NONE && liveHolder(requestKey) == NONE) {
            copy = copy(old, index);
        }
        if (copy != NONE) {
            closer.dropOriginal(old, copy);
        }
    }

    /** The connection that has a key here, protected; or none, and a suspended mover's unfinished copy is cleared away. */
    private int liveHolder(long key) {
        int slot = lane.access.find(key, wordsOf(key), Lane.COPY);
        return slot != NONE && closer.isUsable(slot) ? FlowRecord.connection(lane.flows.record(slot)) : NONE;
    }

    /** The live copy's index, protected; or none. */
    private int copy(Connections old, int from) {
        long original = old.records.at(from);
        int index = lane.connections.records.take();
        if (index == NONE) {
            return NONE;
        }
        long connection = lane.connections.records.at(index);
        ConnectionRecord.init(connection, lane.nextSerial(), lane.now);
        ConnectionRecord.inherit(connection, original);
        int slot = lane.access.claim(requestKey, wordsOf(requestKey));
        int replySlot = lane.access.claim(replyKey, wordsOf(replyKey));
        ConnectionRecord.setFlows(connection, slot, replySlot);
        copyHoldings(connection, original);
        if (slot == NONE || replySlot == NONE) {
            return abandon(index);
        }
        int planId = FlowRecord.planId(old.flow(original, false));
        reply.readKey(replyKey);
        copyFlow(old, ConnectionRecord.flow(original, true), replySlot, index, planId + 1, reply.depth);
        copyFlow(old, ConnectionRecord.flow(original, false), slot, index, planId, request.depth);
        lane.envelopes.load(request.groups, request.depth);
        lane.envelopes.keepUnadmitted(slot);
        lane.connections.setInstalledLayer(index, old.installedLayer(from));
        if (!lane.access.publish(replySlot, replyKey, wordsOf(replyKey), Lane.REPLY_COPY)
                || !lane.access.publish(slot, requestKey, wordsOf(requestKey), Lane.COPY)) {
            return abandon(index);
        }
        lane.confirmation.begin(index, connection, !old.expendables.isUnconfirmed(from));
        lane.connections.deadlines.set(index, lane.idleLimits.expiry(lane.connections, connection));
        if (ConnectionRecord.life(original) != MOVING || !ConnectionRecord.changeLife(connection, OPENING, LIVE)) {
            return abandon(index);
        }
        FlowRecord.setPlanId(lane.flows.record(slot), planId);
        return index;
    }

    private static void copyHoldings(long connection, long original) {
        for (int i = 0; i < ConnectionRecord.MAX_LEASES; i++) {
            ConnectionRecord.setLease(connection, i, ConnectionRecord.lease(original, i));
        }
        ConnectionRecord.setPorts(connection, ConnectionRecord.port(original), ConnectionRecord.peerPort(original));
    }

    /** Without its plan a flow is judged again, and whatever its operands are then, they are compared and not used. */
    private void copyFlow(Connections old, int from, int slot, int index, int planId, int depth) {
        long original = old.flows.record(from);
        Plan plan = lane.core.plans.last(planId);
        int bytes = plan == null ? 0 : plan.operandBytes;
        FlowRecord.init(lane.flows.record(slot), index, FlowRecord.isReply(original), lane.now);
        FlowRecord.inherit(lane.flows.record(slot), original);
        FlowRecord.writeOperands(lane.flows, slot, FlowRecord.operands(old.flows, from, bytes, operands), bytes);
        lane.envelopes.init(slot, depth);
    }

    private int abandon(int index) {
        closer.cancel(index);
        lane.graveyard.add(index);
        return NONE;
    }

    private static int wordsOf(long key) {
        return Keys.words(Memory.getLong(key));
    }
}
