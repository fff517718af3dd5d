package io.millrace.engine.internal.datapath;

import io.millrace.engine.Action;
import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Counts;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.observe.Accounts;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.slowpath.Segments;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.PlainFrame;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.internal.EndpointRewrite;
import io.millrace.vm.internal.Martians;
import io.millrace.vm.internal.RewriteAndWrap;

/**
 * Forwards {@link PlainFrame}s that hit a flow with a fused program, which is most traffic, without ever parsing them.
 *
 * <p>It works on runs of packets that share a plan, with a short loop for each stage. A loop so has one plan's constants
 * and few live values, and the JIT compiler keeps it in registers; one loop that did everything spilled them, and was
 * much slower ({@code nat}, 1,024 flows). A fused program has no effect on any connection, so the order of the packets
 * matters only within a stage.
 */
final class PlainPath {
    private final Connections table;
    private final Clock clock;
    private final Plans plans;
    private final Accounts accounts;
    private final PlanOperands planOperands = new PlanOperands();
    private final BurstLookup lookup;
    private final Tracking tracking;
    private final Executor executor;
    private final Packet packet = new Packet();
    private final Scratch operands = new Scratch(FlowRecord.MAX_OPERAND_BYTES);
    private final Prefetcher prefetcher;
    private final long[] frames;
    private final long[] flows;

    /** The first descriptor of the burst in hand. */
    private long descriptors;
    /** Which of its packets are plain and have a flow, a bit each. */
    private long hits;

    PlainPath(
            Connections table,
            Clock clock,
            Plans plans,
            BurstLookup lookup,
            long[] frames,
            Prefetcher prefetcher,
            Tracking tracking,
            Executor executor,
            Accounts accounts) {
        this.table = table;
        this.clock = clock;
        this.plans = plans;
        this.accounts = accounts;
        this.lookup = lookup;
        this.frames = frames;
        this.prefetcher = prefetcher;
        this.tracking = tracking;
        this.executor = executor;
        flows = lookup.records;
    }

    void begin(long firstDescriptor, long plainHits) {
        descriptors = firstDescriptor;
        hits = plainHits;
    }

    /** Forwards a run that starts at {@code from} and ends by {@code limit}, and returns its end. It may be empty. */
    int forward(int from, int limit) {
        int last = Math.min(limit, from + Long.numberOfTrailingZeros(~(hits >>> from)));
        Plan plan = last == from
                        || (PlainFrame.isTcp(frames[from])
                                && Segments.opensOrCloses(
                                        Memory.u8(frames[from] + PlainFrame.TRANSPORT + Wire.TCP_FLAGS)))
                ? null
                : plans.current(FlowRecord.fastPlanId(flows[from]));
        if (plan == null || (plan.rewrite == null && plan.wrap == null)) {
            return from;
        }
        int end = admit(from, last, plan.id);
        end = table.fullKeys ? matchMacs(from, end, plan.id) : end;
        end = plan.has(Shape.HAS_DEPENDENCIES) ? checkDependencies(from, end) : end;
        end = track(from, end, plan);
        long bytes = count(from, end, Descriptor.FORWARDED | plan.egress);
        accounts.received(plan.twin.egress, end - from, bytes);
        if (plan.policer != null && !conforms(plan.policer, from, end)) {
            for (int i = from; i < end; i++) {
                interpret(plan, i, false);
            }
        } else if (plan.rewrite != null) {
            rewrite(plan.rewrite, from, end);
            accounts.sent(plan.egress, end - from, bytes);
        } else if (plan.wrap != null) {
            wrap(plan, plan.wrap, from, end);
        }
        return end;
    }

    /** Returns the first packet whose flow has another plan or may have expired, whose TTL may, or that is no unicast. */
    private int admit(int from, int limit, int planId) {
        long surelyAliveSince = clock.surelyAliveSince();
        for (int i = from; i < limit; i++) {
            long flow = flows[i];
            if (FlowRecord.fastPlanId(flow) != planId
                    || FlowRecord.lastSeen(flow) < surelyAliveSince
                    || PlainFrame.isOnLastHop(frames[i])
                    || Martians.isToLinkGroup(frames[i])) {
                return i;
            }
        }
        return limit;
    }

