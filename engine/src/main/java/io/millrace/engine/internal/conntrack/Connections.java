package io.millrace.engine.internal.conntrack;

import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.flowtable.internal.Access;
import io.millrace.flowtable.internal.Table;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.TcpState;
import io.millrace.tcp.internal.Side;
import io.millrace.tcp.internal.Tracker;
import org.jspecify.annotations.Nullable;

/**
 * One worker's view of one {@link ConnectionTable}: its hazards, and what it can read under them. A {@code slot} names a flow and
 * an {@code index} a connection; {@code flow} and {@code connection} are their records' addresses.
 */
public final class Connections {
    public static final int NONE = Table.NONE;

    /** The hazard on the flow of the packet in hand. */
    public static final int FLOW = Access.FIRST_HAZARD;

    /** The hazard on the flow that has, or is to have, its reply's key. */
    public static final int REPLY_FLOW = FLOW + 1;

    /** The hazard on a connection that was reached by its index. */
    public static final int VISITED = FLOW + 2;

    /** With the next, the hazards on the flows of a connection that is being copied to a larger table. */
    static final int COPY = FLOW + 3;

    /** Deadlines read in one step of a walk, which costs about as much as a visit to one connection. */
    private static final int STRETCH = 512;

    public final ConnectionTable shared;
    public final Table flows;
    public final Access access;
    public final OuterHeaders outerHeaders;
    public final Extras extras;
    public final Evictable evictable;
    public final boolean fullKeys;

    /** No later than each live connection's expiry. A record is known to be initialised while its time here is set. */
    final TimeTree deadlines;

    final RetireList retireList;
    final Tables tables;
    final Clock clock;

    private final BlockPool records;
    private final int worker;
    private final FlowKey key = new FlowKey();
    private long serial;

    private Connections(ConnectionTable shared, Tables tables, int worker, Clock clock) {
        this.shared = shared;
        this.tables = tables;
        this.worker = worker;
        this.clock = clock;
        flows = shared.flows;
        records = shared.records;
        extras = shared.extras;
        deadlines = shared.deadlines;
        evictable = shared.evictable;
        fullKeys = tables.settings.keyProfile() == KeyProfile.FULL;
        access = new Access(flows, worker);
        outerHeaders = new OuterHeaders(shared, fullKeys);
        retireList = new RetireList(shared);
        serial = shared.firstSerial + worker;
    }

    /** It allocates at a worker's first use of a table, and touches none of the table's memory. */
    static Connections of(ConnectionTable table, Tables tables, int worker, Clock clock) {
        Connections view = table.views[worker];
        if (view == null) {
            table.views[worker] = view = new Connections(table, tables, worker, clock);
        }
        return view;
    }

    public @Nullable Connections predecessor() {
        ConnectionTable other = shared.predecessor;
        return other == null ? null : of(other, tables, worker, clock);
    }

    public @Nullable Connections successor() {
        ConnectionTable other = shared.successor;
        return other == null ? null : of(other, tables, worker, clock);
    }

    public long record(int index) {
        return records.at(index);
    }

    public int indexOf(int slot) {
        return FlowRecord.connection(flows.record(slot));
    }

    public long connectionOf(long flow) {
        return records.at(FlowRecord.connection(flow));
    }

    public long flow(long connection, boolean reply) {
        return flows.record(ConnectionRecord.flow(connection, reply));
    }

    /** The slot with a key, protected, whatever state its connection is in; or {@link #NONE}. */
    int find(FlowKey wanted, int hazard) {
        return access.find(wanted.address, wanted.words(), wanted.hashIn(flows), hazard);
    }

    /** Whether a record's fields are within bounds, though it may have ended. */
    public boolean isInitialised(int index) {
        return deadlines.get(index) != TimeTree.NEVER;
    }

    /** Protects a connection, if it is live. It was live both before and after the hazard, so it cannot have been freed. */
    public boolean visit(int index) {
        if (!isInitialised(index)) {
            return false;
        }
        long state = ConnectionRecord.state(record(index));
        if (!ConnectionRecord.isAliveIn(state)) {
            return false;
        }
        access.protect(ConnectionRecord.flow(record(index), false), VISITED);
        return ConnectionRecord.isStill(record(index), state);
    }

