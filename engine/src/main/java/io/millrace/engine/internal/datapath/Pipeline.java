package io.millrace.engine.internal.datapath;

import io.millrace.engine.Layer;
import io.millrace.engine.internal.base.ClockGuard;
import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Conntrack;
import io.millrace.engine.internal.conntrack.FlowKey;
import io.millrace.engine.internal.conntrack.Sweeper;
import io.millrace.engine.internal.observe.Accounts;
import io.millrace.engine.internal.observe.Tracer;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.slowpath.Evaluator;
import io.millrace.engine.internal.slowpath.Upcall;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.parser.DropReason;
import io.millrace.parser.Link;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Packet;
import io.millrace.vm.internal.Outliner;
import java.lang.invoke.MethodHandles;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What one worker does with bursts: process, install, resend and poll. The caller has entered the engine. */
public final class Pipeline {
    /** Parsing, looking up or acting. */
    interface Stage {
        /** Takes and returns a set of packets, a bit each. */
        long run(Pipeline pipeline, Frames frames, long packets, @Nullable Layer standIn);
    }

    private static final Stage PARSE =
            outline((pipeline, frames, none, standIn) -> pipeline.fastPath.parser.writeKeys(frames));
    private static final Stage LOOK_UP =
            outline((pipeline, frames, longKeys, standIn) -> pipeline.fastPath.lookUp(frames, longKeys));
    private static final Stage ACT = outline(
            (pipeline, frames, found, standIn) -> pipeline.fastPath.act(frames, found, standIn, pipeline.tracer));

    /** The most connections that one poll looks at, for expiry and for each walk: some tens of microseconds. */
    private static final int POLL_BUDGET = 64;

    /** Past this many waiting packets a poll ends no connection, since the RSTs of a mass expiry would overflow. */
    private static final int OUTBOX_BACKLOG = 1024;

    private static final Layer PASS = decision -> {};
    private static final Layer NO_CONNECTION = decision -> decision.drop(DropReason.NO_CONNECTION);

    private final Conntrack conntrack;
    private final Clock clock;
    private final Ports ports;
    private final ExceptionRing exceptions;
    private final Sweeper sweeper;
    private final Dispatcher dispatcher;
    private final Upcall upcall;
    private final Executor executor;
    private final Outbox outbox;
    private final Holders holders;
    private final Accounts accounts;
    private final Tracer tracer;
    private final Function<Connections, FastPath> newFastPath;
    private final Packet packet = new Packet();
    private final ClockGuard clockGuard = new ClockGuard();
    private FastPath fastPath;

    public Pipeline(
            Conntrack conntrack,
            Ports ports,
            ExceptionRing exceptions,
            Sweeper sweeper,
            Dispatcher dispatcher,
            Upcall upcall,
            Executor executor,
            Outbox outbox,
            Holders holders,
            Accounts accounts,
            Tracer tracer,
            Function<Connections, FastPath> newFastPath) {
        this.conntrack = conntrack;
        this.ports = ports;
        this.exceptions = exceptions;
        this.sweeper = sweeper;
        this.dispatcher = dispatcher;
        this.upcall = upcall;
        this.executor = executor;
        this.outbox = outbox;
        this.holders = holders;
        this.accounts = accounts;
        this.tracer = tracer;
        this.newFastPath = newFastPath;
        clock = conntrack.clock;
        fastPath = newFastPath.apply(conntrack.newest());
    }

    public void process(Frames frames, long now, boolean fast) {
        checkClock(Math.max(now, frames.time(0)));
        run(frames, fast, null, 0);
    }

    public void resend(Frames frames, boolean fast) {
        long refused = 0;
        for (int i = 0; i < frames.size; i++) {
            refused |= Descriptor.verdictOf(Descriptor.result(frames.descriptor(i))) == Verdict.DROP ? 1L << i : 0;
            untag(frames.descriptor(i));
        }
        run(frames, fast && refused == 0, PASS, refused);
    }

    /** Returns the connection's handle, or 0. */
    public long install(Frames frames, int index, Layer layer) {
        long descriptor = frames.descriptor(index);
        untag(descriptor);
        frames.version++;
        frames.writeBack();
        frames.busy = true;
        try {
            packet.parse();
            int refusal = dispatcher.install(upcall.begin(packet, Descriptor.port(descriptor), null, null), layer);
            Descriptor.setResult(descriptor, refusal);
            return refusal != 0 ? 0 : upcall.outcome.table.handle(upcall.outcome.table.indexOf(upcall.outcome.slot));
        } finally {
            frames.busy = false;
        }
    }

    /** Returns the work done. */
    public int poll(Frames out, long now) {
        checkClock(now);
        int work = dispatcher.releaseFragments(upcall);
        work += outbox.queue.size() < OUTBOX_BACKLOG ? sweeper.poll(POLL_BUDGET) : 0;
        // No more than can leave now, or the outbox would become a second queue behind the shaper's.
        work += holders.release(clock.now, Math.max(0, out.capacity - out.size - outbox.queue.size()), executor);
        for (int taken = 0;
                outbox.queue.size() > 0 && out.size < out.capacity && taken < POLL_BUDGET;
                taken++, work++) {
            sendNext(out);
        }
        conntrack.freeRetired();
        return work;
    }

