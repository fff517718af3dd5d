package io.millrace.engine.internal.datapath;

import static io.millrace.engine.internal.conntrack.Connections.NONE;

import io.millrace.engine.Explanation.Lookup;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Extras;
import io.millrace.engine.internal.conntrack.FlowKey;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.observe.Accounts;
import io.millrace.engine.internal.observe.Tracer;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.slowpath.Segments;
import io.millrace.engine.internal.slowpath.Upcall;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Summary;
import org.jspecify.annotations.Nullable;

/**
 * Takes a burst through its stages in one table: parse all, look up all, then track and act on each in order.
 *
 * <p>The lookup comes before any packet of the burst has had its effect. So its answers are only candidates: a packet that finds
 * anything out of the ordinary goes to the slow path, which looks again.
 */
public final class FastPath {
    final Connections table;
    final BurstParser parser;

    private final Clock clock;
    private final Plans plans;
    private final Tracking tracking;
    private final Forwarder forwarder;
    private final Dispatcher dispatcher;
    private final Revalidator revalidator;
    private final Upcall upcall;
    private final Accounts accounts;
    private final BurstLookup lookup;
    private final Prefetcher prefetcher;
    private final HitPath hitPath;

    public FastPath(
            Connections table,
            Clock clock,
            Plans plans,
            Ports ports,
            Mappings mappings,
            Tracking tracking,
            Executor executor,
            Forwarder forwarder,
            Dispatcher dispatcher,
            Revalidator revalidator,
            Upcall upcall,
            Accounts accounts) {
        this.table = table;
        this.clock = clock;
        this.plans = plans;
        this.tracking = tracking;
        this.forwarder = forwarder;
        this.dispatcher = dispatcher;
        this.revalidator = revalidator;
        this.upcall = upcall;
        this.accounts = accounts;
        lookup = new BurstLookup(table.access);
        parser = new BurstParser(lookup);
        prefetcher = new Prefetcher(table, plans, ports.uplinkId, mappings, lookup, parser);
        hitPath =
                new HitPath(table, clock, plans, lookup, parser, prefetcher, revalidator, tracking, executor, accounts);
    }

    /** Returns which packets have a flow, a bit each. */
    long lookUp(Frames frames, long longKeys) {
        return lookup.lookUp(frames.size, longKeys, longKeys & ~parser.ipv6 & ~parser.longOuterHeaders);
    }

    long foundInL1() {
        return lookup.foundInL1();
    }

    /** Whether this worker's L1 points to a key's flow. */
    boolean isInL1(FlowKey key, int slot) {
        return lookup.isInL1(key.address, key.words(), slot);
    }

    /** Gives every packet its result. Returns which of them were no hits after all, a bit each. */
    long act(Frames frames, long found, @Nullable Layer standIn, Tracer tracer) {
        long missed = 0;
        prefetcher.begin(frames, found);
        revalidator.beginBurst();
        hitPath.begin(frames.first, found, tracer.isOn());
        try {
            for (int i = 0; i < frames.size; ) {
                clock.advanceTo(frames.time(i));
                int end = hitPath.forward(i, frames.firstAfter(clock.now, i));
                if (end == i
                        && !finish(
                                frames.descriptor(i),
                                i,
                                (found >>> i & 1) != 0 ? lookup.slot(i) : NONE,
                                standIn,
                                tracer)) {
                    missed |= 1L << i;
                }
                i = Math.max(end, i + 1);
            }
        } finally {
            revalidator.endBurst();
        }
        return missed | revalidator.kept;
    }

    /** Any other packet: by its flow if it is an ordinary hit, and else by the slow path. Returns whether it was a hit. */
    private boolean finish(long descriptor, int i, int slot, @Nullable Layer standIn, Tracer tracer) {
        int frameBytes = Descriptor.wireLength(descriptor);
        accounts.received(Descriptor.port(descriptor), frameBytes);
        int shape = Summary.shape(Descriptor.summary(descriptor));
        Packet packet = parser.packet(descriptor, i);
        boolean wasStale = revalidator.isWaiting(i);
        int result = wasStale ? revalidator.finish(packet, Descriptor.port(descriptor)) : 0;
        if (result != 0) {
            accounts.settle(descriptor, packet, result);
            return false;
        }
        Plan plan = slot == NONE || wasStale || Segments.opensOrCloses(Segments.flags(packet))
                ? null
                : readyPlan(table.flows.record(slot));
        if (plan != null && isOrdinary(packet, plan, slot)) {
            int ipBytes = Tracking.ipBytes(packet);
            result = forwarder.run(table, slot, plan, packet, shape);
            tracking.count(table, table.flows.record(slot), result, frameBytes, ipBytes);
            tracking.noteResult(table, slot, result);
            if ((plan.egress & Plan.HAIRPIN) == 0) {
                accounts.settle(descriptor, packet, result);
                return true;
            }
        }
        upcall.begin(packet, Descriptor.port(descriptor), standIn, tracer.traceOf(i));
        if (result != 0) {
            upcall.lookup = Lookup.L2;
            result = dispatcher.hairpin(upcall, result);
        } else {
            if (slot != NONE) {
                prefetcher.connections(i);
                upcall.knownIn = table;
                upcall.knownSlot = slot;
            }
            upcall.shape = shape;
            result = dispatcher.dispatch(upcall);
        }
        accounts.settle(descriptor, packet, result);
        return upcall.lookup == Lookup.L2 && !wasStale;
    }

    /** Whether the flow has admitted such a packet. If so, it has now been tracked. */
    private boolean isOrdinary(Packet packet, Plan plan, int slot) {
        long flow = table.flows.record(slot);
        int index = FlowRecord.connection(flow);
        if (!table.outerHeaders.matches(slot, plan.id, packet)
                || (plan.guard != 0 && !plan.passesGuard(packet, table.extras.get(index, Extras.UNKEYED)))
                || (plan.has(Shape.HAS_DEPENDENCIES) && !table.dependenciesHold(index))) {
            return false;
        }
        Group inner = packet.innermost();
        long header = packet.address + inner.l4;
        int bytes = inner.ipEnd - inner.l4;
        boolean strict = plan.has(Shape.STRICT_TCP);
        return !Segments.isSegment(inner)
                || Tracking.trackAlone(flow, strict, header, bytes)
                || tracking.trackOrdinary(
                        table, flow, strict, header, Math.min(bytes, packet.length - inner.l4), bytes);
    }

    /** The flow's plan, if it is current and the flow has been busy enough to be surely alive. */
    private @Nullable Plan readyPlan(long flow) {
        return FlowRecord.lastSeen(flow) >= clock.surelyAliveSince()
                ? plans.current(FlowRecord.fastPlanId(flow))
                : null;
    }
}
