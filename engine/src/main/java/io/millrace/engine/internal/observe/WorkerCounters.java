package io.millrace.engine.internal.observe;

import io.millrace.parser.DropReason;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** One worker's counters. It alone writes them, and any thread may add them up. */
@SuppressWarnings("EnumOrdinal")
public final class WorkerCounters {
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

    public void add(Count count, long amount) {
        add(PAD + count.ordinal(), amount);
    }

    public void increment(Count count) {
        add(count, 1);
    }

    public void drop(DropReason reason) {
        add(DROPS + reason.ordinal(), 1);
    }

    public void addAll(WorkerCounters other) {
        for (int i = 0; i < counts.length; i++) {
            counts[i] += (long) ELEMENT.getOpaque(other.counts, i);
        }
    }

    private void add(int index, long amount) {
        ELEMENT.setOpaque(counts, index, counts[index] + amount);
    }
}
