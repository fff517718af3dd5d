package io.millrace.qos.internal;

import java.util.Arrays;
import java.util.random.RandomGenerator;

/** Finds a flow's {@link FlowQueue}: a hash table chained through the queues, with a secret multiplicative hash. */
final class QueueIndex {
    /** A queue and its first packet take two cells, so chains average four with a full buffer of the smallest. */
    private static final int CELLS_PER_CHAIN = 8;

    private final long[] chains;
    private final int shift;
    private final long[] multipliers;

    QueueIndex(int cells, RandomGenerator random) {
        chains = new long[Integer.highestOneBit(Math.max(2, cells / CELLS_PER_CHAIN))];
        shift = Long.numberOfLeadingZeros(chains.length - 1L);
        multipliers = random.longs(3).map(word -> word | 1).toArray();
    }

    long find(Arrival arrival, int outlet) {
        long queue = chains[chain(arrival.high, arrival.low, arrival.part, outlet)];
        while (queue != Cells.NONE
                && (FlowQueue.low(queue) != arrival.low
                        || FlowQueue.high(queue) != arrival.high
                        || FlowQueue.part(queue) != arrival.part
                        || FlowQueue.outlet(queue) != outlet)) {
            queue = FlowQueue.nextInIndex(queue);
        }
        return queue;
    }

    void add(long queue) {
        int chain = chainOf(queue);
        FlowQueue.setNextInIndex(queue, chains[chain]);
        chains[chain] = queue;
    }

    void remove(long queue) {
        int chain = chainOf(queue);
        long before = chains[chain];
        if (before == queue) {
            chains[chain] = FlowQueue.nextInIndex(queue);
            return;
        }
        while (FlowQueue.nextInIndex(before) != queue) {
            before = FlowQueue.nextInIndex(before);
        }
        FlowQueue.setNextInIndex(before, FlowQueue.nextInIndex(queue));
    }

    void clear() {
        Arrays.fill(chains, Cells.NONE);
    }

    private int chainOf(long queue) {
        return chain(FlowQueue.high(queue), FlowQueue.low(queue), FlowQueue.part(queue), FlowQueue.outlet(queue));
    }

    private int chain(long high, long low, int part, int outlet) {
        long hash = (high ^ high >>> 32) * multipliers[0] + low + ((long) outlet << 8 | part) * multipliers[1];
        return (int) ((hash ^ hash >>> 32) * multipliers[2] >>> shift);
    }
}
