package io.millrace.engine.internal.worker;

import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.Connection;
import io.millrace.engine.Explanation;
import io.millrace.engine.Layer;
import io.millrace.engine.Preview;
import io.millrace.engine.internal.ClockGuard;
import io.millrace.engine.internal.judge.Judge;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.engine.internal.state.Walk;
import io.millrace.parser.DropReason;
import io.millrace.parser.Link;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Packet;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One worker's stages, wired together. Each call enters the engine's memory, and leaves it whatever happens. */
public final class Pipeline {
    /** The most connections that one poll looks at, for expiry and for each chore: some tens of microseconds. */
    private static final int POLL_BUDGET = 64;

    /** Past this many waiting packets a poll ends no connection, since the RSTs of a mass expiry would overflow. */
    private static final int OUTBOX_BACKLOG = 1024;

    /** "At once", from a worker that has not been told the time. The caller can subtract its clock from it. */
    private static final long LONG_AGO = Long.MIN_VALUE / 2;

    private static final Layer PASS = decision -> {};

    private final Lane lane;
    private final Supplier<String> dump;
    private final Outbox outbox;
    private final Holders holders;
    private final Executor executor;
    private final Sweeper sweeper;
    private final Forwarder forwarder;
    private final Dispatcher dispatcher;
    private final Visitor visitor;
    private final Closer closer;
    private final Opener opener;
    private final Mover mover;
    private final Reconciler reconciler;
    private final Supplier<FastPath> newFastPath;
    private final ClockGuard clockGuard = new ClockGuard();
    private final Evictor evictor;
    private FastPath fastPath;
    private final Packet returned = new Packet();

    Pipeline(Lane lane, Supplier<String> dump) {
        this.dump = dump;
        this.lane = lane;
        outbox = new Outbox(lane);
        Responder responder = new Responder(lane, outbox);
        holders = new Holders(lane.thread);
        executor = new Executor(lane, responder, outbox, holders);
        Tracking tracking = new Tracking(lane);
        visitor = new Visitor(lane);
        closer = new Closer(lane, responder);
        mover = new Mover(lane, visitor, closer);
        sweeper = new Sweeper(lane, visitor, closer, mover);
        evictor = new Evictor(lane, visitor, closer, sweeper);
        lane.judge.leases.reclaimWith(evictor);
        opener = new Opener(lane, closer, sweeper, evictor, mover);
        reconciler = new Reconciler(lane, opener, closer);
        forwarder = new Forwarder(lane, tracking, executor);
        FirstPackets firstPackets = new FirstPackets(lane, forwarder, closer, sweeper, opener, reconciler, mover);
        SlowPath slowPath = new SlowPath(lane, forwarder, firstPackets, closer, reconciler, mover);
        dispatcher = new Dispatcher(lane, slowPath, forwarder, outbox);
        newFastPath = () -> new FastPath(lane, tracking, executor, slowPath, dispatcher);
        fastPath = newFastPath.get();
    }

    public Keeper newKeeper() {
        return new Keeper(lane, visitor, opener, closer);
    }

    Growth newGrowth(List<Lane> lanes) {
        return new Growth(lane, mover, lanes);
    }

    public void process(Frames frames, long now) {
        frames.requireNotBusy();
        lane.enter(now);
        try {
            checkClock(Math.max(now, frames.time(0)));
            run(frames, 0);
        } finally {
            lane.leave();
        }
    }

    public void resend(Frames frames, long now) {
        frames.requireNotBusy();
        lane.enter(now);
        try {
            long refused = 0;
            for (int i = 0; i < frames.size; i++) {
                long descriptor = frames.descriptor(i);
                refused |= Descriptor.verdictOf(Descriptor.result(descriptor)) == Verdict.DROP ? 1L << i : 0;
                unmark(descriptor);
            }
            forwarder.standIn = PASS;
            run(frames, refused);
        } finally {
            forwarder.standIn = null;
            lane.leave();
        }
    }

    public long install(Frames frames, int index, Layer layer, long now) {
        frames.requireNotBusy();
        lane.enter(now);
        try {
            long descriptor = frames.descriptor(index);
            unmark(descriptor);
            frames.version++;
            frames.writeBack();
            frames.busy = true;
            returned.parse();
            int slot = dispatcher.install(returned, Descriptor.port(descriptor), layer);
            Descriptor.setResult(descriptor, slot < 0 ? -slot : 0);
            if (slot < 0) {
                return 0;
            }
            long flow = lane.flows.record(slot);
            return ConnectionRecord.handle(lane.connections.of(flow), FlowRecord.connection(flow));
        } finally {
            frames.busy = false;
            lane.leave();
        }
    }

    public int poll(Frames out, long now) {
        lane.enter(now);
        try {
            checkClock(now);
            int work = dispatcher.releaseFragments();
            if (outbox.queue.size() < OUTBOX_BACKLOG) {
                work += sweeper.expire(POLL_BUDGET) + sweeper.doChores(POLL_BUDGET);
            }
            // No more than can leave now, or the outbox would become a second queue behind the shaper's.
            work += holders.release(lane.now, Math.max(0, out.capacity - out.size - outbox.queue.size()), executor);
            work += drainOutbox(out);
            lane.access.release();
            lane.graveyard.freeUnused();
            return work;
        } catch (RuntimeException | Error internal) {
            attachDump(internal, out);
            throw internal;
        } finally {
            lane.leave();
        }
    }

