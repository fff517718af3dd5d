package io.millrace.engine.internal.worker;

import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.engine.internal.worker.Tally.Count;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.Burst;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.PlainFrame;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Takes a burst through its stages: parse all, look up all, then track and act on each in order.
 *
 * <p>The lookup comes before any packet of the burst has had its effect. So its answers are only candidates: a packet
 * that finds anything out of the ordinary goes to the slow path, which looks again.
 */
final class FastPath {
    private static final int KEY_BYTES = FlowRecord.LAYOUT.maxKeyWords() * Long.BYTES;

    /** The table that it was made for. */
    final Site site;

    private final Lane lane;
    private final Plans plans;
    private final BurstLookup lookup;
    private final Prefetcher prefetcher;
    private final PlainPath plainPath;
    private final Tracking tracking;
    private final Executor executor;
    private final SlowPath slowPath;
    private final Dispatcher dispatcher;
    private final Packet[] packets = new Packet[Burst.MAX_CAPACITY];
    private final long[] starts = new long[Burst.MAX_CAPACITY];

    // A bit for each packet of the burst in hand.
    private long parsed;
    private long missed;
    private long settled;

    FastPath(Lane lane, Tracking tracking, Executor executor, SlowPath slowPath, Dispatcher dispatcher) {
        this.lane = lane;
        this.tracking = tracking;
        this.executor = executor;
        this.slowPath = slowPath;
        this.dispatcher = dispatcher;
        site = lane.site;
        plans = lane.core.plans;
        lookup = new BurstLookup(lane.access, lane.fullKeys);
        prefetcher = new Prefetcher(lane, lookup, starts, packets);
        plainPath = new PlainPath(lane, lookup, starts, prefetcher, tracking, executor);
        Arrays.setAll(packets, i -> new Packet());
    }

    void process(Frames frames) {
        writeKeys(frames.first, frames.size);
        act(frames, lookup.lookUp(frames.size));
    }

    /** The same stages, timed, for a tracer that has begun. */
    void trace(Frames frames, boolean on, long refused) {
        Tracer tracer = lane.tracer;
        if (on) {
            writeKeys(frames.first, frames.size);
        }
        tracer.lap();
        long found = on ? lookup.lookUp(frames.size) : 0;
        tracer.lap();
        if (on) {
            act(frames, found);
        } else {
            bypass(frames, refused);
        }
        tracer.lap();
        tracer.report(frames, on ? missed : -1L, lookup.foundInL1());
    }

    /** Whether this worker's L1 points to a key's flow. */
    boolean isInL1(long key, int slot) {
        return lookup.isInL1(key, Keys.words(Memory.getLong(key)), slot);
    }

    private void act(Frames frames, long found) {
        int count = frames.size;
        missed = settled = 0;
        prefetcher.begin(found, ~found & BurstLookup.firstBits(count), parsed);
        plainPath.begin(frames.first, found & ~parsed);
        for (int i = 0; i < count; ) {
            lane.advanceTo(frames.time(i));
            int end = plainPath.forward(i, frames.firstAfter(lane.now, i));
            if (end == i) {
                finish(frames.descriptor(i), i, (found >>> i & 1) != 0 ? lookup.slot(i) : NONE);
            }
            i = Math.max(end, i + 1);
        }
        int misses = Long.bitCount(missed);
        int l1Hits = Long.bitCount(lookup.foundInL1() & ~missed);
        lane.tally.add(Count.L1_HITS, l1Hits);
        lane.tally.add(Count.L2_HITS, count - misses - l1Hits);
        lane.tally.add(Count.MISSES, misses);
        lane.tally.add(Count.SENT, count - Long.bitCount(settled | plainPath.settled));
    }

    /** Without the lookup. {@code refused} has a bit for each packet whose verdict is a refused install's. */
    void bypass(Frames frames, long refused) {
        for (int i = 0; i < frames.size; i++) {
            long descriptor = frames.descriptor(i);
            lane.advanceTo(frames.time(i));
            Packet packet = parse(descriptor, i);
            receive(descriptor, i);
            int result = (refused >>> i & 1) != 0
                    ? dispatcher.dispatchRefused(packet, Descriptor.port(descriptor), Descriptor.result(descriptor))
                    : dispatcher.dispatch(packet, Descriptor.port(descriptor), NONE);
            lane.accounts.settle(descriptor, packet, lane.framing.fit(packet, result));
            lane.tally.increment(Count.MISSES);
        }
    }

