package io.millrace.ports.internal.plane;

import java.util.concurrent.atomic.AtomicLongArray;

/** One worker's counts. It alone writes them, and any thread reads. */
@SuppressWarnings("EnumOrdinal") // an array by count, never stored
final class WorkerCounters {
    private static final int COUNTS = DataplaneCounter.values().length;

    private final AtomicLongArray counts;

    WorkerCounters(int links) {
        counts = new AtomicLongArray(links * COUNTS);
    }

    void increment(int link, DataplaneCounter count) {
        add(link, count, 1);
    }

    void add(int link, DataplaneCounter count, int packets) {
        int at = link * COUNTS + count.ordinal();
        counts.setOpaque(at, counts.getPlain(at) + packets);
    }

    long get(int link, DataplaneCounter count) {
        return counts.getOpaque(link * COUNTS + count.ordinal());
    }
}