    public long nextDeadline() {
        return outbox.queue.size() > 0
                ? clock.now
                : Math.min(sweeper.nextDeadline(), Math.min(dispatcher.nextDeadline(), holders.nextDeadline()));
    }

    public int heldPackets() {
        return outbox.queue.size() + dispatcher.heldFragments() + holders.size();
    }

    public boolean isInL1(FlowKey key, int slot) {
        return fastPath().isInL1(key, slot);
    }

    /** Forgets the packets that it holds. It touches none of the engine's memory, which may be gone. */
    public void clear() {
        dispatcher.forgetFragments();
        outbox.queue.clear();
        holders.clear();
    }

    /** {@code refused} has a bit for each packet whose verdict is a refused install's. */
    private void run(Frames frames, boolean fast, @Nullable Layer standIn, long refused) {
        frames.version++;
        frames.busy = true;
        try {
            FastPath stages = fastPath();
            boolean traced = tracer.begin(frames);
            long longKeys = fast ? PARSE.run(this, frames, 0, standIn) : 0;
            lap(traced);
            long found = fast ? LOOK_UP.run(this, frames, longKeys, standIn) : 0;
            lap(traced);
            long missed = fast ? ACT.run(this, frames, found, standIn) : bypass(frames, refused, standIn);
            lap(traced);
            accounts.lookedUp(frames.size, missed, stages.foundInL1());
            if (traced) {
                tracer.report(frames, missed, stages.foundInL1());
            }
        } finally {
            frames.busy = false;
            frames.writeBack(); // so that no packet is forwarded without its edits
        }
    }

    private void lap(boolean traced) {
        if (traced) {
            tracer.lap();
        }
    }

    /** Sends every packet to the slow path. One that no install could open may yet follow a connection, as a fragment or an error. */
    private long bypass(Frames frames, long refused, @Nullable Layer standIn) {
        for (int i = 0; i < frames.size; i++) {
            long descriptor = frames.descriptor(i);
            int refusal = (refused >>> i & 1) != 0 ? Descriptor.result(descriptor) : 0;
            clock.advanceTo(frames.time(i));
            Descriptor.load(descriptor, packet);
            packet.parse();
            accounts.received(Descriptor.port(descriptor), Descriptor.wireLength(descriptor));
            upcall.begin(
                    packet, Descriptor.port(descriptor), refusal == 0 ? standIn : NO_CONNECTION, tracer.traceOf(i));
            boolean stays = refusal != 0 && refusal != Descriptor.dropped(DropReason.NO_CONNECTION);
            accounts.settle(descriptor, packet, stays ? refusal : dispatcher.dispatch(upcall));
        }
        return BurstLookup.firstBits(frames.size);
    }

    private void sendNext(Frames out) {
        Packet next = outbox.queue.take();
        long time = outbox.queue.time;
        int port = outbox.queue.port;
        int result = Descriptor.FORWARDED | port;
        if (port > Descriptor.MAX_PORT) { // it has layers yet to cross
            next.parse();
            upcall.begin(next, port & ~Outbox.GENERATED, null, null);
            result = (port & Evaluator.MIRRORED) != 0
                    ? dispatcher.dispatchMirrored(upcall)
                    : (port & Outbox.GENERATED) != 0
                            ? dispatcher.dispatchGenerated(upcall)
                            : dispatcher.dispatch(upcall);
        }
        if (Descriptor.isForwarded(result)
                && ports.require(Descriptor.egressOf(result)).isRemoved()) {
            result = Descriptor.dropped(DropReason.UNKNOWN_PORT);
        }
        result = accounts.settleLate(next, port, result);
        if (Descriptor.isForwarded(result)) {
            int origin = Descriptor.origin(Descriptor.egressOf(result), next.ethernet ? Link.ETHERNET : Link.IP, 0);
            int index = out.addCopy(next.address, next.length, origin);
            Descriptor.setMissing(out.descriptor(index), next.missing);
            Descriptor.setResult(out.descriptor(index), result);
            out.setTime(index, time);
        }
    }

    private void checkClock(long given) {
        if (clockGuard.mustGoBack(clock.now, given)) {
            sweeper.reportWrongTime(ClockGuard.wrongSince(given));
            clock.now = given;
            dispatcher.recheckFragments();
        }
    }

    /** It allocates once for each table. */
    private FastPath fastPath() {
        if (fastPath.table != conntrack.newest()) {
            fastPath = newFastPath.apply(conntrack.newest());
        }
        return fastPath;
    }

    /** Takes the exception queue's tag off a packet that comes back from a controller, and leaves it loaded. */
    private void untag(long descriptor) {
        Descriptor.load(descriptor, packet);
        exceptions.unmark(packet);
        Descriptor.store(descriptor, packet);
    }

    private static Stage outline(Stage stage) {
        return Outliner.outline(MethodHandles.lookup(), Stage.class, stage);
    }
}