    /**
     * The first index at or after this one that may be in use, or {@link #NONE}. It reads a bounded stretch of the deadlines
     * themselves, and not their tree, in which a suspended thread can hide one.
     */
    public int nextInUse(int from) {
        int end = records.everUsed();
        int index = from;
        while (index < end && index < from + STRETCH && deadlines.get(index) == TimeTree.NEVER) {
            index++;
        }
        return index < end ? index : NONE;
    }

    public long handle(int index) {
        return ConnectionRecord.handle(record(index), index);
    }

    /** The same from creation to end, though a record may be replaced. It rises with each connection that a worker opens. */
    public long identity(int index) {
        long inherited = extras.get(index, Extras.IDENTITY);
        return inherited != 0 ? inherited : ConnectionRecord.serial(record(index));
    }

    public int protocol(long connection) {
        return Keys.proto(FlowRecord.keyHead(flow(connection, false)));
    }

    public long lastSeen(long connection) {
        return Math.max(FlowRecord.lastSeen(flow(connection, false)), FlowRecord.lastSeen(flow(connection, true)));
    }

    /** Null for other protocols. */
    public @Nullable TcpState tcpState(long connection) {
        return protocol(connection) == Wire.TCP ? Tracker.state(ConnectionRecord.tcp(connection)) : null;
    }

    public boolean isClosed(long connection) {
        TcpState state = tcpState(connection);
        return state == TcpState.CLOSED || state == TcpState.RESET;
    }

    /** Whether the tracker has accepted a segment from each end of a TCP connection. */
    boolean hasSeenBothSides(long connection) {
        return Side.hasSent(FlowRecord.tcpSide(flow(connection, false)))
                && Side.hasSent(FlowRecord.tcpSide(flow(connection, true)));
    }

    /** The first moment at which a connection is over, if it stays idle. */
    long expiry(long connection) {
        TcpState state = tcpState(connection);
        boolean twoWay = state != null && hasSeenBothSides(connection);
        long idleSince = Math.max(lastSeen(connection), tables.busyUntil);
        return IdleLimits.after(idleSince, clock.limits.of(protocol(connection), state, twoWay));
    }

    public boolean isOver(long connection) {
        return expiry(connection) <= clock.now;
    }

    /** After a change of TCP state, which may shorten the timeout. A longer one is found when the old deadline comes. */
    public void reschedule(int index) {
        shared.markChanged(index);
        long deadline = deadlines.get(index);
        long expiry = expiry(record(index));
        if (expiry < deadline) {
            deadlines.change(index, deadline, expiry);
        }
    }

    /** The plan of a connection's requests, unless it must be revalidated. */
    public @Nullable Plan currentPlan(int index) {
        Plan plan = tables.plans.current(FlowRecord.planId(flow(record(index), false)));
        return plan == null || (plan.has(Shape.HAS_DEPENDENCIES) && !dependenciesHold(index)) ? null : plan;
    }

    /** For a connection whose plan has dependencies: whether none of its keys has changed since it was evaluated. */
    public boolean dependenciesHold(int index) {
        return tables.dependencies.areUnchanged(
                extras.getKnown(index, Extras.DEPENDENCIES), extras.getKnown(index, Extras.EVALUATED_AT));
    }

    /** Reads ahead for {@link #dependenciesHold}, from some connections' sets of keys. */
    public long touchDependencies(long[] sets, int count) {
        return tables.dependencies.touch(sets, count);
    }

    /** Gives a connection's requests a plan, or none, and keeps the plans' counts of users exact. */
    void setPlan(long connection, int planId) {
        setPlan(connection, planId, MacPairs.NONE);
    }

    void setPlan(long connection, int planId, int macPair) {
        int old = FlowRecord.setPlanId(flow(connection, false), planId, macPair);
        if (old != planId) {
            tables.plans.addUsers(planId, 1);
            tables.plans.addUsers(old, -1);
        }
        if (planId != FlowRecord.NO_PLAN && !ConnectionRecord.isAlive(connection)) {
            setPlan(connection, FlowRecord.NO_PLAN); // another worker has ended it meanwhile
        }
    }

