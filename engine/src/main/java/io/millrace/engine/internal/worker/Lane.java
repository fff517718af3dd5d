package io.millrace.engine.internal.worker;

import io.millrace.engine.Address;
import io.millrace.engine.internal.Core;
import io.millrace.engine.internal.judge.Judge;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.Datagrams;
import io.millrace.engine.internal.state.Envelopes;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.engine.internal.state.Graveyard;
import io.millrace.engine.internal.state.IdleLimits;
import io.millrace.engine.internal.worker.Tally.Count;
import io.millrace.flowtable.internal.Access;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Arena;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What the stages of one worker's pipeline share: its clock, its counters, and its ways into the engine's memory. */
@SuppressWarnings("NullAway.Init") // the constructor takes a site in hand
final class Lane {
    /** The hazard on the flow of the packet in hand. */
    static final int FLOW = Access.FIRST_HAZARD;
    /** The hazard on the flow that has, or is to have, its reply's key. */
    static final int REPLY_FLOW = FLOW + 1;
    /** The hazard on a connection that was reached by its index. */
    static final int VISITED = FLOW + 2;

    /** The hazards on the two flows of a connection that is being copied to a larger table. */
    static final int COPY = FLOW + 3;

    static final int REPLY_COPY = FLOW + 4;

    final Core core;
    final int thread;
    final Tally tally = new Tally();
    final Tracer tracer = new Tracer(this);
    final Confirmation confirmation = new Confirmation(this);
    final Framing framing;
    final Accounts accounts;
    final Mappings mappings;
    final Datagrams datagrams;
    final Judge judge;
    final boolean fullKeys;

    // The table in hand, and the parts of its site. A call begins with the newest.
    Site site;
    Connections connections;
    Table flows;
    Access access;
    Envelopes envelopes;
    Graveyard graveyard;

    /** Stored so that the loads that warm the cache are not optimised away. */
    long touched;

    long now = Long.MIN_VALUE;
    /** As they were when the call began. */
    IdleLimits idleLimits;

    private final Arena.Gate gate;
    private Site home;
    private @Nullable Site away;
    private volatile int epoch;
    private long serial;
    /** The id of the thread that is in a call, or 0. Only that thread can rely on it. */
    private long caller;

    Lane(Core core, int thread) {
        this.core = core;
        this.thread = thread;
        fullKeys = core.settings.keyProfile() == KeyProfile.FULL;
        idleLimits = core.idleLimits();
        gate = core.arena.newGate();
        accounts = new Accounts(core.ports, thread, tally, tracer);
        framing = new Framing(core.ports);
        mappings = new Mappings(core.nat, thread, () -> now, this::isVirtual);
        datagrams = new Datagrams(core.datagrams, thread);
        epoch = core.epoch.get();
        home = new Site(core.connections, thread, fullKeys);
        use(home);
        serial = core.firstSerial + thread;
        judge = new Judge(core.ports, core.plans, core.services, mappings, this::report);
    }

    void enter(long nowNanos) {
        gate.enter();
        caller = Thread.currentThread().getId();
        if (epoch != core.epoch.get()) {
            followGrowth();
        }
        advanceTo(nowNanos);
        IdleLimits limits = core.idleLimits();
        if (idleLimits != limits) { // spares the collector's write barrier
            idleLimits = limits;
        }
    }

    /** Makes another table the one in hand: the newest's predecessor or successor, or the newest again. */
    void use(Connections table) {
        if (table != connections) {
            if (table != home.connections && (away == null || away.connections != table)) {
                away = new Site(table, thread, fullKeys);
            }
            use(table == home.connections ? home : Objects.requireNonNull(away));
        }
    }

    /** Takes the larger table in hand, if this one has been outgrown. */
    boolean useSuccessor() {
        Connections successor = connections.successor;
        if (successor != null) {
            use(successor);
        }
        return successor != null;
    }

    /** Whether a table's memory is there for the rest of this call. */
    boolean reaches(Connections table) {
        return table == home.connections
                || table == home.connections.predecessor
                || table == home.connections.successor;
    }

    /** The table at which a walk over all connections begins. */
    Connections oldestTable() {
        return Objects.requireNonNullElse(home.connections.predecessor, home.connections);
    }

    /** Whether no call that began before this epoch is still going on. */
    boolean hasReached(int wanted) {
        return gate.get() == 0 || epoch == wanted;
    }

    /** Never another worker's, and never 0. */
    long nextSerial() {
        return serial += core.settings.maxWorkers();
    }

    boolean isInCall() {
        return gate.get() != 0;
    }

    boolean isCalledByThisThread() {
        return caller == Thread.currentThread().getId();
    }

    void requireIdle() {
        if (isInCall()) {
            throw new IllegalStateException("a worker cannot be closed while it is in a call");
        }
    }

    void advanceTo(long nowNanos) {
        if (nowNanos > now) {
            now = nowNanos;
        }
    }

    /** A flow seen since then is alive, whichever timeout it has. */
    long surelyAliveSince() {
        return Math.max(now, Long.MIN_VALUE + idleLimits.shortest) - idleLimits.shortest;
    }

    /** Takes a packet back out of its protected flow's counts, unless its program has forwarded or held it. */
    void uncountUnlessSent(int slot, int bytes, int result) {
        if (!Descriptor.isForwarded(result) && result != Descriptor.HELD) {
            long flow = flows.record(slot);
            ConnectionRecord.addCounts(connections.of(flow), FlowRecord.isReply(flow), -1, -bytes);
        }
    }

    /** Reads what a new flow will be written to. Five-tuple keys mostly leave the spill untouched, and so uncommitted. */
    long touchVacancy(long hash) {
        return fullKeys ? flows.touchVacancyAndSpill(hash) : flows.touchVacancy(hash);
    }

    /** Leaves word of a drop in a protected flow's connection. */
    void noteResult(int slot, int result) {
        if (Descriptor.verdictOf(result) == Verdict.DROP) {
            ConnectionRecord.noteDrop(connections.of(flows.record(slot)), Descriptor.reasonOf(result), now);
        }
    }

    void leave() {
        judge.leases.release(); // there are none, unless a fault cut a packet short
        home.access.release();
        if (away != null) {
            away.access.release();
            use(home);
        }
        mappings.releaseHazards();
        datagrams.release();
        caller = 0;
        gate.leave();
    }

    /** The one time that a worker allocates for a larger table. It touches none of the last one, which may be gone. */
    private void followGrowth() {
        int latest = core.epoch.get();
        Connections newest = core.connections;
        if (newest != home.connections) {
            Site last = home;
            home = away != null && away.connections == newest ? away : new Site(newest, thread, fullKeys);
            away = last;
            use(home);
        }
        if (newest.predecessor == null) {
            away = null;
        }
        epoch = latest;
    }

    private boolean isVirtual(Address address, int proto, int port) {
        return judge.isVirtual(address, proto, port);
    }

    private void use(Site next) {
        site = next;
        connections = next.connections;
        flows = connections.flows;
        access = next.access;
        envelopes = next.envelopes;
        graveyard = next.graveyard;
    }

    /** Passes on what user code threw. */
    void report(Throwable error) {
        tally.increment(Count.ERRORS);
        long errors = tally.get(Count.ERRORS);
        Consumer<Throwable> handler = core.settings.onError();
        if (handler != null) {
            try {
                handler.accept(error);
                return;
            } catch (Throwable e) {
                error = e;
            }
        }
        if (Long.bitCount(errors) == 1) {
            System.getLogger("io.millrace.engine")
                    .log(System.Logger.Level.ERROR, "a layer or callback failed (" + errors + " so far)", error);
        }
    }
}
