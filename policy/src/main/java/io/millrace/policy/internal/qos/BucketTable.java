package io.millrace.policy.internal.qos;

import io.millrace.flowtable.internal.Layout;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Arena;
import io.millrace.qos.internal.Marker;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * An engine's buckets per source, per connection and per key. Workers reach it through their {@link Buckets}.
 *
 * <pre>
 *  0         8      16    24        32              64
 *  | account | high | low | full at | marker's state |
 * </pre>
 *
 * A full bucket is the same as none, so a record is reclaimed once its <i>full at</i> has passed.
 */
final class BucketTable {
    static final int KEY_WORDS = 3;
    static final int FULL_AT = KEY_WORDS * Long.BYTES;
    static final int STATE = FULL_AT + Long.BYTES;

    /** One for each direction. */
    private static final int BUCKETS_PER_CONNECTION = 2;

    private static final int MIN_BUCKETS = 4096;

    final Table table;
    /** How many more records may be added. */
    final AtomicInteger room;

    private final @Nullable Buckets[] workers;

    BucketTable(Arena arena, int maxConnections, int maxWorkers, RandomGenerator random) {
        long wanted = Math.max(MIN_BUCKETS, (long) BUCKETS_PER_CONNECTION * maxConnections);
        int capacity = (int) Math.min(Table.MAX_ENTRIES, wanted);
        Layout layout = new Layout(STATE + Marker.STATE_BYTES, KEY_WORDS, KEY_WORDS, 0);
        table = new Table(arena, layout, capacity, maxWorkers, random);
        room = new AtomicInteger(capacity);
        workers = new Buckets[maxWorkers];
    }

    Buckets of(int worker) {
        Buckets buckets = workers[worker];
        if (buckets == null) {
            buckets = new Buckets(this, worker);
            workers[worker] = buckets;
        }
        return buckets;
    }
}