    public long nextDeadline() {
        lane.enter(Long.MIN_VALUE);
        try {
            long deadline = outbox.queue.size() > 0
                    ? lane.now
                    : Math.min(sweeper.nextDeadline(), Math.min(dispatcher.nextDeadline(), holders.nextDeadline()));
            return deadline == Long.MIN_VALUE ? LONG_AGO : deadline;
        } finally {
            lane.leave();
        }
    }

    public int heldPackets() {
        return outbox.queue.size() + dispatcher.heldFragments() + holders.size();
    }

    public boolean remove(long handle, long now) {
        lane.enter(now);
        try {
            return sweeper.remove(handle);
        } finally {
            lane.leave();
        }
    }

    public @Nullable Snapshot next(Walk walk, long seenSince) {
        lane.enter(Long.MIN_VALUE);
        try {
            Snapshot found = null;
            while (found == null && !walk.done) {
                found = sweeper.step(walk, seenSince);
            }
            return found;
        } finally {
            lane.leave();
        }
    }

    public int walk(Walk walk, long seenSince, long now, int budget, Consumer<Connection> consumer) {
        lane.enter(now);
        try {
            int given = 0;
            for (int seen = 0; seen < budget && !walk.done; seen++) {
                Snapshot found = sweeper.step(walk, seenSince);
                if (found != null) {
                    given++;
                    consumer.accept(found);
                }
            }
            return given;
        } finally {
            lane.leave();
        }
    }

    public Explanation explain(Frames frames, int index, long now) {
        long clock = lane.now;
        lane.enter(now);
        try {
            return new Explainer(lane, mover, opener, evictor, reconciler, fastPath())
                    .explain(frames.descriptor(index), frames.time(index));
        } finally {
            lane.now = clock;
            lane.leave();
        }
    }

    public int preview(Trial trial, long now, int budget, Consumer<Preview.Effect> consumer) {
        long clock = lane.now;
        lane.enter(now);
        try {
            return new Previewer(lane, sweeper, reconciler, trial).step(budget, consumer);
        } finally {
            lane.now = clock;
            lane.leave();
        }
    }

    /** Readies it for another worker. It touches none of the engine's memory, which may be gone. */
    void reset() {
        lane.requireIdle();
        for (int held = heldPackets(); held > 0; held--) {
            lane.tally.drop(DropReason.WORKER_CLOSED);
        }
        dispatcher.forgetFragments();
        outbox.queue.clear();
        holders.clear();
        sweeper.reset();

        lane.now = Long.MIN_VALUE;
    }

    private void checkClock(long given) {
        if (clockGuard.mustGoBack(lane.now, given)) {
            lane.core.chores.reportWrongTime(ClockGuard.wrongSince(given));
            lane.now = given;
            dispatcher.recheckFragments();
        }
    }

    private void run(Frames frames, long refused) {
        frames.version++;
        frames.busy = true;
        boolean fast = lane.core.fastPath && refused == 0;
        try {
            if (lane.tracer.begin(frames)) {
                trace(frames, fast, refused);
            } else if (fast) {
                fastPath().process(frames);
            } else {
                fastPath().bypass(frames, refused);
            }
        } catch (RuntimeException | Error internal) {
            attachDump(internal, frames);
            throw internal;
        } finally {
            lane.accounts.flush();
            frames.busy = false;
            frames.writeBack(); // so that no packet is forwarded without its edits
        }
    }

    private void trace(Frames frames, boolean fast, long refused) {
        try {
            fastPath().trace(frames, fast, refused);
        } finally {
            lane.tracer.end();
        }
    }

    private FastPath fastPath() {
        if (fastPath.site != lane.site) {
            fastPath = newFastPath.get();
        }
        return fastPath;
    }

    private void attachDump(Throwable internal, Frames frames) {
        if (!(internal instanceof OutOfMemoryError)) {
            internal.addSuppressed(new Dump(dump.get(), lane, frames));
        }
    }

    private void unmark(long descriptor) {
        Descriptor.load(descriptor, returned);
        lane.core.exceptions.unmark(returned);
        Descriptor.store(descriptor, returned);
    }

    private boolean leadsToRemovedPort(int result) {
        return Descriptor.isForwarded(result)
                && lane.core.ports.require(Descriptor.egressOf(result)).isRemoved();
    }

    private int drainOutbox(Frames out) {
        PacketQueue queue = outbox.queue;
        int taken = 0;
        for (; queue.size() > 0 && out.size < out.capacity && taken < POLL_BUDGET; taken++) {
            Packet packet = queue.take();
            long time = queue.time;
            int port = queue.port;
            int result = Descriptor.FORWARDED | queue.port;
            if ((queue.port & Judge.MIRRORED) != 0) {
                result = dispatcher.mirror(packet, queue.port);
            } else if ((queue.port & Outbox.GENERATED) != 0) {
                result = dispatcher.turnGenerated(packet, queue.port & ~Outbox.GENERATED);
            } else if ((queue.port & Plan.TURNED) != 0) {
                packet.parse();
                result = dispatcher.dispatch(packet, queue.port, NONE);
            }
            result = leadsToRemovedPort(result)
                    ? Descriptor.dropped(DropReason.UNKNOWN_PORT)
                    : lane.framing.fit(packet, result);
            lane.accounts.settleLate(packet, port, result);
            if (Descriptor.isForwarded(result)) {
                int origin =
                        Descriptor.origin(Descriptor.egressOf(result), packet.ethernet ? Link.ETHERNET : Link.IP, 0);
                int index = out.addCopy(packet.address, packet.length, origin);
                long descriptor = out.descriptor(index);
                Descriptor.setMissing(descriptor, packet.missing);
                out.setTime(index, time);
                Descriptor.setResult(descriptor, result);
            }
        }
        return taken;
    }
}
