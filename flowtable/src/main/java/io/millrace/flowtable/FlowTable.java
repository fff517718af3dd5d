package io.millrace.flowtable;

import io.millrace.flowtable.internal.Access;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.flowtable.internal.Table;
import io.millrace.flowtable.internal.ThreadSlots;
import io.millrace.hash.internal.Arena;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * An off-heap, lock-free table from fixed-size keys to fixed-size values, with expiry. It knows nothing of packets.
 *
 * <p>Any number of threads use it at once, each through its own {@link Handle}. A thread suspended at any point holds
 * up no other, and racing inserts of a key leave one entry. The table starts no thread and reads no clock.
 *
 * <pre>{@code
 * try (var table = FlowTable.builder(16, 8).build(); var handle = table.newHandle()) {
 *     handle.findOrInsert(key, 0, now).getAndAddLong(0, packetBytes);
 * }
 * }</pre>
 */
public final class FlowTable implements AutoCloseable {
    final Arena arena = new Arena("flow table");
    final EntryRecord record;
    final Table table;
    final long idleTimeoutNanos;
    final ThreadSlots<Handle.State> handles;

    private final int maxFlows;
    private final AtomicInteger size = new AtomicInteger();

    private FlowTable(Builder builder) {
        record = new EntryRecord(builder.keyBytes, builder.valueBytes);
        maxFlows = builder.maxFlows;
        idleTimeoutNanos = builder.idleTimeoutNanos;
        RandomGenerator random = builder.seed == null ? new SecureRandom() : new SplittableRandom(builder.seed);
        table = new Table(arena, record.layout(), maxFlows, builder.maxHandles, random);
        handles = new ThreadSlots<>(builder.maxHandles, "maxHandles", thread -> {
            Access access = new Access(table, thread);
            return new Handle.State(access, new BurstLookup(access), arena.newGate());
        });
    }

    /** Keys of 1 to 256 bytes, and values of up to 4,096. */
    public static Builder builder(int keyBytes, int valueBytes) {
        return new Builder(keyBytes, valueBytes);
    }

    /**
     * A way in for one thread. From any thread.
     *
     * @throws IllegalStateException if the table is closed, or has its maximum of handles
     */
    public Handle newHandle() {
        if (arena.isClosed()) {
            throw new IllegalStateException("the flow table is closed");
        }
        return new Handle(this, handles.take());
    }

    /** The number of entries, counting idle ones not yet expired and inserts under way. From any thread. */
    public int size() {
        return size.get();
    }

    /** The native memory set aside. From any thread. */
    public long reservedBytes() {
        return arena.reservedBytes();
    }

    /** Refuses further use. The memory is freed when the last open handle is closed. From any thread. */
    @Override
    public void close() {
        arena.close();
    }

    boolean takeRoom() {
        for (int now = size.get(); now < maxFlows; now = size.get()) {
            if (size.compareAndSet(now, now + 1)) {
                return true;
            }
        }
        return false;
    }

    void returnRoom() {
        size.decrementAndGet();
    }

    /** For one thread. A setter throws {@link IllegalArgumentException} for a value out of range. */
    public static final class Builder {
        private final int keyBytes;
        private final int valueBytes;
        private int maxFlows = 1 << 20;
        private int maxHandles = 16;
        private long idleTimeoutNanos = Long.MAX_VALUE;
        private @Nullable Long seed;

        private Builder(int keyBytes, int valueBytes) {
            this.keyBytes = requireInRange("keyBytes", keyBytes, 1, 256);
            this.valueBytes = requireInRange("valueBytes", valueBytes, 0, 4096);
        }

        /** Exactly this many fit, whatever their keys. By default 1,048,576. */
        public Builder maxFlows(int flows) {
            maxFlows = requireInRange("maxFlows", flows, 1, Table.MAX_ENTRIES);
            return this;
        }

        /** How many handles may be open at once. By default 16. */
        public Builder maxHandles(int handles) {
            maxHandles = requireInRange("maxHandles", handles, 1, 256);
            return this;
        }

        /** How long an entry may go untouched before {@link Handle#expire} removes it. By default for ever. */
        public Builder idleTimeout(Duration timeout) {
            if (timeout.isNegative() || timeout.isZero() || timeout.toDays() > 36_500) {
                throw new IllegalArgumentException("idleTimeout must be over 0 and under a century, not " + timeout);
            }
            idleTimeoutNanos = timeout.toNanos();
            return this;
        }

        /** Fixes the hash key, for tests. Whoever knows the seed can make keys collide. */
        public Builder seed(long value) {
            seed = value;
            return this;
        }

        /**
         * Sets the memory aside.
         *
         * @throws IllegalStateException if the system refuses it
         */
        public FlowTable build() {
            return new FlowTable(this);
        }

        private static int requireInRange(String name, int value, int min, int max) {
            if (value < min || value > max) {
                throw new IllegalArgumentException("%s must be %d to %d, not %d".formatted(name, min, max, value));
            }
            return value;
        }
    }
}
