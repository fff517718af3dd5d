package io.millrace.bench;

import static org.agrona.UnsafeApi.getLong;
import static org.agrona.UnsafeApi.putLong;

import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import java.nio.ByteBuffer;
import org.agrona.BufferUtil;
import org.agrona.UnsafeApi;

/** A burst's buffers, into which frames are written as a network card would. */
final class Slots {
    static final int HEADROOM = 128;
    private static final int STRIDE = 2048 + 64;

    final Burst burst = new Burst(Workload.BURST).headroom(HEADROOM);

    private final ByteBuffer memory = BufferUtil.allocateDirectAligned(Workload.BURST * STRIDE, 64);
    private final long first = BufferUtil.address(memory) + HEADROOM;

    long address(int index) {
        return first + (long) index * STRIDE;
    }

    /** Where a processed packet now starts. */
    long result(int index) {
        return address(index) + burst.offset(index);
    }

    void requireForwarded() {
        for (int i = 0; i < burst.size(); i++) {
            if (burst.verdict(i) != Verdict.FORWARD) {
                Workload.require(false, "a packet was dropped as " + burst.dropReason(i));
            }
        }
    }

    static void copyLine(long from, long to) {
        putLong(to, getLong(from));
        putLong(to + 8, getLong(from + 8));
        putLong(to + 16, getLong(from + 16));
        putLong(to + 24, getLong(from + 24));
        putLong(to + 32, getLong(from + 32));
        putLong(to + 40, getLong(from + 40));
        putLong(to + 48, getLong(from + 48));
        putLong(to + 56, getLong(from + 56));
    }

    // In network order; the benchmarks run on little-endian machines.

    static void put32(long address, int value) {
        UnsafeApi.putInt(address, Integer.reverseBytes(value));
    }

    static void put16(long address, int value) {
        UnsafeApi.putChar(address, Character.reverseBytes((char) value));
    }

    static int get32(long address) {
        return Integer.reverseBytes(UnsafeApi.getInt(address));
    }

    static int get16(long address) {
        return Character.reverseBytes(UnsafeApi.getChar(address));
    }
}
