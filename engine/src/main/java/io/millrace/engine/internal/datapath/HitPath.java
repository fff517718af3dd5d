package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Counts;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.conntrack.MacPairs;
import io.millrace.engine.internal.observe.Accounts;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.FrameShape;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.QuickParser;
import io.millrace.parser.internal.Summary;
import io.millrace.vm.internal.Batch;
import io.millrace.vm.internal.Compilation;
import io.millrace.vm.internal.Routine;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Forwards a run of packets that the {@link QuickParser} took and that hit a flow, which is most traffic, whatever their ports, plans
 * and shapes. It admits them, tracks them, edits them and counts them, with a short loop for each stage: one loop that did
 * everything ran out of registers.
 *
 * <p>Edits are grouped by {@link Routine}, since editing one packet has no effect on another. Whatever may have, an action or a step
 * that needs the interpreter, comes afterwards, in the burst's order.
 */
final class HitPath {
    private static final int GROUPS = 256;

    /** The group of the packets that are edited in the burst's order. */
    private static final int IN_ORDER = GROUPS;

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
    private final PlanOperands planOperands = new PlanOperands();
    private final Packet packet = new Packet();

    // For each packet of the burst in hand. None holds a reference, since storing one costs a write barrier.
    private final long[] frames;
    private final long[] summaries;
    private final long[] flows;
    private final long[] planWords = new long[Burst.MAX_CAPACITY];
    private final int[] frameBytes = new int[Burst.MAX_CAPACITY];
    private final int[] groupOf = new int[Burst.MAX_CAPACITY];

    // For each group: its code, and its packets, a bit each.
    private final @Nullable Compilation[] compilations = new Compilation[GROUPS];
    private final long[] members = new long[GROUPS + 1];

    // Packets, a bit each.
    private long candidates;
    private long segments;
    private long strict;

    @SuppressWarnings("UnusedVariable") // stored so that the loads that warm the cache are not optimised away
    private long touched;

    HitPath(
            Connections table,
            Clock clock,
            Plans plans,
            BurstLookup lookup,
            long[] frames,
            long[] summaries,
            Prefetcher prefetcher,
            Tracking tracking,
            Executor executor,
            Accounts accounts) {
        this.table = table;
        this.clock = clock;
        this.plans = plans;
        this.lookup = lookup;
        this.frames = frames;
        this.summaries = summaries;
        this.prefetcher = prefetcher;
        this.tracking = tracking;
        this.executor = executor;
        this.accounts = accounts;
        flows = lookup.records;
        batch = new Batch(executor);
    }

    /** {@code hits} has a bit for each packet that may be forwarded here, and {@code tcp} for each that is TCP. */
    void begin(long firstDescriptor, long hits, long tcp) {
        batch.descriptors = firstDescriptor;
        candidates = hits;
        segments = tcp;
    }

    /** Forwards a run that starts at {@code from} and ends by {@code limit}, and returns its end. It may be empty. */
    int forward(int from, int limit) {
        int last = Math.min(limit, from + Long.numberOfTrailingZeros(~(candidates >>> from)));
        if (last == from) {
            return from;
        }
        int admitted = admit(from, matchOuterHeaders(from, last));
        int end = track(range(from, admitted), admitted);
        long run = range(from, end);
        editGroups(range(from, admitted) & ~members[IN_ORDER], run);
        long later = (batch.left | members[IN_ORDER]) & run;
        long edited = later == 0 ? run : run & ~editInOrder(later);
        count(from, end, edited);
        return end;
    }

    // Each stage that tests returns the first packet that fails.

    /** Reads each packet's plan, under which its outer headers must have been admitted. */
    private int matchOuterHeaders(int from, int limit) {
        long doubtful = table.fullKeys ? unpaired(from, limit) : tunnelled(from, limit);
        long sum = 0;
        for (long rest = doubtful; rest != 0; rest &= rest - 1) {
            sum += table.outerHeaders.touch(lookup.slot(Long.numberOfTrailingZeros(rest)));
        }
        touched = sum;
        for (long rest = doubtful; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            if (!table.outerHeaders.matches(lookup.slot(i), planWords[i], frames[i], summaries[i])) {
                return i;
            }
        }
        return limit;
    }

