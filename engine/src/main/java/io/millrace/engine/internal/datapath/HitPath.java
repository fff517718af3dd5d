package io.millrace.engine.internal.datapath;

import static io.millrace.engine.internal.datapath.RoutineGroups.IN_ORDER;

import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Counts;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.conntrack.MacPairs;
import io.millrace.engine.internal.observe.Accounts;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.slowpath.Segments;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.FrameShape;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.QuickParser;
import io.millrace.parser.internal.Summary;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.internal.Batch;
import org.jspecify.annotations.Nullable;

/**
 * Forwards a run of packets that the {@link QuickParser} took and that hit a flow, which is most traffic, whatever their ports, plans
 * and shapes. It admits them, tracks them, edits them and counts them, with a short loop for each stage: one loop that did
 * everything ran out of registers.
 *
 * <p>Edits go by {@link RoutineGroups}. Whatever may affect another packet, an action or a step that needs the interpreter, comes
 * afterwards, in the burst's order.
 */
final class HitPath {
    private final Connections table;
    private final Clock clock;
    private final Plans plans;
    private final BurstLookup lookup;
    private final Prefetcher prefetcher;
    private final Tracking tracking;
    private final Executor executor;
    private final Accounts accounts;
    private final Batch batch;
    private final Recipes recipes = new Recipes();
    private final RoutineGroups groups = new RoutineGroups(recipes);
    private final PlanOperands planOperands = new PlanOperands();
    private final Packet packet = new Packet();

    // Packets, a bit each.
    private long candidates;
    private long tunnelled;
    private long bare;

    // Of the run in hand: those whose MACs are still to be checked, the UDP, and those with operands in another line.
    private long unpaired;
    private long datagrams;
    private long far;

    HitPath(
            Connections table,
            Clock clock,
            Plans plans,
            BurstLookup lookup,
            Prefetcher prefetcher,
            Tracking tracking,
            Executor executor,
            Accounts accounts) {
        this.table = table;
        this.clock = clock;
        this.plans = plans;
        this.lookup = lookup;
        this.prefetcher = prefetcher;
        this.tracking = tracking;
        this.executor = executor;
        this.accounts = accounts;
        batch = new Batch(executor);
    }

    /** Each set has a bit for each packet: those that may be forwarded here, and those that are tunnelled or lack Ethernet. */
    void begin(long firstDescriptor, long hits, long inTunnels, long bareIp) {
        batch.descriptors = firstDescriptor;
        candidates = hits;
        tunnelled = inTunnels;
        bare = bareIp;
    }

    /** Forwards a run that starts at {@code from} and ends by {@code limit}, and returns its end. It may be empty. */
    int forward(int from, int limit) {
        int last = Math.min(limit, from + Long.numberOfTrailingZeros(~(candidates >>> from)));
        int admitted = last == from ? from : admit(from, last);
        if (admitted == from) {
            return from;
        }
        long doubtful = (table.fullKeys ? tunnelled | bare | unpaired : tunnelled) & range(from, admitted);
        if ((doubtful & ~tunnelled | far) != 0) {
            prefetcher.spill(doubtful & ~tunnelled, far);
        }
        int end = track(from, matchOuterHeaders(doubtful, admitted));
        long run = range(from, end);
        batch.left = 0;
        long inOrder = groups.edit(range(from, admitted), run, batch);
        count((batch.left | inOrder) == 0 ? run : run & ~editInOrder(inOrder));
        return end;
    }

    // Each stage that tests returns the first packet that fails. No loop over ordinary packets has a call in it, around
    // which the JIT compiler would keep its values in memory.

    /** A packet needs a current plan, and a flow that is surely alive. It is given its result, its operands and its group. */
    private int admit(int from, int limit) {
        recipes.clearIfAPlanHasLapsed();
        unpaired = datagrams = far = 0;
        int i = admitByRecipe(from, limit);
        while (i < limit && admitByPlan(i)) {
            i = admitByRecipe(i + 1, limit);
        }
        return i;
    }

