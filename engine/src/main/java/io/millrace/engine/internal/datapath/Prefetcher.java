package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Extras;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.conntrack.MacPairs;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.nat.OutsideAddress;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.internal.Side;

/**
 * Reads ahead, for a whole burst, what its less ordinary packets would otherwise each wait for in turn. It changes
 * nothing. Each method names the benchmark that earns it.
 */
final class Prefetcher {
    private final Connections table;
    private final Plans plans;
    private final int uplinkId;
    private final Mappings mappings;
    private final BurstLookup lookup;
    private final BurstParser parser;
    private final TupleStack newcomer = new TupleStack();
    private final Scratch replyKey = new Scratch(Keys.MAX_WORDS * Long.BYTES);
    private final long[] replyHashes = new long[BurstLookup.CAPACITY];
    private final OutsideAddress[] addresses = new OutsideAddress[BurstLookup.CAPACITY];
    private final int[] protocolsAndPorts = new int[BurstLookup.CAPACITY];
    private final long[] lines = new long[4 * BurstLookup.CAPACITY];
    private final long[] hashes = new long[BurstLookup.CAPACITY];

    private long descriptors;

    /** A bit for each packet of the burst in hand. */
    private long connectionsPending;

    private long dependenciesPending;

    @SuppressWarnings("UnusedVariable") // stored so that the loads that warm the cache are not optimised away
    private long touched;

    Prefetcher(
            Connections table, Plans plans, int uplinkId, Mappings mappings, BurstLookup lookup, BurstParser parser) {
        this.table = table;
        this.plans = plans;
        this.uplinkId = uplinkId;
        this.mappings = mappings;
        this.lookup = lookup;
        this.parser = parser;
    }

    void begin(Frames frames, long found) {
        descriptors = frames.first;
        connectionsPending = dependenciesPending = found;
        long missing = ~found & ~parser.parsed & BurstLookup.firstBits(frames.size);
        if (table.shared.macPairs.areMany()) {
            macPairs(found & ~parser.tunnelled);
        }
        if ((found & parser.longOuterHeaders) != 0) {
            longOuterHeaders(found & parser.longOuterHeaders);
        }
        if (Long.bitCount(missing) > 1) {
            vacancies(missing);
            if (mappings.hasLeased()) {
                mappings(missing);
            }
        }
        if ((found & parser.parsed) != 0) {
            connections(0); // these are tracked one at a time, with no later moment to do it
        }
    }

    /** For a network of many hosts ({@code overlay}). */
    private void macPairs(long packetBits) {
        MacPairs pairs = table.shared.macPairs;
        int count = 0;
        for (long rest = packetBits; rest != 0; rest &= rest - 1) {
            lines[count++] = pairs.entry(FlowRecord.macPairIn(FlowRecord.planWord(flow(rest))));
        }
        touched = Memory.touch(lines, count);
    }

    /** The second line of each flow's spill ({@code three-groups}). */
    private void longOuterHeaders(long packetBits) {
        int count = 0;
        for (long rest = packetBits; rest != 0; rest &= rest - 1) {
            lines[count++] = FlowRecord.secondSpillLine(table.flows, lookup.slot(Long.numberOfTrailingZeros(rest)));
        }
        touched = Memory.touch(lines, count);
    }

    /** The outer headers of some admitted packets, and the operands of others ({@code nat64}). */
    void spill(long outerHeaders, long operands) {
        int count = 0;
        for (long rest = outerHeaders; rest != 0; rest &= rest - 1) {
            lines[count++] = table.outerHeaders.firstRead(lookup.slot(Long.numberOfTrailingZeros(rest)));
        }
        for (long rest = operands; rest != 0; rest &= rest - 1) {
            lines[count++] = Descriptor.operands(descriptor(Long.numberOfTrailingZeros(rest)));
        }
        touched = Memory.touch(lines, count);
    }

    /** The connection and the other flow, once a burst, for the packets from here on that need them ({@code connections}). */
    void connections(int from) {
        long wanted = 0;
        long stale = 0;
        for (long rest = connectionsPending >>> from << from; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            Plan plan = plans.current(FlowRecord.planId(flow(rest)));
            stale |= plan == null ? 1L << i : 0;
            wanted |= plan == null || needsFullTests(i, plan) ? 1L << i : 0;
        }
        connectionsPending = 0;
        int count = 0;
        for (long rest = wanted; rest != 0; rest &= rest - 1) {
            int index = FlowRecord.connection(flow(rest));
            lines[count++] = table.record(index);
            lines[count++] = table.deadlineAddress(index);
            lines[count++] = table.evictable.addressOf(index);
            lines[count++] = table.outerHeaders.firstRead(lookup.slot(Long.numberOfTrailingZeros(rest)));
        }
        touched = Memory.touch(lines, count);
        count = 0;
        for (long rest = wanted; rest != 0; rest &= rest - 1) {
            lines[count++] = table.flow(table.connectionOf(flow(rest)), !FlowRecord.isReply(flow(rest)));
        }
        touched += Memory.touch(lines, count);
        revalidations(stale);
    }