    /** A tunnelled flow has no pair. */
    private long unpaired(int from, int limit) {
        MacPairs pairs = table.shared.macPairs;
        long doubtful = 0;
        for (int i = from; i < limit; i++) {
            long word = FlowRecord.planWord(flows[i]);
            planWords[i] = word;
            long first = QuickParser.firstMacWord(frames[i], Summary.shape(summaries[i]));
            long second = QuickParser.secondMacWord(frames[i], Summary.shape(summaries[i]));
            doubtful |= pairs.holds(FlowRecord.macPairIn(word), first, second) ? 0 : 1L << i;
        }
        return doubtful;
    }

    private long tunnelled(int from, int limit) {
        long doubtful = 0;
        for (int i = from; i < limit; i++) {
            planWords[i] = FlowRecord.planWord(flows[i]);
            doubtful |= FrameShape.isTunnelled(Summary.shape(summaries[i])) ? 1L << i : 0;
        }
        return doubtful;
    }

    /** A packet needs a current plan, and a flow that is surely alive. It is given its result, its operands and its group. */
    private int admit(int from, int limit) {
        recipes.clearIfAPlanHasLapsed();
        strict = members[IN_ORDER] = 0;
        int i = admitByRecipe(from, limit);
        while (i < limit && admitByPlan(i)) {
            i = admitByRecipe(i + 1, limit);
        }
        return i;
    }

    private int admitByRecipe(int from, int limit) {
        long surelyAliveSince = clock.surelyAliveSince();
        for (int i = from; i < limit; i++) {
            long recipe = recipes.find(FlowRecord.fastPlanIdIn(planWords[i]), Summary.shape(summaries[i]));
            if (recipe == Recipes.NONE || FlowRecord.lastSeen(flows[i]) < surelyAliveSince) {
                return i;
            }
            prepare(i, Recipes.result(recipe), flows[i] + Recipes.operandOffset(recipe));
            join(Recipes.group(recipe), i);
            strict |= Recipes.strictBit(recipe) << i;
        }
        return limit;
    }

    private boolean admitByPlan(int i) {
        long flow = flows[i];
        Plan plan = plans.current(FlowRecord.fastPlanIdIn(planWords[i]));
        if (plan == null
                || FlowRecord.lastSeen(flow) < clock.surelyAliveSince()
                || plan.guard != 0
                || (plan.egress & Plan.HAIRPIN) != 0
                || plan.operandBytes > FlowRecord.MAX_OPERAND_BYTES_IN_PLACE
                || (plan.has(Shape.HAS_DEPENDENCIES) && !table.dependenciesHold(FlowRecord.connection(flow)))) {
            return false;
        }
        long operands = FlowRecord.operandsInPlace(table.flows, lookup.slot(i), plan.operandBytes);
        touched = Memory.getLong(operands);
        prepare(i, Descriptor.FORWARDED | plan.egress, operands);
        strict |= plan.has(Shape.STRICT_TCP) ? 1L << i : 0;

        int shape = Summary.shape(summaries[i]);
        int group = plan.code.calls() == 0 ? groupFor(plan.routines.known(shape)) : IN_ORDER;
        join(group, i);
        if ((group != IN_ORDER || plan.code.calls() != 0)
                && !plan.has(Shape.HAS_DEPENDENCIES)
                && table.flows.isBesideRecord(lookup.slot(i), operands)) {
            int result = Descriptor.FORWARDED | plan.egress;
            recipes.add(plan.id, shape, Recipes.of(result, group, plan.has(Shape.STRICT_TCP), (int) (operands - flow)));
        }
        return true;
    }

    private void prepare(int i, int result, long operands) {
        long descriptor = batch.descriptor(i);
        Descriptor.setResult(descriptor, result);
        frameBytes[i] = Descriptor.length(descriptor);
        batch.setOperands(i, operands);
    }

