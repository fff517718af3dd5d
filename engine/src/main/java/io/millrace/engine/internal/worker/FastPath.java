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
import io.millrace.vm.internal.EndpointRewrite;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Takes a burst through its stages: parse all, look up all, then track and act on each in order.
 *
 * <p>The lookup comes before any packet of the burst has had its effect. So its answers are only candidates: a packet
 * that finds anything out of the ordinary goes to the slow path, which looks again.
 */
final class FastPath {
    private final Lane lane;
    private final Plans plans;
    private final BurstLookup lookup;
    private final Tracking tracking;
    private final Executor executor;
    private final SlowPath slowPath;
    private final Dispatcher dispatcher;
    private final Packet[] packets = new Packet[Burst.MAX_CAPACITY];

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
        plans = lane.core.plans;
        lookup = new BurstLookup(lane.access);
        Arrays.setAll(packets, i -> new Packet());
    }

    void process(Frames frames) {
        int count = frames.size;
        parsed = missed = settled = 0;
        writeKeys(frames.first, count);
        long found = lookup.lookUp(count);
        long plainHits = found & ~parsed;
        for (int i = forwardPlain(frames.first, 0, count, plainHits);
                i < count;
                i = forwardPlain(frames.first, i + 1, count, plainHits)) {
            finish(frames.descriptor(i), i, (found >>> i & 1) != 0 ? lookup.slot(i) : NONE);
        }
        int misses = Long.bitCount(missed);
        int l1Hits = Long.bitCount(lookup.foundInL1() & ~missed);
        lane.tally.add(Count.L1_HITS, l1Hits);
        lane.tally.add(Count.L2_HITS, count - misses - l1Hits);
        lane.tally.add(Count.MISSES, misses);
        lane.tally.add(Count.SENT, count - Long.bitCount(settled));
    }

    /** With the fast path off. */
    void bypass(Frames frames) {
        for (int i = 0; i < frames.size; i++) {
            long descriptor = frames.descriptor(i);
            lane.advanceTo(Descriptor.time(descriptor));
            Packet packet = parse(descriptor, i);
            settle(descriptor, packet, dispatcher.dispatch(packet, Descriptor.port(descriptor), NONE));
            lane.tally.increment(Count.MISSES);
        }
    }

    private void writeKeys(long first, int count) {
        for (int i = 0; i < count; i++) {
            long descriptor = first + (long) i * Descriptor.BYTES;
            if (!PlainFrame.writeKey(descriptor, lookup.key(i))) {
                parseAndWriteKey(descriptor, i);
            }
        }
    }

    private void parseAndWriteKey(long descriptor, int i) {
        Packet packet = parse(descriptor, i);
        parsed |= 1L << i;
        if (Dispatcher.hasOwnKey(packet)) {
            lookup.setKeyWords(i, Keys.write(packet.groups, packet.depth, Descriptor.port(descriptor), lookup.key(i)));
        } else {
            Memory.putLong(lookup.key(i), Keys.NO_KEY);
        }
    }

    /** Forwards plain frames that hit a flow with a fused program, and returns the index of the first that is not one. */
    private int forwardPlain(long first, int from, int count, long plainHits) {
        long records = lane.flows.records;
        for (int i = from; i < count; i++) {
            if ((plainHits >>> i & 1) == 0) {
                return i;
            }
            long descriptor = first + (long) i * Descriptor.BYTES;
            long frame = Descriptor.address(descriptor);
            int slot = lookup.slot(i);
            long flow = records + (long) slot * FlowRecord.BYTES;
            lane.advanceTo(Descriptor.time(descriptor));
            Plan plan = readyPlan(flow);
            EndpointRewrite rewrite = plan == null ? null : plan.rewrite;
            if (plan == null
                    || rewrite == null
                    || PlainFrame.isOnLastHop(frame)
                    || (lane.fullKeys && !lane.envelopes.matchesPlain(slot, plan.id, frame))) {
                return i;
            }
            boolean tcp = PlainFrame.isTcp(frame);
            int segmentBytes = PlainFrame.transportBytes(frame);
            if (tcp && !tracking.trackOrdinary(flow, plan, frame + PlainFrame.TRANSPORT, segmentBytes, segmentBytes)) {
                return i;
            }
            tracking.count(flow, Descriptor.length(descriptor) + Descriptor.missing(descriptor), lane.now);
            rewrite.apply(frame, FlowRecord.firstOperands(flow), tcp);
            Descriptor.setResult(descriptor, Descriptor.FORWARDED | plan.egress);
        }
        return count;
    }

    /** Any other packet: by the interpreter if it is an ordinary hit, and else by the slow path. */
    private void finish(long descriptor, int i, int slot) {
        lane.advanceTo(Descriptor.time(descriptor));
        Packet packet = (parsed >>> i & 1) != 0 ? packets[i] : parse(descriptor, i);
        Plan plan = slot == NONE ? null : readyPlan(lane.flows.record(slot));
        int result;
        if (plan != null && noteOrdinary(packet, plan, slot)) {
            slowPath.hit = true;
            result = dispatcher.turnRound(packet, executor.run(plan, packet, slot));
        } else {
            result = dispatcher.dispatch(packet, Descriptor.port(descriptor), slot);
        }
        missed |= slowPath.hit ? 0 : 1L << i;
        settled |= 1L << i;
        settle(descriptor, packet, result);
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
        return lane.now - FlowRecord.lastSeen(flow) <= lane.idleLimits.shortest
                ? plans.current(FlowRecord.planId(flow))
                : null;
    }

    private Packet parse(long descriptor, int i) {
        Packet packet = packets[i];
        Descriptor.load(descriptor, packet);
        packet.parse();
        return packet;
    }

    private void settle(long descriptor, Packet packet, int result) {
        Descriptor.store(descriptor, packet);
        Descriptor.setResult(descriptor, result);
        lane.tally.settle(result);
    }
}
