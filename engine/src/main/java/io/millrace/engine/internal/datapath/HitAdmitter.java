package io.millrace.engine.internal.datapath;

import static io.millrace.engine.internal.datapath.RoutineGroups.IN_ORDER;

import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.conntrack.MacPairs;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.FrameShape;
import io.millrace.vm.internal.Batch;
import io.millrace.vm.internal.Outliner;
import java.lang.invoke.MethodHandles;

/**
 * The {@link HitPath}'s first stage. A packet needs a current plan, and a flow that is surely alive. It is then given its result, its
 * operands and its group, mostly from {@link Recipes}.
 */
final class HitAdmitter {
    interface Loop {
        int run(HitAdmitter admitter, int from, int limit);
    }

    private static final Loop BY_RECIPE =
            Outliner.outline(MethodHandles.lookup(), Loop.class, HitAdmitter::admitByRecipe);

    final Hits hits = new Hits();
    final RoutineGroups groups;

    /** Of the run in hand: the packets whose MACs are still to be checked, a bit each. */
    long unpaired;

    private final Connections table;
    private final Clock clock;
    private final Plans plans;
    private final BurstLookup lookup;
    private final Prefetcher prefetcher;
    private final Revalidator revalidator;
    private final Batch batch;
    private final Recipes recipes = new Recipes();

    private boolean revalidates;

    HitAdmitter(
            Connections table,
            Clock clock,
            Plans plans,
            BurstLookup lookup,
            Prefetcher prefetcher,
            Revalidator revalidator,
            Batch batch) {
        this.table = table;
        this.clock = clock;
        this.plans = plans;
        this.lookup = lookup;
        this.prefetcher = prefetcher;
        this.revalidator = revalidator;
        this.batch = batch;
        groups = new RoutineGroups(recipes, hits);
    }

    /** A capture needs the slow path's account of a revalidation. */
    void beginBurst(boolean captured) {
        revalidates = !captured;
    }

    /** Returns the first packet that it does not admit, or the limit. */
    int admit(int from, int limit) {
        recipes.clearIfAPlanHasLapsed();
        unpaired = 0;
        int firstControl = -1;
        int i = from;
        while (i < limit) {
            // Tested here too, so that the JIT compiler never sees the loop leave at once, and takes its body for rare.
            long planWord = FlowRecord.planWord(BurstLookup.recordOf(lookup.key(i)));
            long use = Recipes.use(FlowRecord.fastPlanIdIn(planWord), Descriptor.shape(batch.descriptor(i)));
            if (Recipes.isFor(recipes.placeOf(use), use)) {
                i = firstWithChangedKey(i, BY_RECIPE.run(this, i, limit));
            }
            if (i == limit) {
                break;
            }
            if (!admitByPlan(from, i)) {
                firstControl = firstControl < 0 && revalidates ? firstControl(from, limit) : firstControl;
                if (i >= firstControl || !revalidate(i) || !admitByPlan(from, i)) {
                    break;
                }
            }
            i++;
        }
        return i;
    }

    private int firstWithChangedKey(int from, int limit) {
        for (long rest = hits.marked(Hits.range(from, limit), Hits.DEPENDENT); rest != 0; rest &= rest - 1) {
            if (!prefetcher.dependenciesHold(Long.numberOfTrailingZeros(rest))) {
                return Long.numberOfTrailingZeros(rest);
            }
        }
        return limit;
    }

    /** The first SYN, FIN or RST. It may open or end a connection, and so change what a later revalidation would find. */
    private int firstControl(int from, int limit) {
        int i = from;
        while (i < limit
                && (FrameShape.isUdp(Descriptor.shape(batch.descriptor(i)))
                        || !Hits.opensOrCloses(batch.descriptor(i)))) {
            i++;
        }
        return i;
    }

    private boolean revalidate(int i) {
        prefetcher.connections(i);
        return revalidator.keep(i, table, lookup.slot(i));
    }

    private int admitByRecipe(int from, int limit) {
        long surelyAliveSince = clock.surelyAliveSince();
        MacPairs pairs = table.shared.macPairs;
        long key = lookup.key(from);
        long place = hits.places + from;
        for (long at = batch.descriptor(from), end = hits.places + limit; place != end; at += Descriptor.BYTES) {
            long flow = BurstLookup.recordOf(key);
            long planWord = FlowRecord.planWord(flow);
            int planId = FlowRecord.fastPlanIdIn(planWord);
            long use = Recipes.use(planId, Descriptor.shape(at));
            long recipe = recipes.placeOf(use);
            if (!Recipes.isFor(recipe, use) || FlowRecord.lastSeen(flow) < surelyAliveSince) {
                break;
            }
            Descriptor.setResult(at, Recipes.result(recipe));
            Descriptor.setOperands(at, Recipes.operands(recipe, flow));
            Hits.note(at, place, flow, planId, Recipes.group(recipe), Recipes.marks(recipe));
            if (!pairs.isOfFrame(FlowRecord.macPairIn(planWord), Descriptor.address(at))) {
                unpaired |= 1L << place - hits.places;
            }
            key += BurstParser.KEY_STRIDE;
            place++;
        }
        return (int) (place - hits.places);
    }

    private boolean admitByPlan(int from, int i) {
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
        int shape = Descriptor.shape(at);
        int slot = lookup.slot(i);
        long operands = FlowRecord.operandsInPlace(table.flows, slot, plan.operandBytes);
        boolean isFar = !table.flows.isReadByLookup(slot, FlowRecord.keyWords(flow), operands);
        int group = plan.code.concernsHost() ? IN_ORDER : groups.of(plan.routines.known(shape), Hits.range(from, i));
        int marks = (FrameShape.isUdp(shape) ? 1 << Hits.DATAGRAM : 0)
                | (plan.has(Shape.STRICT_TCP) ? 1 << Hits.STRICT_TCP : 0)
                | (isFar ? 1 << Hits.FAR_OPERANDS : 0)
                | (plan.has(Shape.HAS_DEPENDENCIES) ? 1 << Hits.DEPENDENT : 0);
        Descriptor.setResult(at, Descriptor.FORWARDED | plan.egress);
        Descriptor.setOperands(at, operands);
        hits.use(marks);
        Hits.note(at, hits.places + i, flow, plan.id, group, marks);
        unpaired |= 1L << i;
        if (group != IN_ORDER || plan.code.concernsHost()) {
            recipes.add(at, group, marks);
        }
        return true;
    }
}