    /** {@link #IN_ORDER} if the code is not ready, or its group is another's for this run. */
    private int groupFor(@Nullable Compilation compilation) {
        if (compilation == null || compilation.routine() == null) {
            return IN_ORDER;
        }
        int group = compilation.serial & GROUPS - 1;
        if (compilations[group] != compilation && members[group] == 0) {
            compilations[group] = compilation;
            recipes.clear();
        }
        return compilations[group] == compilation ? group : IN_ORDER;
    }

    private void join(int group, int i) {
        members[group] |= 1L << i;
        groupOf[i] = group;
    }

    /** Stops at a segment that is its side's first, or is to be dropped. */
    private int track(long packets, int limit) {
        for (long rest = trackAlone(packets & segments); rest != 0; rest = trackAlone(rest & rest - 1)) {
            int i = Long.numberOfTrailingZeros(rest);
            prefetcher.connections(i);
            int bytes = Summary.transportBytes(summaries[i]);
            if (!tracking.trackOrdinary(table, flows[i], (strict >>> i & 1) != 0, header(i), bytes, bytes)) {
                return i;
            }
        }
        return limit;
    }

    /** Returns the segments from the first that needs more than its own flow's cache line. */
    private long trackAlone(long packets) {
        long exact = strict;
        for (long rest = packets; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            if (!Tracking.trackAlone(
                    flows[i], (exact >>> i & 1) != 0, header(i), Summary.transportBytes(summaries[i]))) {
                return rest;
            }
        }
        return 0;
    }

    /** Empties every group, and edits those of their packets that are in the run.  */
    private void editGroups(long grouped, long run) {
        batch.left = 0;
        for (long rest = grouped; rest != 0; ) {
            int group = groupOf[Long.numberOfTrailingZeros(rest)];
            long packets = members[group];
            members[group] = 0;
            rest &= ~packets;
            Routine routine = Objects.requireNonNull(compilations[group]).routine();
            if (routine == null) { // it has been evicted
                members[IN_ORDER] |= packets;
                recipes.clear();
            } else {
                routine.run(packets & run, batch);
            }
        }
    }

    /** Returns the packets that went to the interpreter, which are done with. */
    private long editInOrder(long packets) {
        for (long rest = packets; rest != 0; ) {
            int first = Long.numberOfTrailingZeros(rest);
            Plan plan = plans.last(FlowRecord.fastPlanIdIn(planWords[first]));
            long next = 1L << first;
            if ((members[IN_ORDER] & next) != 0) {
                next = plan != null && plan.code.calls() != 0 ? alike(rest) : next;
                executor.runCompiled(plan, Summary.shape(summaries[first]), batch, next);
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
        int first = Long.numberOfTrailingZeros(packets);
        long rest = packets & packets - 1;
        for (; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            if ((FlowRecord.fastPlanIdIn(planWords[i] ^ planWords[first])
                            | Summary.shape(summaries[i] ^ summaries[first]))
                    != 0) {
                break;
            }
        }
        return packets & ~rest;
    }

    /** The plan is null if another thread has had time to give its place away. */
    private void interpret(@Nullable Plan plan, int i) {
        Descriptor.load(batch.descriptor(i), packet);
        packet.parse();
        int result = plan == null
                ? Descriptor.dropped(DropReason.CONTENDED)
                : executor.resume(plan, batch.steps[i], packet, planOperands.ofFlow(table, lookup.slot(i)));
        tracking.count(table, flows[i], result, frameBytes[i], Summary.ipBytes(summaries[i]));
        tracking.noteResult(table, lookup.slot(i), result);
        accounts.received(Descriptor.port(batch.descriptor(i)), 1, frameBytes[i]);
        accounts.settle(batch.descriptor(i), packet, result);
    }

    private void count(int from, int end, long packets) {
        long now = clock.now;
        for (int i = from; i < end; i++) {
            if ((packets >>> i & 1) != 0) {
                FlowRecord.setLastSeen(flows[i], now);
                Counts.add(table, flows[i], frameBytes[i], Summary.ipBytes(summaries[i]));
            }
        }
        accounts.forwarded(batch.descriptors, packets, frameBytes);
    }

    private long header(int i) {
        return frames[i] + Summary.transportAt(summaries[i]);
    }

    private static long range(int from, int end) {
        return BurstLookup.firstBits(end - from) << from;
    }
}
