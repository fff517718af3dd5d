package io.millrace.engine.internal.worker;

import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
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
    private final Lane lane;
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

    Prefetcher(Lane lane, BurstLookup lookup, long[] frames, Packet[] packets) {
        this.lane = lane;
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
            if (lane.core.nat.size() > 0) {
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
            sum += ConnectionRecord.created(lane.connections.of(flow(rest)));
        }
        for (long rest = wanted; rest != 0; rest &= rest - 1) {
            sum += FlowRecord.keyHead(
                    lane.connections.flow(lane.connections.of(flow(rest)), !FlowRecord.isReply(flow(rest))));
        }
        lane.touched = sum;
    }

    /** If most of a burst's operands spill, the next fetches them early ({@code nat-vxlan}, {@code nat-ipv6}). */
    void noteLongOperands(int packetCount) {
        longOperands += packetCount;
        if (2 * longOperands > hits) {
            lookup.expectToRead(FlowRecord.OPERAND_SPILL);
        }
    }

    /** Where the flows of new connections will go ({@code connections}, {@code syn-flood}). */
    private void vacancies(long newcomers) {
        int count = 0;
        for (long rest = newcomers; rest != 0; rest &= rest - 1) {
            long key = lookup.key(Long.numberOfTrailingZeros(rest));
            hashes[count++] = lane.flows.hash(key, Keys.words(Memory.getLong(key)));
        }
        lane.touched = touchVacancies(hashes, count);
    }

    private long touchVacancies(long[] keyHashes, int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += lane.flows.touchSet(keyHashes[i]);
        }
        for (int i = 0; i < count; i++) {
            sum += lane.touchVacancy(keyHashes[i]);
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
            if (ingress != lane.core.ports.uplinkId) {
                newcomer.readKey(key);
                hashes[count++] = lane.mappings.hashOf(ingress, newcomer.outermost());
                if (lane.mappings.guessSource(newcomer.outermost())) {
                    newcomer.reverse();
                    replyHashes[replies++] = lane.flows.hash(
                            replyKey.address, newcomer.writeKey(lane.core.ports.uplinkId & 0xffff, replyKey.address));
                }
            }
        }
        lane.touched = lane.mappings.touchAll(hashes, count) + touchVacancies(replyHashes, replies);
    }

    /** Whether its plan is stale, or it is a segment that opens, closes or acknowledges something new. */
    private boolean needsConnection(int i) {
        long flow = lookup.records[i];
        if (lane.core.plans.current(FlowRecord.planId(flow)) == null) {
            return true;
        }
        if (Keys.proto(FlowRecord.keyHead(flow)) != Wire.TCP) {
            return false;
        }
        Group inner = (parsed >>> i & 1) != 0 ? packets[i].innermost() : null;
        long header = frames[i] + (inner == null ? PlainFrame.TRANSPORT : inner.l4);
        return Tracking.opensOrCloses(header)
                || Memory.i32(header + Wire.TCP_ACK) != Side.highestAck(FlowRecord.tcpSide(flow));
    }

    /** The flow of the first packet in a set. */
    private long flow(long packetBits) {
        return lookup.records[Long.numberOfTrailingZeros(packetBits)];
    }
}
