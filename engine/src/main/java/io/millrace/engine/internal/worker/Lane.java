package io.millrace.engine.internal.worker;

import io.millrace.engine.internal.Core;
import io.millrace.engine.internal.judge.Judge;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.Datagrams;
import io.millrace.engine.internal.state.Envelopes;
import io.millrace.engine.internal.state.Graveyard;
import io.millrace.engine.internal.state.IdleLimits;
import io.millrace.engine.internal.worker.Tally.Count;
import io.millrace.flowtable.internal.Access;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Arena;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import java.util.function.Consumer;

/** What the stages of one worker's pipeline share: its clock, its counters, and its ways into the engine's memory. */
final class Lane {
    /** The hazard on the flow of the packet in hand. */
    static final int FLOW = Access.FIRST_HAZARD;
    /** The hazard on the flow that has, or is to have, its reply's key. */
    static final int REPLY_FLOW = FLOW + 1;
    /** The hazard on a connection that was reached by its index. */
    static final int VISITED = FLOW + 2;

    final Core core;
    final int thread;
    final Connections connections;
    final Table flows;
    final Tally tally = new Tally();
    final Access access;
    final Envelopes envelopes;
    final Graveyard graveyard;
    final Mappings mappings;
    final Datagrams datagrams;
    final Judge judge;
    final boolean fullKeys;

    /** Stored so that the loads that warm the cache are not optimised away. */
    long touched;

    long now = Long.MIN_VALUE;
    /** As they were when the call began. */
    IdleLimits idleLimits;

    private final Arena.Gate gate;

    Lane(Core core, int thread) {
        this.core = core;
        this.thread = thread;
        connections = core.connections;
        flows = connections.flows;
        fullKeys = core.settings.keyProfile() == KeyProfile.FULL;
        idleLimits = core.idleLimits();
        gate = core.arena.newGate();
        access = new Access(flows, thread);
        mappings = new Mappings(core.nat, thread);
        datagrams = new Datagrams(core.datagrams, thread);
        envelopes = new Envelopes(connections, fullKeys);
        graveyard = new Graveyard(connections);
        judge = new Judge(core.ports, core.plans, core.services, mappings, this::report);
    }

    void enter(long nowNanos) {
        gate.enter();
        advanceTo(nowNanos);
        IdleLimits limits = core.idleLimits();
        if (idleLimits != limits) { // spares the collector's write barrier
            idleLimits = limits;
        }
    }

    void requireIdle() {
        if (gate.get() != 0) {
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

    /** Gives a packet of the caller's burst its result, and counts that. */
    void settle(long descriptor, Packet packet, int result) {
        Descriptor.store(descriptor, packet);
        Descriptor.setResult(descriptor, result);
        tally.settle(result);
    }

    void leave() {
        judge.releaseLeases(); // there are none, unless an Error cut a ruling short
        access.release();
        mappings.releaseHazards();
        datagrams.release();
        gate.leave();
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
            } catch (Exception | StackOverflowError | AssertionError | LinkageError e) {
                error = e;
            }
        }
        if (Long.bitCount(errors) == 1) {
            System.getLogger("io.millrace.engine")
                    .log(System.Logger.Level.ERROR, "a layer or callback failed (" + errors + " so far)", error);
        }
    }
}
