package io.millrace.engine.internal;

import io.millrace.engine.Address;
import io.millrace.engine.Explanation;
import io.millrace.engine.Explanation.Lookup;
import io.millrace.engine.Preview;
import io.millrace.engine.internal.base.EndpointKey;
import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.conntrack.Closer;
import io.millrace.engine.internal.conntrack.Committer;
import io.millrace.engine.internal.conntrack.Conntrack;
import io.millrace.engine.internal.conntrack.Evictor;
import io.millrace.engine.internal.conntrack.Mover;
import io.millrace.engine.internal.conntrack.Reservations;
import io.millrace.engine.internal.conntrack.Sweeper;
import io.millrace.engine.internal.datapath.Dispatcher;
import io.millrace.engine.internal.datapath.Executor;
import io.millrace.engine.internal.datapath.FastPath;
import io.millrace.engine.internal.datapath.Forwarder;
import io.millrace.engine.internal.datapath.Holders;
import io.millrace.engine.internal.datapath.Outbox;
import io.millrace.engine.internal.datapath.Pipeline;
import io.millrace.engine.internal.datapath.Resets;
import io.millrace.engine.internal.datapath.Responder;
import io.millrace.engine.internal.datapath.Revalidator;
import io.millrace.engine.internal.datapath.Tracking;
import io.millrace.engine.internal.fragment.Datagrams;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.observe.Accounts;
import io.millrace.engine.internal.observe.BlockReporter;
import io.millrace.engine.internal.observe.DryFinder;
import io.millrace.engine.internal.observe.DrySlowPath;
import io.millrace.engine.internal.observe.ErrorReporter;
import io.millrace.engine.internal.observe.Explainer;
import io.millrace.engine.internal.observe.Previewer;
import io.millrace.engine.internal.observe.Tracer;
import io.millrace.engine.internal.observe.WorkerCounters;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.port.Topology;
import io.millrace.engine.internal.port.Vips;
import io.millrace.engine.internal.slowpath.Admission;
import io.millrace.engine.internal.slowpath.Demux;
import io.millrace.engine.internal.slowpath.Evaluator;
import io.millrace.engine.internal.slowpath.SlowPath;
import io.millrace.engine.internal.slowpath.Upcall;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Tuple;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The parts of one worker, wired together here and nowhere else. No part knows of this class. A call enters the engine's memory
 * with {@link #enter}, and leaves it with {@link #close}, whatever happens.
 */
public final class WorkerSlot implements AutoCloseable {
    public final WorkerCounters counters = new WorkerCounters();
    public final Consumer<Throwable> onError;
    public final Mappings mappings;
    public final Conntrack conntrack;
    public final Closer closer;
    public final Mover mover;
    public final Sweeper sweeper;
    public final Committer committer;
    public final Evaluator evaluator;
    public final Upcall upcall;
    public final Pipeline pipeline;

    private final Core core;
    private final Datagrams datagrams;
    private final Evictor evictor;
    private final EndpointKey endpoint = new EndpointKey();
    private final Tuple called = new Tuple();

    /** The ports by which leases avoid services' ports: those in force, or during a preview those that it tries. */
    private Supplier<Topology> topology;

    WorkerSlot(Core core, int worker) {
        this.core = core;
        Ports ports = core.ports;
        Clock clock = new Clock(core.tables.idleLimits());
        topology = ports::topology;
        onError = new ErrorReporter(counters, core.settings.onError());
        mappings = new Mappings(
                core.nat,
                worker,
                () -> clock.now,
                this::isReserved,
                BlockReporter.of(core.settings, ports, clock, onError));
        datagrams = new Datagrams(core.datagrams, worker);
        conntrack = new Conntrack(core.tables, mappings, worker, clock);

        Tracer tracer = new Tracer(core.taps, ports, worker, clock, onError);
        Accounts accounts = new Accounts(ports, worker, counters, tracer);
        Outbox outbox = new Outbox(clock, accounts);
        Responder responder = new Responder(clock, ports, outbox, counters);

        closer = new Closer(core.tables, mappings, new Resets(ports, responder), onError);
        mover = new Mover(closer);
        sweeper = new Sweeper(conntrack, core.tables, mappings, closer, mover);
        evictor = new Evictor(ports, mappings, closer, sweeper);
        committer = new Committer(closer, sweeper, mover);

        Admission admission = new Admission(ports.uplinkId, topology, onError);
        evaluator =
                new Evaluator(ports, topology, core.plans, core.tables.dependencies, core.services, admission, onError);
        Demux demux = new Demux(conntrack, mover, ports, core.nat, datagrams);
        SlowPath slowPath = new SlowPath(conntrack, mover, evaluator, admission);
        upcall = new Upcall(new Reservations(conntrack, mappings, evictor, false));

        Holders holders = new Holders(worker);
        Executor executor = new Executor(
                clock, ports, core.exceptions, datagrams, responder, outbox, holders, onError, Executor.MAX_NESTING);
        Tracking tracking = new Tracking(clock, ports, core.exceptions, counters);
        Forwarder forwarder = new Forwarder(tracking, executor, committer, counters);
        Dispatcher dispatcher =
                new Dispatcher(clock, demux, slowPath, committer, forwarder, datagrams, outbox, counters);
        Revalidator revalidator = new Revalidator(
                slowPath,
                committer,
                forwarder,
                new Upcall(new Reservations(conntrack, mappings, evictor, false).withoutReclaiming()));
        pipeline = new Pipeline(
                conntrack,
                ports,
                core.exceptions,
                sweeper,
                dispatcher,
                upcall,
                executor,
                outbox,
                holders,
                accounts,
                tracer,
                table -> new FastPath(
                        table,
                        clock,
                        core.plans,
                        ports,
                        mappings,
                        tracking,
                        executor,
                        forwarder,
                        dispatcher,
                        revalidator,
                        upcall,
                        accounts));
    }

    public WorkerSlot enter(long nowNanos) {
        conntrack.enter(nowNanos);
        return this;
    }

    @Override
    public void close() {
        datagrams.release();
        conntrack.leave();
    }

    public Explanation explain(Frames frames, int index, long nowNanos) {
        long descriptor = frames.descriptor(index);
        Explainer.Levels levels =
                (key, slot) -> !core.fastPath ? Lookup.BYPASSED : pipeline.isInL1(key, slot) ? Lookup.L1 : Lookup.L2;
        return dryRun(
                topology,
                Math.max(nowNanos, frames.time(index)),
                slowPath -> new Explainer(core.ports, slowPath, levels, descriptor, conntrack.clock.now)
                        .explain(Descriptor.port(descriptor)));
    }

    public int preview(Previewer previewer, long nowNanos, int budget, Consumer<Preview.Effect> visitor) {
        if (previewer.ports != core.ports) {
            throw new IllegalArgumentException("this preview is another engine's");
        }
        return dryRun(
                () -> previewer.topology, nowNanos, slowPath -> previewer.step(conntrack, slowPath, budget, visitor));
    }

    private boolean isReserved(Address address, int protocol, int port) {
        Vips vips = topology.get().vips;
        return vips.isVirtual(endpoint, address, protocol, port)
                || vips.forwards.reserves(called, address, protocol, port);
    }

    /** Wires the same slow path to parts that change nothing, and puts the clock back afterwards. */
    private <T> T dryRun(Supplier<Topology> ports, long nowNanos, Function<DrySlowPath, T> task) {
        List<String> notes = new ArrayList<>();
        Consumer<Throwable> failures = failure -> notes.add("the layer threw " + failure);
        DryFinder finder = new DryFinder(mover, notes);
        Admission admission = new Admission(core.ports.uplinkId, ports, failures);
        Evaluator dry = new Evaluator(
                core.ports, ports, core.plans, core.tables.dependencies, core.services, admission, failures);
        DrySlowPath slowPath = new DrySlowPath(
                new Demux(conntrack, finder, core.ports, core.nat, datagrams),
                new SlowPath(conntrack, finder, dry, admission),
                dry,
                finder,
                () -> new Upcall(new Reservations(conntrack, mappings, evictor, true)),
                notes);
        long before = conntrack.clock.now;
        Supplier<Topology> inForce = topology;
        try (var call = enter(nowNanos)) {
            topology = ports;
            try {
                return task.apply(slowPath);
            } finally {
                topology = inForce;
                call.conntrack.clock.now = before;
            }
        }
    }

    /** Readies it for another worker. It touches none of the engine's memory, which may be gone. */
    void reset() {
        if (conntrack.isInCall()) {
            throw new IllegalStateException("a worker cannot be closed while it is in a call");
        }
        for (int held = pipeline.heldPackets(); held > 0; held--) {
            counters.drop(DropReason.WORKER_CLOSED);
        }
        pipeline.clear();
        sweeper.reset();
        conntrack.clock.now = Long.MIN_VALUE;
    }
}
