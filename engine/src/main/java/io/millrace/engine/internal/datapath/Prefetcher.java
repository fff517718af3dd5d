package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.slowpath.Segments;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.PlainFrame;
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
    private final long[] frames;
    private final Packet[] packets;
    private final TupleStack newcomer = new TupleStack();
    private final Scratch replyKey = new Scratch(Keys.MAX_WORDS * Long.BYTES);
    private final long[] replyHashes = new long[BurstLookup.CAPACITY];
    private final long[] hashes = new long[BurstLookup.CAPACITY];

    // A bit for each packet of the burst in hand.
    private long parsed;
    private long connectionsPending;

    private int hits;
    private int longOperands;

    @SuppressWarnings("UnusedVariable") // stored so that the loads that warm the cache are not optimised away
    private long touched;

    Prefetcher(
            Connections table,
            Plans plans,
            int uplinkId,
            Mappings mappings,
            BurstLookup lookup,
            long[] frames,
            Packet[] packets) {
        this.table = table;
        this.plans = plans;
        this.uplinkId = uplinkId;
        this.mappings = mappings;
        this.lookup = lookup;
        this.frames = frames;
        this.packets = packets;
    }

    void begin(long found, long missing, long parsedPackets) {
        parsed = parsedPackets;
        connectionsPending = found;
        hits = Long.bitCount(found);
        longOperands = 0;
        if (Long.bitCount(missing & ~parsed) > 1) {
            vacancies(missing & ~parsed);
            if (mappings.hasLeased()) {
                mappings(missing & ~parsed);
            }
        }
        if ((found & parsed) != 0) {
            connections(0); // these are tracked one at a time, with no later moment to do it
        }
    }

    /** The connection and the other flow, once a burst, for the packets from here on that need them ({@code conversation}). */
    void connections(int from) {
        long wanted = 0;
        for (long rest = connectionsPending >>> from << from; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            wanted |= needsConnection(i) ? 1L << i : 0;
        }
        connectionsPending = 0;
        long sum = 0;
        for (long rest = wanted; rest != 0; rest &= rest - 1) {
            sum += ConnectionRecord.created(table.connectionOf(flow(rest)));
        }
        for (long rest = wanted; rest != 0; rest &= rest - 1) {
            sum += FlowRecord.keyHead(table.flow(table.connectionOf(flow(rest)), !FlowRecord.isReply(flow(rest))));
        }
        touched = sum;
    }

    /** If most of a burst's operands spill, the next fetches them early ({@code nat-vxlan}, {@code nat-ipv6}). */
    void noteOperands(Plan plan, int packetCount) {
        longOperands += plan.operandBytes > Long.BYTES ? packetCount : 0;
        if (2 * longOperands > hits) {
            lookup.expectToRead(FlowRecord.OPERAND_SPILL);
        }
    }

    /** Where the flows of new connections will go ({@code connections}, {@code syn-flood}). */
    private void vacancies(long newcomers) {
        int count = 0;
        for (long rest = newcomers; rest != 0; rest &= rest - 1) {
            long key = lookup.key(Long.numberOfTrailingZeros(rest));
            hashes[count++] = table.flows.hash(key, Keys.words(Memory.getLong(key)));
        }
        touched = touchVacancies(hashes, count);
    }

    private long touchVacancies(long[] keyHashes, int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += table.flows.touchSet(keyHashes[i]);
        }
        for (int i = 0; i < count; i++) {
            sum += table.touchVacancy(keyHashes[i]);
        }
        return sum;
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
                hashes[count++] = mappings.hashOf(ingress, newcomer.outermost());
                if (mappings.guessSource(newcomer.outermost())) {
                    newcomer.reverse();
                    replyHashes[replies++] =
                            table.flows.hash(replyKey.address, newcomer.writeKey(uplinkId & 0xffff, replyKey.address));
                }
            }
        }
        touched = mappings.touchAll(hashes, count) + touchVacancies(replyHashes, replies);
    }

    /** Whether its plan is stale, or it is a segment that opens, closes or acknowledges something new. */
    private boolean needsConnection(int i) {
        long flow = lookup.records[i];
        if (plans.current(FlowRecord.planId(flow)) == null) {
            return true;
        }
        if (Keys.proto(FlowRecord.keyHead(flow)) != Wire.TCP) {
            return false;
        }
        Group inner = (parsed >>> i & 1) != 0 ? packets[i].innermost() : null;
        long header = frames[i] + (inner == null ? PlainFrame.TRANSPORT : inner.l4);
        return Segments.opensOrCloses(Memory.u8(header + Wire.TCP_FLAGS))
                || Memory.i32(header + Wire.TCP_ACK) != Side.highestAck(FlowRecord.tcpSide(flow));
    }

    /** The flow of the first packet in a set. */
    private long flow(long packetBits) {
        return lookup.records[Long.numberOfTrailingZeros(packetBits)];
    }
}