    /**
     * Whether a packet's connection has no dependency key that has changed. The first call of a burst reads the keys of all
     * the packets from there on, and then when each last changed ({@code peer-changes}).
     */
    boolean dependenciesHold(int i) {
        if (dependenciesPending != 0) {
            dependencies(dependenciesPending >>> i << i);
            dependenciesPending = 0;
        }
        return table.dependenciesHold(FlowRecord.connection(flow(1L << i)));
    }

    private void dependencies(long packetBits) {
        long wanted = 0;
        int count = 0;
        for (long rest = packetBits; rest != 0; rest &= rest - 1) {
            Plan plan = plans.current(FlowRecord.planId(flow(rest)));
            if (plan != null && plan.has(Shape.HAS_DEPENDENCIES)) {
                wanted |= Long.lowestOneBit(rest);
                lines[count++] = table.extras.addressOf(FlowRecord.connection(flow(rest)), Extras.DEPENDENCIES);
                lines[count++] = table.extras.addressOf(FlowRecord.connection(flow(rest)), Extras.EVALUATED_AT);
            }
        }
        touched = Memory.touch(lines, count);
        count = 0;
        for (long rest = wanted; rest != 0; rest &= rest - 1) {
            hashes[count++] = table.extras.getKnown(FlowRecord.connection(flow(rest)), Extras.DEPENDENCIES);
        }
        touched += table.touchDependencies(hashes, count);
    }

    /** The request's outer headers, and the NAT mapping ({@code reloads}). */
    private void revalidations(long stale) {
        int count = 0;
        for (long rest = stale; rest != 0; rest &= rest - 1) {
            long connection = table.connectionOf(flow(rest));
            lines[count++] = table.outerHeaders.firstSet(ConnectionRecord.flow(connection, false));
            count = mappings.listLines(ConnectionRecord.lease(connection, 0), lines, count);
        }
        touched += Memory.touch(lines, count);
    }

    /** Where the flows of new connections will go ({@code connections}, {@code syn-flood}). */
    private void vacancies(long newcomers) {
        int count = 0;
        for (long rest = newcomers; rest != 0; rest &= rest - 1) {
            hashes[count++] = BurstLookup.hashOf(lookup.key(Long.numberOfTrailingZeros(rest)));
        }
        touched = table.flows.touchAll(hashes, count);
    }

    /** New connections from a port are likely to need NAT mappings, and to keep their ports ({@code connections}). */
    private void mappings(long newcomers) {
        int count = 0;
        int replies = 0;
        for (long rest = newcomers; rest != 0; rest &= rest - 1) {
            long key = lookup.key(Long.numberOfTrailingZeros(rest));
            int ingress = Keys.ingress(Memory.getLong(key));
            if (ingress != uplinkId) {
                newcomer.readKey(key);
                Tuple packet = newcomer.outermost();
                hashes[count++] = mappings.hashOf(ingress, packet);
                OutsideAddress outside = mappings.guessSource(packet);
                if (outside != null) {
                    addresses[replies] = outside;
                    protocolsAndPorts[replies] = packet.proto << 16 | packet.srcPort;
                    newcomer.reverse();
                    replyHashes[replies++] =
                            table.flows.hash(replyKey.address, newcomer.writeKey(uplinkId & 0xffff, replyKey.address));
                }
            }
        }
        int free = 0;
        for (int i = 0; i < replies; i++) {
            replyHashes[free] = replyHashes[i];
            free += addresses[i].isFree(protocolsAndPorts[i] >>> 16, protocolsAndPorts[i] & 0xffff) ? 1 : 0;
        }
        touched = mappings.touchAll(hashes, count) + table.flows.touchAll(replyHashes, free);
    }

    private boolean needsFullTests(int i, Plan plan) {
        long flow = BurstLookup.recordOf(lookup.key(i));
        return Keys.proto(FlowRecord.keyHead(flow)) == Wire.TCP
                && !Side.settles(
                        FlowRecord.tcpSide(flow), parser.transport(descriptor(i), i), plan.has(Shape.STRICT_TCP));
    }

    private long descriptor(int index) {
        return descriptors + (long) index * Descriptor.BYTES;
    }

    /** The flow of the first packet in a set. */
    private long flow(long packetBits) {
        return BurstLookup.recordOf(lookup.key(Long.numberOfTrailingZeros(packetBits)));
    }
}