    void setReplyPlan(long connection, int planId, int macPair) {
        FlowRecord.setPlanId(flow(connection, true), planId, macPair);
        // Another worker may have ended it meanwhile, or given it another plan. Each changes the request's first.
        if (planId != FlowRecord.NO_PLAN && FlowRecord.planId(flow(connection, false)) + 1 != planId) {
            FlowRecord.setPlanId(flow(connection, true), FlowRecord.NO_PLAN, MacPairs.NONE);
        }
    }

    /** Reads a connection's first packet. Returns its ingress, or -1 while another worker is replacing its outer headers. */
    public int readRequest(int index, TupleStack request) {
        int slot = ConnectionRecord.flow(record(index), false);
        request.readKey(key.set(flows, slot).address);
        if (!outerHeaders.restore(slot, request)) {
            return -1;
        }
        Keys.restoreUnkeyed(extras.get(index, Extras.UNKEYED), request.groups, request.depth);
        return key.ingress();
    }

    /** Reads one direction's key as its requests have it: as they arrive, or from the reply's key as they leave. */
    public TupleStack readKey(long connection, boolean reply, TupleStack stack) {
        stack.readKey(key.set(flows, ConnectionRecord.flow(connection, reply)).address);
        if (reply) {
            stack.reverse();
        }
        return stack;
    }

    /** The key of one direction, valid until the next call. */
    public FlowKey keyOf(long connection, boolean reply) {
        return key.set(flows, ConnectionRecord.flow(connection, reply));
    }

    /**
     * The first step of an insert: takes a record, which is opening, and a slot for each key. Returns its index, or {@link
     * #NONE} if the table has no room.
     */
    int allocate(FlowKey request, FlowKey reply) {
        int index = records.take();
        if (index == NONE) {
            return NONE;
        }
        int replySlot = access.claim(reply.address, reply.words(), reply.hashIn(flows));
        int slot = access.claim(request.address, request.words(), request.hashIn(flows));
        ConnectionRecord.init(record(index), serial += shared.views.length, clock.now, slot, replySlot);
        if (slot == NONE || replySlot == NONE) {
            retireList.add(index);
            return NONE;
        }
        FlowRecord.init(flows.record(replySlot), index, true, clock.now);
        FlowRecord.init(flows.record(slot), index, false, clock.now);
        outerHeaders.init(replySlot);
        outerHeaders.init(slot);
        return index;
    }

    /** The second step: puts both flows in the table, under a hazard and the next. False if another has either key. */
    boolean publish(int index, FlowKey request, FlowKey reply, int hazard, boolean confirmed) {
        long connection = record(index);
        if (!publish(ConnectionRecord.flow(connection, true), reply, hazard + 1)
                || !publish(ConnectionRecord.flow(connection, false), request, hazard)) {
            return false;
        }
        Confirmation.begin(this, index, confirmed);
        deadlines.set(index, expiry(connection));
        return true;
    }

    private boolean publish(int slot, FlowKey of, int hazard) {
        return access.publish(slot, of.address, of.words(), of.hashIn(flows), hazard);
    }

    /** Takes back an insert that has not made its connection live. */
    void abandon(int index) {
        ConnectionRecord.changeLife(record(index), ConnectionRecord.OPENING, ConnectionRecord.ENDED);
        unlink(index);
        retireList.add(index);
    }

    /** Takes an ended connection out of the table. Its plans go first, for a burst that has found its flows already. */
    void unlink(int index) {
        long connection = record(index);
        setPlan(connection, FlowRecord.NO_PLAN);
        FlowRecord.clearPlanId(flow(connection, true));
        flows.retire(ConnectionRecord.flow(connection, false));
        flows.retire(ConnectionRecord.flow(connection, true));
        deadlines.clear(index);
        Confirmation.end(this, index);
    }

    /** For reading ahead. */
    public long deadlineAddress(int index) {
        return deadlines.addressOf(index);
    }
}
