package io.millrace.hash;

import java.util.Objects;
import java.util.concurrent.atomic.AtomicIntegerArray;
import org.agrona.DirectBuffer;

/**
 * Chooses a worker for a flow as a network card chooses a queue: the symmetric Toeplitz hash indexes an indirection
 * table. Both directions of an untranslated connection get the same worker. Safe for any number of threads.
 */
public final class Rss {
    /** The size of the indirection table. */
    public static final int BUCKETS = 128;

    private final Toeplitz toeplitz = Toeplitz.symmetric();
    private final AtomicIntegerArray indirection = new AtomicIntegerArray(BUCKETS);
    private final int workers;

    /** Deals the buckets out in turn to workers 0 to {@code workers - 1}. There may be 1 to 128. */
    public Rss(int workers) {
        if (workers < 1 || workers > BUCKETS) {
            throw new IllegalArgumentException("workers must be 1 to %d, not %d".formatted(BUCKETS, workers));
        }
        this.workers = workers;
        for (int bucket = 0; bucket < BUCKETS; bucket++) {
            indirection.set(bucket, bucket % workers);
        }
    }

    /** The worker for a tuple laid out as {@link Toeplitz#hash} describes. */
    public int workerOf(DirectBuffer tuple, int offset, int length) {
        return workerOf(toeplitz.hash(tuple, offset, length));
    }

    /** The worker for a hash that the network card has already computed. */
    public int workerOf(int hash) {
        return indirection.getOpaque(hash & (BUCKETS - 1));
    }

    /**
     * Moves one bucket's flows to another worker, to even out the load.
     *
     * @throws IndexOutOfBoundsException if there is no such bucket
     * @throws IllegalArgumentException if there is no such worker
     */
    public void assign(int bucket, int worker) {
        if (worker < 0 || worker >= workers) {
            throw new IllegalArgumentException("worker must be 0 to %d, not %d".formatted(workers - 1, worker));
        }
        indirection.set(Objects.checkIndex(bucket, BUCKETS), worker);
    }
}
