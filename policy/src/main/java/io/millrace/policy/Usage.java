package io.millrace.policy;

import io.millrace.engine.Action;
import io.millrace.engine.Decision;
import io.millrace.engine.Step;
import io.millrace.parser.DropReason;
import io.millrace.policy.internal.TwoWay;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * Counts packets and IP bytes under keys of the user's own, such as subscribers, across all their connections. The counts are live,
 * and any thread may open, read and close a key. Each takes about 120 bytes of heap, and counting allocates nothing.
 *
 * <pre>{@code
 * usage.open(session.id());                                  // as the session is set up
 * Layer billing = decision -> usage.count(decision, sessions.of(decision).id());
 * }</pre>
 */
public final class Usage {
    /** Outward is from the port, whichever side opened the connection. Under traffic they may disagree by a packet. */
    public record Totals(long packetsOut, long bytesOut, long packetsIn, long bytesIn) {}

    /** Workers look a key up with one of their own, which they set each time. One that is in the map never changes. */
    private static final class Key {
        long value;

        Key set(long key) {
            value = key;
            return this;
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Key that && value == that.value;
        }

        @Override
        public int hashCode() {
            return Long.hashCode(value * 0x9e3779b97f4a7c15L);
        }
    }

    private static final ThreadLocal<Key> SOUGHT = ThreadLocal.withInitial(Key::new);

    private final Map<Key, AtomicLongArray> counts = new ConcurrentHashMap<>();
    private final TwoWay counting = TwoWay.of(Step.calling(new Counting(0), new Counting(2)));

    /** With no key open. */
    public Usage() {}

    /** Begins to count under a key, from zero. One that is open stays as it is. */
    public void open(long key) {
        counts.computeIfAbsent(new Key().set(key), absent -> new AtomicLongArray(4));
    }

    /**
     * Counts both directions of a connection at this point among its steps. Replies meet the steps in reverse, so to count only
     * what meters pass, put it after the meter for this packet's direction, and before the other.
     *
     * @throws IllegalArgumentException if the key is not open
     */
    public void count(Decision decision, long key) {
        if (!counts.containsKey(SOUGHT.get().set(key))) {
            throw notOpen(key);
        }
        decision.operands().putLong(key).putLong(key).run(counting.from(decision.isOutbound()));
    }

    /** Throws {@link IllegalArgumentException} if the key is not open. */
    public Totals read(long key) {
        return totals(key, counts.get(new Key().set(key)));
    }

    /**
     * Forgets a key, and returns its last totals. Its connections go on uncounted, so end or revalidate them first.
     *
     * @throws IllegalArgumentException if it is not open
     */
    public Totals close(long key) {
        return totals(key, counts.remove(new Key().set(key)));
    }

    private static Totals totals(long key, @Nullable AtomicLongArray count) {
        if (count == null) {
            throw notOpen(key);
        }
        return new Totals(count.get(0), count.get(1), count.get(2), count.get(3));
    }

    private static IllegalArgumentException notOpen(long key) {
        return new IllegalArgumentException("nothing is counted under the key " + key + "; open it first");
    }

    private final class Counting implements Action.Policer {
        /** Where its direction's packets and bytes are among a key's counts. */
        private final int first;

        Counting(int first) {
            this.first = first;
        }

        @Override
        public boolean tryConform(PacketInfo packet) {
            AtomicLongArray count = counts.get(SOUGHT.get().set(packet.key()));
            if (count != null) {
                count.incrementAndGet(first);
                count.addAndGet(first + 1, Math.max(0, packet.ipBytes()));
            }
            return true;
        }

        @Override
        public @Nullable DropReason run(Call call) {
            tryConform(call);
            return null;
        }

        @Override
        public boolean takesKey() {
            return true;
        }
    }
}
