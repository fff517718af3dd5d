package io.millrace.store.internal;

import io.millrace.engine.internal.saved.Custodian;
import io.millrace.engine.internal.saved.Refusal;
import io.millrace.engine.internal.saved.SavedConnection;
import io.millrace.store.Restoration;
import io.millrace.store.Restoration.Reason;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.agrona.collections.Long2LongHashMap;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Puts records into an engine, and remembers what became of each so that it can be taken out again.
 *
 * <p>Two kinds of record wait for {@link #settle}. One that today's policy translates otherwise goes last, or its new NAT
 * port could be that of a connection still to come. One that met an obstacle is tried again, since a later record may end
 * the obstacle.
 */
final class Intake {
    /** About 60 MB of heap. Past it, a record's first try is its last. */
    private static final int MAX_WAITING = 1 << 18;

    private static final long REFUSED = 0;

    /**
     * How a batch of records is to be read.
     *
     * @param shift what makes their times the engine's
     * @param amendment applied to each before the engine sees it
     */
    record Terms(long shift, Consumer<SavedConnection> amendment) {}

    private record Waiting(ByteBuffer body, Terms terms) {}

    private final Custodian custodian;
    private final ConnectionCodec codec = new ConnectionCodec();
    private final SavedConnection saved = new SavedConnection();

    // By the records' keys.
    private final Long2LongHashMap names = new Long2LongHashMap(REFUSED);
    private final Long2ObjectHashMap<Reason> refused = new Long2ObjectHashMap<>();
    private final Map<Long, Waiting> waiting = new LinkedHashMap<>();

    private int vacancies = Room.UNCHECKED;
    private boolean filled;

    Intake(Custodian custodian) {
        this.custodian = custodian;
    }

    /** While it is empty. Records beyond so many are refused without the engine seeing them. */
    void limitTo(int connections) {
        vacancies = connections;
        filled = false;
    }

    /** Whether that limit has kept a record out. */
    boolean isCramped() {
        return filled && refused.containsValue(Reason.NO_ROOM);
    }

    /** How many it would have restored, at most, with room for all. */
    long wanted() {
        return names.size() + result().refused().getOrDefault(Reason.NO_ROOM, 0L);
    }

    /** The key must not be here already. Returns why the engine refused it, if it did. */
    @Nullable
    Reason offer(long key, ByteBuffer body, Terms terms, long now) {
        int start = body.position();
        Reason refusal = restore(key, body, terms, now);
        boolean shouldWait = refusal == null ? !custodian.wasUnchanged() : isObstacle(refusal);
        if (shouldWait && waiting.size() < MAX_WAITING) {
            forget(key);
            var copy = ByteBuffer.allocate(body.limit() - start).put(body.position(start));
            waiting.put(key, new Waiting(copy, terms));
        }
        return refusal;
    }

    void withdraw(long key) {
        forget(key);
        refused.remove(key);
        if (!waiting.isEmpty()) {
            waiting.remove(key);
        }
    }

    void withdrawAll() {
        for (var each = names.values().iterator(); each.hasNext(); ) {
            custodian.forget(each.nextValue());
        }
        names.clear();
        refused.clear();
        waiting.clear();
    }

    void settle(long now) {
        waiting.entrySet().removeIf(entry -> {
            refused.remove((long) entry.getKey());
            Waiting record = entry.getValue();
            Reason refusal = restore(entry.getKey(), record.body.rewind(), record.terms, now);
            return refusal == null || !isObstacle(refusal);
        });
    }

    /** Whether a record has lost its place to another connection. */
    boolean hasRivals() {
        return refused.containsValue(Reason.EXISTS) || refused.containsValue(Reason.NAT_PORT_TAKEN);
    }

    Restoration result() {
        Map<Reason, Long> counts = new EnumMap<>(Reason.class);
        refused.values().forEach(reason -> counts.merge(reason, 1L, Long::sum));
        return new Restoration(names.size(), counts);
    }

    private @Nullable Reason restore(long key, ByteBuffer body, Terms terms, long now) {
        Reason refusal = Reason.MALFORMED;
        if (names.size() >= vacancies) {
            filled = true;
            refusal = Reason.NO_ROOM;
        } else if (codec.read(body, terms.shift, saved)) {
            terms.amendment.accept(saved);
            long name = custodian.restore(saved, now);
            if (name != REFUSED) {
                names.put(key, name);
                return null;
            }
            refusal = reasonFor(custodian.refusal());
        }
        refused.put(key, refusal);
        return refusal;
    }

    private void forget(long key) {
        long name = names.remove(key);
        if (name != REFUSED) {
            custodian.forget(name);
        }
    }

    private static boolean isObstacle(Reason refusal) {
        return refusal == Reason.EXISTS || refusal == Reason.NAT_PORT_TAKEN || refusal == Reason.NO_ROOM;
    }

    private static Reason reasonFor(Refusal refusal) {
        return switch (refusal) {
            case EXPIRED -> Reason.EXPIRED;
            case NO_PORT -> Reason.NO_PORT;
            case DENIED -> Reason.DENIED;
            case EXISTS -> Reason.EXISTS;
            case NAT_PORT_TAKEN -> Reason.NAT_PORT_TAKEN;
            case NO_ROOM -> Reason.NO_ROOM;
            case MALFORMED -> Reason.MALFORMED;
        };
    }
}