    private int admitByRecipe(int from, int limit) {
        long surelyAliveSince = clock.surelyAliveSince();
        MacPairs pairs = table.shared.macPairs;
        long key = lookup.key(from);
        long bit = 1L << from;
        for (long at = batch.descriptor(from), end = batch.descriptor(limit); at != end; at += Descriptor.BYTES) {
            long flow = BurstLookup.recordOf(key);
            long planWord = FlowRecord.planWord(flow);
            int planId = FlowRecord.fastPlanIdIn(planWord);
            int shape = Summary.shape(Descriptor.summary(at));
            long recipe = recipes.placeOf(planId, shape);
            if (!Recipes.isFor(recipe, planId, shape) || FlowRecord.lastSeen(flow) < surelyAliveSince) {
                return Long.numberOfTrailingZeros(bit);
            }
            if (!pairs.isOfFrame(FlowRecord.macPairIn(planWord), Descriptor.address(at))) {
                unpaired |= bit;
            }
            Descriptor.setResult(at, Recipes.result(recipe));
            Descriptor.setOperands(at, Recipes.operands(recipe, flow));
            int groupAndMarks = Recipes.groupAndMarks(recipe);
            Hit.note(at, flow, planId, groupAndMarks);
            groups.add(Hit.groupIn(groupAndMarks), bit);
            if ((groupAndMarks & Hit.FAR_OPERANDS) != 0) {
                far |= bit;
            }
            datagrams |= bit & -(shape & FrameShape.UDP);
            key += lookup.keyStride;
            bit <<= 1;
        }
        return limit;
    }

    private boolean admitByPlan(int i) {
        long flow = BurstLookup.recordOf(lookup.key(i));
        Plan plan = plans.current(FlowRecord.fastPlanId(flow));
        if (plan == null
                || FlowRecord.lastSeen(flow) < clock.surelyAliveSince()
                || plan.guard != 0
                || (plan.egress & Plan.HAIRPIN) != 0
                || plan.operandBytes > FlowRecord.MAX_OPERAND_BYTES_IN_PLACE
                || (plan.has(Shape.HAS_DEPENDENCIES) && !prefetcher.dependenciesHold(i))) {
            return false;
        }
        long at = batch.descriptor(i);
        int shape = Summary.shape(Descriptor.summary(at));
        int slot = lookup.slot(i);
        long operands = FlowRecord.operandsInPlace(table.flows, slot, plan.operandBytes);
        boolean isFar = !table.flows.isReadByLookup(slot, FlowRecord.keyWords(flow), operands);
        int group = plan.code.concernsHost() ? IN_ORDER : groups.of(plan.routines.known(shape));
        Descriptor.setResult(at, Descriptor.FORWARDED | plan.egress);
        Descriptor.setOperands(at, operands);
        Hit.note(
                at,
                flow,
                plan.id,
                group | (plan.has(Shape.STRICT_TCP) ? Hit.STRICT_TCP : 0) | (isFar ? Hit.FAR_OPERANDS : 0));
        groups.add(group, 1L << i);
        unpaired |= 1L << i;
        far |= isFar ? 1L << i : 0;
        datagrams |= (long) (shape & FrameShape.UDP) << i;
        if ((group != IN_ORDER || plan.code.concernsHost()) && !plan.has(Shape.HAS_DEPENDENCIES)) {
            recipes.add(shape, at, table.flows.strideShift(slot, operands));
        }
        return true;
    }

    /** A packet's outer headers must have been admitted under its plan. A MAC pair shows that for a plain Ethernet frame. */
    private int matchOuterHeaders(long doubtful, int limit) {
        for (long rest = doubtful & ~matchTunnels(doubtful & tunnelled); rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            long at = batch.descriptor(i);
            if (!table.outerHeaders.matches(
                    lookup.slot(i), Hit.planId(at), Descriptor.address(at), Descriptor.summary(at))) {
                return i;
            }
        }
        return limit;
    }

    /** Returns those whose outer headers match at a glance. */
    private long matchTunnels(long packets) {
        long matched = packets;
        for (long rest = packets; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            long at = batch.descriptor(i);
            if (!table.outerHeaders.matchesFirst(
                    lookup.slot(i), Hit.planId(at), Descriptor.address(at), Descriptor.summary(at))) {
                matched &= ~(1L << i);
            }
        }
        return matched;
    }

    /** Stops at a segment that needs the slow path, or after one that sends others there. */
    private int track(int from, int limit) {
        long packets = range(from, limit) & ~datagrams;
        for (long rest = trackAlone(packets); rest != 0; rest = trackAlone(rest & rest - 1)) {
            int i = Long.numberOfTrailingZeros(rest);
            long at = batch.descriptor(i);
            prefetcher.connections(i);
            long flow = Hit.flow(at);
            // Its copy must not reach the exception queue before an earlier packet's punt.
            boolean waits = (groups.inOrder() & range(from, i)) != 0
                    && Segments.opensOrCloses(Memory.u8(transport(at) + Wire.TCP_FLAGS));
            if (waits || !tracking.trackRare(table, flow, Hit.isStrict(at), at)) {
                return i;
            }
            if (FlowRecord.isReply(flow) && FlowRecord.isAnswered(table.flow(table.connectionOf(flow), false))) {
                return i + 1;
            }
        }
        return limit;
    }

