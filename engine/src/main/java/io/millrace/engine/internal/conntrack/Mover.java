package io.millrace.engine.internal.conntrack;

import static io.millrace.engine.internal.conntrack.ConnectionRecord.LIVE;
import static io.millrace.engine.internal.conntrack.ConnectionRecord.MOVING;
import static io.millrace.engine.internal.conntrack.ConnectionRecord.OPENING;
import static io.millrace.engine.internal.conntrack.Connections.COPY;
import static io.millrace.engine.internal.conntrack.Connections.NONE;

import io.millrace.engine.internal.plan.Plan;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.TupleStack;

/**
 * Finds flows, and during a resize first moves their connections from the old table into the new one, under traffic.
 *
 * <p>The original is first marked as moving, so that it cannot end. Any number of threads may then copy it; a copy goes live only
 * if it has both keys and the original is still moving. It takes over the room and the leases, and the original is dropped, at
 * the latest by whoever ends the copy. So a packet always finds one of the two, the connection ends once, and a thread that is
 * suspended at any step holds up nobody. Tested by GrowthStepsTest.
 */
public final class Mover implements Finder {
    private final Closer closer;
    private final Scratch operands = new Scratch(FlowRecord.MAX_OPERAND_BYTES);
    private final FlowKey requestKey = new FlowKey();
    private final FlowKey replyKey = new FlowKey();
    private final TupleStack request = new TupleStack();

    public Mover(Closer closer) {
        this.closer = closer;
    }

    @Override
    public int find(Connections table, FlowKey key, int hazard) {
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            int slot = findAnyState(table, key, hazard);
            if (slot == NONE || closer.isUsable(table, slot)) {
                return slot;
            }
        }
        return NONE;
    }

    /** As {@link #find}, but its connection may be over, or half inserted. */
    public int findAnyState(Connections table, FlowKey key, int hazard) {
        Connections old = table.predecessor(); // before the search, which a move might otherwise outrun
        int slot = table.find(key, hazard);
        if (slot == NONE && old != null) {
            fetch(old, table, key);
            slot = table.find(key, hazard);
        }
        return slot;
    }

    @Override
    public boolean isUsable(Connections table, int slot) {
        return closer.isUsable(table, slot);
    }

    /** Moves the old table's connection with this key. True if it has none now, and so never will. */
    boolean fetch(Connections old, Connections table, FlowKey key) {
        int slot = old.find(key, COPY);
        if (slot == NONE) {
            return true;
        }
        Closer.awaitInsert(old.record(old.indexOf(slot)));
        return move(old, table, old.indexOf(slot));
    }

    /** False if the connection is still in the old table. */
    boolean move(Connections old, Connections table, int index) {
        long original = old.record(index);
        boolean there = old.visit(index);
        for (int attempt = 0; there && attempt < MAX_ATTEMPTS; attempt++) {
            ConnectionRecord.changeLife(original, LIVE, MOVING);
            if (old.readRequest(index, request) >= 0) {
                requestKey.set(old.flows, ConnectionRecord.flow(original, false));
                replyKey.set(old.flows, ConnectionRecord.flow(original, true));
                int copy = liveHolder(table, replyKey);
                copy = copy == NONE && liveHolder(table, requestKey) == NONE ? copy(old, index, table) : copy;
                if (copy != NONE) {
                    closer.dropOriginal(old, table, copy);
                }
            }
            there = ConnectionRecord.isAlive(original);
        }
        return !there;
    }

    /** The connection that has a key, protected; or none, and a suspended thread's unfinished copy is cleared away. */
    private int liveHolder(Connections table, FlowKey key) {
        int slot = table.find(key, COPY);
        return slot != NONE && closer.isUsable(table, slot) ? table.indexOf(slot) : NONE;
    }

    /** The live copy's index, protected; or none. */
    private int copy(Connections old, int from, Connections table) {
        int index = table.allocate(requestKey, replyKey);
        if (index == NONE) {
            return NONE;
        }
        long original = old.record(from);
        long connection = table.record(index);
        Plan plan = closer.lastPlan(old, from); // first, since a revalidation writes it last
        History.inherit(table, index, old, from);
        ConnectionRecord.copyHoldings(connection, original);

        if (plan != null) { // without one it is revalidated, and its operands are then compared and not used
            copyOperands(old, original, table, connection, plan);
            copyOperands(old, original, table, connection, plan.twin);
        }
        table.outerHeaders.admit(
                ConnectionRecord.flow(connection, false), OuterHeaders.UNADMITTED, request.groups, request.depth);
        table.shared.setInstalledLayer(index, old.shared.installedLayer(from));
        if (!table.publish(index, requestKey, replyKey, COPY, !old.evictable.isUnconfirmed(from))
                || ConnectionRecord.life(original) != MOVING
                || !ConnectionRecord.changeLife(connection, OPENING, LIVE)) {
            table.abandon(index);
            return NONE;
        }
        table.setPlan(connection, plan == null ? FlowRecord.NO_PLAN : plan.id);
        return index;
    }

    private void copyOperands(Connections old, long original, Connections table, long connection, Plan plan) {
        long from = FlowRecord.operands(
                old.flows, ConnectionRecord.flow(original, plan.reply), plan.operandBytes, operands.address);
        FlowRecord.writeOperands(table.flows, ConnectionRecord.flow(connection, plan.reply), from, plan.operandBytes);
    }
}
