package io.millrace.engine.internal.worker;

import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** One worker's counters. It alone writes them, and any thread may add them up. */
@SuppressWarnings("EnumOrdinal")
public final class Tally {
    public enum Count {
        L1_HITS,
        L2_HITS,
        MISSES,
        SENT,
        PUNTED,
        DUPLICATED,
        DUPLICATES_LOST,
        GENERATED,
        RATE_LIMITED,
        ERRORS,
        CONNECTIONS_CREATED
    }

    private static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(long[].class);
    /** A cache line, so that no other worker's data shares the busiest counters'. */
    private static final int PAD = 8;

    private static final int DROPS = PAD + Count.values().length;

    private final long[] counts = new long[DROPS + DropReason.values().length];

    public long get(Count count) {
        return counts[PAD + count.ordinal()];
    }

    public long drops(DropReason reason) {
        return counts[DROPS + reason.ordinal()];
    }

    void add(Count count, long amount) {
        add(PAD + count.ordinal(), amount);
    }

    void increment(Count count) {
        add(count, 1);
    }

    /** Counts what became of a packet. One that is held is counted when it leaves or is dropped. */
    void settle(int result) {
        switch (Descriptor.verdictOf(result)) {
            case FORWARD -> increment(Count.SENT);
            case DROP -> add(DROPS + Descriptor.reasonOf(result).ordinal(), 1);
            case PUNT -> increment(Count.PUNTED);
            case HOLD, NONE -> {}
        }
    }

    void drop(DropReason reason) {
        settle(Descriptor.dropped(reason));
    }

    void addAll(Tally other) {
        for (int i = 0; i < counts.length; i++) {
            counts[i] += (long) ELEMENT.getOpaque(other.counts, i);
        }
    }

    private void add(int index, long amount) {
        ELEMENT.setOpaque(counts, index, counts[index] + amount);
    }
}