    /** Returns the segments from the first that needs more than its own flow's cache line. */
    private long trackAlone(long packets) {
        for (long rest = packets; rest != 0; rest &= rest - 1) {
            long at = batch.descriptor(Long.numberOfTrailingZeros(rest));
            if (!Tracking.trackAlone(
                    Hit.flow(at), Hit.isStrict(at), transport(at), Summary.transportBytes(Descriptor.summary(at)))) {
                return rest;
            }
        }
        return 0;
    }

    /** For some packets, and those that routines have left. Returns all that went to the interpreter, which are done with. */
    private long editInOrder(long unedited) {
        for (long rest = unedited | batch.left; rest != 0; ) {
            int first = Long.numberOfTrailingZeros(rest);
            Plan plan = plans.last(Hit.planId(batch.descriptor(first)));
            long next = 1L << first;
            if ((unedited & next) != 0) {
                next = plan != null && plan.code.calls() != 0 ? alike(rest) : next;
                executor.runCompiled(plan, shapeOf(batch.descriptor(first)), batch, next);
            }
            long left = batch.left & next; // one at most, and the packets after it have not been begun
            if (left != 0) {
                interpret(plan, Long.numberOfTrailingZeros(left));
            }
            rest &= left != 0 ? -left << 1 : ~next;
        }
        return batch.left;
    }

    /** The first of some packets, and those that directly follow it with the same plan and shape. */
    private long alike(long packets) {
        long first = batch.descriptor(Long.numberOfTrailingZeros(packets));
        long rest = packets & packets - 1;
        for (; rest != 0; rest &= rest - 1) {
            long at = batch.descriptor(Long.numberOfTrailingZeros(rest));
            if (Hit.planId(at) != Hit.planId(first) || shapeOf(at) != shapeOf(first)) {
                break;
            }
        }
        return packets & ~rest;
    }

    /** The plan is null if another thread has had time to give its place away. */
    private void interpret(@Nullable Plan plan, int i) {
        long at = batch.descriptor(i);
        long summary = Descriptor.summary(at);
        Descriptor.load(at, packet);
        packet.parse();
        int result = plan == null
                ? Descriptor.dropped(DropReason.CONTENDED)
                : executor.resume(plan, batch.steps[i], packet, planOperands.ofFlow(table, lookup.slot(i)));
        tracking.count(table, Hit.flow(at), result, Summary.frameBytes(summary), Summary.ipBytes(summary));
        tracking.noteResult(table, lookup.slot(i), result);
        accounts.received(Descriptor.port(at), Summary.frameBytes(summary));
        accounts.settle(at, packet, result);
    }

    private void count(long packets) {
        for (long rest = packets; rest != 0; rest &= rest + Long.lowestOneBit(rest)) { // by unbroken stretches
            long first = batch.descriptor(Long.numberOfTrailingZeros(rest));
            long end = batch.descriptor(Long.numberOfTrailingZeros(rest + Long.lowestOneBit(rest)));
            for (long at = countInFlows(first, end); at != end; at = countInFlows(at + Descriptor.BYTES, end)) {
                long summary = Descriptor.summary(at);
                Counts.flush(table, Hit.flow(at), Summary.frameBytes(summary), Summary.ipBytes(summary));
            }
            accounts.forwarded(first, end);
        }
    }

    /** Returns the first descriptor whose flow has no room for its counts, or the end. */
    private long countInFlows(long first, long end) {
        long now = clock.now;
        long at = first;
        for (; at != end; at += Descriptor.BYTES) {
            long flow = Hit.flow(at);
            long summary = Descriptor.summary(at);
            FlowRecord.setLastSeen(flow, now);
            if (!Counts.addInFlow(flow, Summary.frameBytes(summary), Summary.ipBytes(summary))) {
                break;
            }
        }
        return at;
    }

    private static int shapeOf(long descriptor) {
        return Summary.shape(Descriptor.summary(descriptor));
    }

    private static long transport(long descriptor) {
        return Descriptor.address(descriptor) + Summary.transportAt(Descriptor.summary(descriptor));
    }

    private static long range(int from, int end) {
        return BurstLookup.firstBits(end - from) << from;
    }
}
