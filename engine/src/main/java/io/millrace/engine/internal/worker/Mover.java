package io.millrace.engine.internal.worker;

import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.EndReason;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.engine.internal.state.TimeTree;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.TupleStack;

/**
 * Moves connections from an outgrown table into the one in hand, under traffic.
 *
 * <p>The copy is live, with its own room and leases, before the original ends. So a packet always finds one of them, and
 * a mover that is paused at any step holds up nobody. Tested by GrowthTest.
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
        boolean moving = old != null;
        for (int attempt = 0; old != null && moving && slot == NONE && attempt < SlowPath.MAX_ATTEMPTS; attempt++) {
            moving = fetch(old, key);
            slot = lane.access.find(key, wordsOf(key), hazard);
        }
        return slot;
    }

    /** Tries to move one connection of the old table. */
    void move(Connections old, int index) {
        Connections next = lane.connections;
        lane.use(old);
        if (visitor.visit(index) && saver.readRequest(old.records.at(index), request) >= 0) {
            lane.use(next);
            replace(old, index);
        }
        lane.use(next);
    }

    /** False if the old table has no such connection. */
    private boolean fetch(Connections old, long key) {
        Connections next = lane.connections;
        lane.use(old);
        int slot = lane.access.find(key, wordsOf(key), Lane.COPY);
        lane.use(next);
        if (slot == NONE || ConnectionRecord.life(old.of(old.flows.record(slot))) != ConnectionRecord.LIVE) {
            return false;
        }
        move(old, FlowRecord.connection(old.flows.record(slot)));
        return true;
    }

    private void replace(Connections old, int index) {
        Connections next = lane.connections;
        long original = old.records.at(index);
        FlowRecord.copyKey(old.flows, ConnectionRecord.flow(original, false), requestKey);
        FlowRecord.copyKey(old.flows, ConnectionRecord.flow(original, true), replyKey);
        int copy = copy(old, index);
        if (copy != NONE) {
            lane.use(old);
            if (!closer.forget(index)) { // it ended meanwhile, and so must its copy
                lane.use(next);
                closer.forget(copy);
            }
        } else if (hasRival(requestKey, original) || hasRival(replyKey, original)) {
            lane.use(old);
            closer.end(index, EndReason.REUSED);
        }
    }

    /**
     * Two workers, one in each table, can open one connection at once as growth begins. A paused mover's unfinished copy is
     * no rival, and this clears it away for the next attempt.
     */
    private boolean hasRival(long key, long original) {
        int slot = lane.access.find(key, wordsOf(key), Lane.COPY);
        return slot != NONE
                && closer.isUsable(slot)
                && ConnectionRecord.identity(lane.connections.of(lane.flows.record(slot)))
                        != ConnectionRecord.identity(original);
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
        if (!shareHoldings(connection, original) || slot == NONE || replySlot == NONE) {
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
        lane.connections.deadlines.set(index, lane.idleLimits.expiry(lane.connections, connection));
        if (!ConnectionRecord.changeLife(connection, ConnectionRecord.OPENING, ConnectionRecord.LIVE)) {
            return abandon(index);
        }
        FlowRecord.setPlanId(lane.flows.record(slot), planId);
        if (lane.connections.isClosed(connection)) {
            lane.connections.closed.set(index, Math.min(lane.connections.lastSeen(connection), TimeTree.ANY));
        }
        lane.connections.markChanged(index);
        return index;
    }

    /** Whatever the result, the copy holds exactly what its record says. */
    private boolean shareHoldings(long connection, long original) {
        boolean live = true;
        for (int i = 0; i < ConnectionRecord.MAX_LEASES; i++) {
            int lease = ConnectionRecord.lease(original, i);
            live = live && (lease == ConnectionRecord.NONE || lane.mappings.share(lease, original));
            ConnectionRecord.setLease(connection, i, live ? lease : ConnectionRecord.NONE);
        }
        ConnectionRecord.setPorts(connection, ConnectionRecord.port(original), ConnectionRecord.peerPort(original));
        enterPort(ConnectionRecord.port(original));
        enterPort(ConnectionRecord.peerPort(original));
        lane.connections.open.take(Integer.MAX_VALUE);
        return live;
    }

    private void enterPort(int portId) {
        if (portId != ConnectionRecord.NONE) {
            lane.core.ports.require(portId).connections.take(Integer.MAX_VALUE);
        }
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
        lane.connections.open.giveBack();
        closer.discard(index);
        return NONE;
    }

    private static int wordsOf(long key) {
        return Keys.words(Memory.getLong(key));
    }
}
