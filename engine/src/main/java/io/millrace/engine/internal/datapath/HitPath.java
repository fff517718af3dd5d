package io.millrace.engine.internal.datapath;

import static io.millrace.engine.internal.datapath.RoutineGroups.IN_ORDER;

import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Counts;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.observe.Accounts;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.QuickParser;
import io.millrace.parser.internal.Summary;
import io.millrace.vm.internal.Batch;
import io.millrace.vm.internal.Outliner;
import java.lang.invoke.MethodHandles;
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
    /** One of the loops over ordinary packets. Its two numbers are the packets' bounds, or sets of them. */
    interface Loop {
        long run(HitPath path, long one, long other);
    }

    private static final Loop MATCH = outline((path, packets, none) -> path.matchTunnels(packets));
    private static final Loop TRACK = outline(HitPath::trackAlone);
    private static final Loop COUNT = outline((path, first, end) -> path.countInFlows(first, end));

    private final Connections table;
    private final Clock clock;
    private final Plans plans;
    private final BurstLookup lookup;
    private final BurstParser parser;
    private final Prefetcher prefetcher;
    private final Tracking tracking;
    private final Executor executor;
    private final Accounts accounts;
    private final Batch batch;
    private final HitAdmitter admitter;
    private final Hits hits;
    private final PlanOperands planOperands = new PlanOperands();
    private final Packet packet = new Packet();

    /** The packets of the burst in hand that may be forwarded here, a bit each. */
    private long candidates;

    HitPath(
            Connections table,
            Clock clock,
            Plans plans,
            BurstLookup lookup,
            BurstParser parser,
            Prefetcher prefetcher,
            Revalidator revalidator,
            Tracking tracking,
            Executor executor,
            Accounts accounts) {
        this.table = table;
        this.clock = clock;
        this.plans = plans;
        this.lookup = lookup;
        this.parser = parser;
        this.prefetcher = prefetcher;
        this.tracking = tracking;
        this.executor = executor;
        this.accounts = accounts;
        batch = new Batch(executor);
        admitter = new HitAdmitter(table, clock, plans, lookup, prefetcher, revalidator, batch);
        hits = admitter.hits;
    }

    /** {@code found} has a bit for each packet that has a flow. */
    void begin(long firstDescriptor, long found, boolean captured) {
        admitter.beginBurst(captured);
        batch.descriptors = firstDescriptor;
        candidates = found & ~parser.parsed;
    }

    /** Forwards a run that starts at {@code from} and ends by {@code limit}, and returns its end. It may be empty. */
    int forward(int from, int limit) {
        int last = Math.min(limit, from + Long.numberOfTrailingZeros(~(candidates >>> from)));
        int admitted = last == from ? from : admitter.admit(from, last);
        if (admitted == from) {
            return from;
        }
        long tunnelled = parser.tunnelled;
        long doubtful =
                (table.fullKeys ? tunnelled | parser.bare | admitter.unpaired : tunnelled) & Hits.range(from, admitted);
        long far = hits.marked(Hits.range(from, admitted), Hits.FAR_OPERANDS);
        if ((doubtful & ~tunnelled | far) != 0) {
            prefetcher.spill(doubtful & ~tunnelled, far);
        }
        int end = track(from, matchOuterHeaders(doubtful, admitted));
        long run = Hits.range(from, end);
        batch.left = 0;
        long inOrder = admitter.groups.edit(run, batch);
        count((batch.left | inOrder) == 0 ? run : run & ~editInOrder(inOrder));
        return end;
    }

    // Each stage that tests returns the first packet that fails. No loop over ordinary packets has a call in it, around
    // which the JIT compiler would keep its values in memory.

    /** A packet's outer headers must have been admitted under its plan. A MAC pair shows that for a plain Ethernet frame. */
    private int matchOuterHeaders(long doubtful, int limit) {
        long plain = doubtful & parser.tunnelled & ~parser.longOuterHeaders;
        for (long rest = doubtful & ~(plain == 0 ? 0 : MATCH.run(this, plain, 0)); rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            long at = batch.descriptor(i);
            if (!table.outerHeaders.matches(
                    lookup.slot(i), Hits.planId(at), Descriptor.address(at), Descriptor.summary(at))) {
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
                    lookup.slot(i), Hits.planId(at), Descriptor.address(at), Descriptor.shape(at))) {
                matched &= ~(1L << i);
            }
        }
        return matched;
    }

    /** Stops at a segment that needs the slow path, or after one that sends others there. */
    private int track(int from, int limit) {
        long packets = Hits.range(from, limit) & ~hits.marked(Hits.range(from, limit), Hits.DATAGRAM);
        long strict = hits.marked(packets, Hits.STRICT_TCP);
        for (long rest = TRACK.run(this, packets, strict); rest != 0; rest = TRACK.run(this, rest & rest - 1, strict)) {
            int i = Long.numberOfTrailingZeros(rest);
            long at = batch.descriptor(i);
            prefetcher.connections(i);
            long flow = Hits.flow(at);
            // Its copy must not reach the exception queue before an earlier packet's punt.
            boolean waits = Hits.opensOrCloses(at) && hits.inGroup(Hits.range(from, i), IN_ORDER) != 0;
            if (waits || !tracking.trackRare(table, flow, (strict >>> i & 1) != 0, at)) {
                return i;
            }
            if (FlowRecord.isReply(flow) && FlowRecord.isAnswered(table.flow(table.connectionOf(flow), false))) {
                return i + 1;
            }
        }
        return limit;
    }

    /** Returns the segments from the first that needs more than its own flow's cache line. */
    private long trackAlone(long packets, long strict) {
        for (long rest = packets; rest != 0; rest &= rest - 1) {
            long at = batch.descriptor(Long.numberOfTrailingZeros(rest));
            if (!Tracking.trackAlone(
                    Hits.flow(at),
                    strict != 0 && (strict & Long.lowestOneBit(rest)) != 0,
                    Descriptor.transport(at),
                    Descriptor.transportBytes(at))) {
                return rest;
            }
        }
        return 0;
    }

    /** For some packets, and those that routines have left. Returns all that went to the interpreter, which are done with. */
    private long editInOrder(long unedited) {
        for (long rest = unedited | batch.left; rest != 0; ) {
            int first = Long.numberOfTrailingZeros(rest);
            Plan plan = plans.last(Hits.planId(batch.descriptor(first)));
            long next = 1L << first;
            if ((unedited & next) != 0) {
                next = plan != null && plan.code.calls() != 0 ? alike(rest) : next;
                executor.runCompiled(
                        plan, Descriptor.shape(batch.descriptor(first)), batch, next, planOperands.ofHits(table));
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
            if (Hits.planId(at) != Hits.planId(first) || Descriptor.shape(at) != Descriptor.shape(first)) {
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
        tracking.count(table, Hits.flow(at), result, Summary.frameBytes(summary), Summary.ipBytes(summary));
        tracking.noteResult(table, lookup.slot(i), result);
        accounts.received(Descriptor.port(at), Summary.frameBytes(summary));
        accounts.settle(at, packet, result);
    }

    private void count(long packets) {
        for (long rest = packets; rest != 0; rest &= rest + Long.lowestOneBit(rest)) { // by unbroken stretches
            long first = batch.descriptor(Long.numberOfTrailingZeros(rest));
            long end = batch.descriptor(Long.numberOfTrailingZeros(rest + Long.lowestOneBit(rest)));
            for (long at = COUNT.run(this, first, end); at != end; at = COUNT.run(this, at + Descriptor.BYTES, end)) {
                Counts.flush(table, Hits.flow(at), Descriptor.frameBytes(at), Descriptor.ipBytes(at));
            }
            accounts.forwarded(first, end);
        }
    }

    /** Returns the first descriptor whose flow has no room for its counts, or the end. */
    private long countInFlows(long first, long end) {
        long now = clock.now;
        long at = first;
        for (; at != end; at += Descriptor.BYTES) {
            long flow = Hits.flow(at);
            FlowRecord.setLastSeen(flow, now);
            if (!Counts.addInFlow(flow, Descriptor.frameBytes(at), Descriptor.ipBytes(at))) {
                break;
            }
        }
        return at;
    }

    private static Loop outline(Loop loop) {
        return Outliner.outline(MethodHandles.lookup(), Loop.class, loop);
    }
}