    private void writeKeys(long first, int count) {
        long others = 0;
        for (int i = 0; i < count; i++) {
            long descriptor = first + (long) i * Descriptor.BYTES;
            starts[i] = Descriptor.address(descriptor);
            if (!PlainFrame.writeKey(descriptor, lookup.keys + (long) i * KEY_BYTES)) {
                others |= 1L << i;
            }
        }
        parsed = others;
        for (; others != 0; others &= others - 1) {
            int i = Long.numberOfTrailingZeros(others);
            parseAndWriteKey(first + (long) i * Descriptor.BYTES, i);
        }
    }

    private void parseAndWriteKey(long descriptor, int i) {
        Packet packet = parse(descriptor, i);
        if (Dispatcher.hasOwnKey(packet)) {
            lookup.setKeyWords(i, Keys.write(packet.groups, packet.depth, Descriptor.port(descriptor), lookup.key(i)));
        } else {
            Memory.putLong(lookup.key(i), Keys.NO_KEY);
        }
    }

    /** Any other packet: by the interpreter if it is an ordinary hit, and else by the slow path. */
    private void finish(long descriptor, int i, int slot) {
        receive(descriptor, i);
        boolean plain = (parsed >>> i & 1) == 0;
        Packet packet = plain ? parse(descriptor, i) : packets[i];
        // So that a SYN or FIN is not interpreted (connections).
        executor.plainFrame = plain ? packet.address : 0;
        Plan plan = slot == NONE ? null : readyPlan(lane.flows.record(slot));
        int result;
        if (plan != null && noteOrdinary(packet, plan, slot)) {
            slowPath.hit = true;
            if (plan.operandBytes > Long.BYTES) {
                prefetcher.noteLongOperands(1);
            }
            result = executor.run(plan, packet, slot);
            lane.uncountUnlessSent(slot, Descriptor.wireLength(descriptor), result);
            lane.noteResult(slot, result);
            result = dispatcher.turnRound(packet, result);
        } else {
            if (slot != NONE) {
                prefetcher.connections(i);
            }
            result = dispatcher.dispatch(packet, Descriptor.port(descriptor), slot);
        }
        executor.plainFrame = 0;
        missed |= slowPath.hit ? 0 : 1L << i;
        settled |= 1L << i;
        lane.accounts.settle(descriptor, packet, lane.framing.fit(packet, result));
    }

    private void receive(long descriptor, int i) {
        lane.accounts.received(Descriptor.port(descriptor), 1, Descriptor.wireLength(descriptor));
        lane.tracer.follow(i);
    }

    private boolean noteOrdinary(Packet packet, Plan plan, int slot) {
        long flow = lane.flows.record(slot);
        lane.envelopes.load(packet.groups, packet.depth);
        if (!lane.envelopes.matches(slot, plan.id) || (plan.guard != 0 && !isLikeFirst(packet, plan, flow))) {
            return false;
        }
        Group inner = packet.innermost();
        int segmentBytes = inner.ipEnd - inner.l4;
        if (Tracking.isSegment(inner)
                && !tracking.trackOrdinary(
                        flow,
                        plan,
                        packet.address + inner.l4,
                        Math.min(segmentBytes, packet.length - inner.l4),
                        segmentBytes)) {
            return false;
        }
        tracking.count(flow, packet.length + packet.missing, lane.now);
        return true;
    }

    private boolean isLikeFirst(Packet packet, Plan plan, long flow) {
        return plan.passesGuard(packet, ConnectionRecord.unkeyed(lane.connections.of(flow)));
    }

    /** The flow's plan, if it is current and the flow has been busy enough to be surely alive. */
    private @Nullable Plan readyPlan(long flow) {
        return FlowRecord.lastSeen(flow) >= lane.surelyAliveSince() ? plans.current(FlowRecord.fastPlanId(flow)) : null;
    }

    private Packet parse(long descriptor, int i) {
        Packet packet = packets[i];
        Descriptor.load(descriptor, packet);
        packet.parse();
        return packet;
    }
}
