package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.slowpath.Segments;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Burst;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Wire;
import java.nio.ByteOrder;

/**
 * What the {@link HitPath} notes of each packet that it has admitted. The flow and the plan are in its descriptor. Its group and its
 * marks are a byte each in two rows, so that a set of packets is gathered eight at a time: to add each packet to its sets as it comes
 * would make it wait for the one before. Sets of packets have a bit for each.
 */
final class Hits {
    // Marks, as the numbers of their bits.
    static final int DATAGRAM = 0;
    static final int STRICT_TCP = 1;
    /** Its operands lie in a cache line that the lookup has not read. */
    static final int FAR_OPERANDS = 2;

    /** Its connection depends on keys, which a recipe does not check. */
    static final int DEPENDENT = 3;

    private static final int FLOW = Descriptor.NOTES;
    private static final int PLAN = FLOW + Long.BYTES;
    private static final int MARKS = Burst.MAX_CAPACITY;

    private static final long ONES = 0x0101_0101_0101_0101L;
    private static final long LOW_BITS = 0x7f * ONES;
    /** Its product has the lowest bit of each byte in its top byte, in the order of their addresses. */
    private static final long GATHER =
            ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN ? 0x0102_0408_1020_4080L : 0x8040_2010_0804_0201L;

    private final Scratch memory = new Scratch(2 * Burst.MAX_CAPACITY);
    /** The address of the first packet's place in the rows. The others follow it. */
    final long places = memory.address;

    private int marksUsed;

    /** Before any packet is noted with these marks. Most engines never use some, and are spared the search. */
    void use(int marks) {
        marksUsed |= marks;
    }

    static void note(long descriptor, long place, long flow, int planId, int group, int marks) {
        Memory.putLong(descriptor + FLOW, flow);
        Memory.putInt(descriptor + PLAN, planId);
        Memory.put8(place, group);
        Memory.put8(place + MARKS, marks);
    }

    static long flow(long descriptor) {
        return Memory.getLong(descriptor + FLOW);
    }

    static int planId(long descriptor) {
        return Memory.getInt(descriptor + PLAN);
    }

    static boolean opensOrCloses(long segmentDescriptor) {
        return Segments.opensOrCloses(Memory.u8(Descriptor.transport(segmentDescriptor) + Wire.TCP_FLAGS));
    }

    /** The set of packets from one up to another. */
    static long range(int from, int end) {
        return BurstLookup.firstBits(end - from) << from;
    }

    int group(int index) {
        return Memory.u8(places + index);
    }

    /** Those of some packets that have a mark. */
    long marked(long packets, int mark) {
        long found = 0;
        for (long first = 0, end = (marksUsed >>> mark & 1) != 0 ? end(packets) : 0; first < end; first += Long.BYTES) {
            found |= gather(Memory.getLong(places + MARKS + first) >>> mark) << first;
        }
        return found & packets;
    }

    /** Those of some packets that are in a group. */
    long inGroup(long packets, int group) {
        long others = 0;
        for (long first = 0, end = end(packets); first < end; first += Long.BYTES) {
            long difference = Memory.getLong(places + first) ^ group * ONES;
            others |= gather(((difference & LOW_BITS) + LOW_BITS | difference) >>> 7) << first;
        }
        return ~others & packets;
    }

    private static int end(long packets) {
        return Long.SIZE - Long.numberOfLeadingZeros(packets);
    }

    private static long gather(long lowestBits) {
        return (lowestBits & ONES) * GATHER >>> 56;
    }
}