    private int matchMacs(int from, int limit, int planId) {
        int i = from;
        while (i < limit && table.outerHeaders.matchesPlain(lookup.slot(i), planId, frames[i])) {
            i++;
        }
        return i;
    }

    private int checkDependencies(int from, int limit) {
        int i = from;
        while (i < limit && table.dependenciesHold(FlowRecord.connection(flows[i]))) {
            i++;
        }
        return i;
    }

    /** Returns the first segment that opens, closes or is to be dropped. */
    private int track(int from, int limit, Plan plan) {
        int i = trackAlone(from, limit);
        while (i < limit && trackWithPeer(i, plan)) {
            i = trackAlone(i + 1, limit);
        }
        return i;
    }

    /** Returns the first segment that needs more than its own flow's cache line. */
    private int trackAlone(int from, int limit) {
        for (int i = from; i < limit; i++) {
            long frame = frames[i];
            if (PlainFrame.isTcp(frame)
                    && !Tracking.trackAlone(flows[i], frame + PlainFrame.TRANSPORT, PlainFrame.transportBytes(frame))) {
                return i;
            }
        }
        return limit;
    }

    private boolean trackWithPeer(int i, Plan plan) {
        prefetcher.connections(i);
        int segmentBytes = PlainFrame.transportBytes(frames[i]);
        return tracking.trackOrdinary(
                table, flows[i], plan, frames[i] + PlainFrame.TRANSPORT, segmentBytes, segmentBytes);
    }

    /** Also gives each the result that it has unless the interpreter says otherwise. Returns their bytes. */
    private long count(int from, int end, int result) {
        long now = clock.now;
        long sum = 0;
        for (int i = from; i < end; i++) {
            int bytes = Descriptor.wireLength(descriptor(i));
            FlowRecord.setLastSeen(flows[i], now);
            Counts.add(table, flows[i], bytes, ipBytes(i));
            Descriptor.setResult(descriptor(i), result);
            sum += bytes;
        }
        return sum;
    }

    /** A run comes at one moment, so it conforms as a whole exactly when each packet would: one charge does ({@code nat-metered}). */
    private boolean conforms(Action.Policer policer, int from, int end) {
        int ipBytes = 0;
        for (int i = from; i < end; i++) {
            ipBytes += ipBytes(i);
        }
        return executor.tryConform(policer, ipBytes, clock.now);
    }

    private void rewrite(EndpointRewrite rewrite, int from, int end) {
        for (int i = from; i < end; i++) {
            rewrite.apply(frames[i], FlowRecord.firstOperands(flows[i]), PlainFrame.isTcp(frames[i]));
        }
    }

    private void wrap(Plan plan, RewriteAndWrap wrap, int from, int end) {
        prefetcher.noteOperands(plan, end - from);
        int packets = 0;
        int bytes = 0;
        for (int i = from; i < end; i++) {
            long descriptor = descriptor(i);
            long frame = frames[i];
            long values = FlowRecord.operands(table.flows, lookup.slot(i), plan.operandBytes, operands.address);
            int length = Descriptor.missing(descriptor) != 0
                    ? 0
                    : wrap.apply(frame, Descriptor.headroom(descriptor), values, PlainFrame.isTcp(frame));
            if (length == 0) {
                interpret(plan, i, true);
            } else {
                Descriptor.grow(descriptor, wrap.growth(), length);
                packets++;
                bytes += length;
            }
        }
        accounts.sent(plan.egress, packets, bytes);
    }

    private void interpret(Plan plan, int i, boolean passedPolicer) {
        int frameBytes = Descriptor.wireLength(descriptor(i));
        int ipBytes = ipBytes(i);
        Descriptor.load(descriptor(i), packet);
        packet.parse();
        int result = executor.run(plan, packet, planOperands.ofFlow(table, lookup.slot(i)), passedPolicer);
        if (!Tracking.isSent(result)) {
            Counts.subtract(table, flows[i], frameBytes, ipBytes);
        }
        tracking.noteResult(table, lookup.slot(i), result);
        accounts.settle(descriptor(i), packet, result);
    }

    private int ipBytes(int i) {
        return Wire.IPV4_BYTES + PlainFrame.transportBytes(frames[i]);
    }

    private long descriptor(int i) {
        return descriptors + (long) i * Descriptor.BYTES;
    }
}
