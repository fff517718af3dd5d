package io.millrace.store.internal;

import io.millrace.engine.internal.persist.ConnectionCodec;
import io.millrace.engine.internal.persist.Refusal;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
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
 * Restores records into an engine, and remembers the result for each so that it can be removed again.
 *
 * <p>Two kinds of record are deferred until {@link #retryDeferred}. A connection that the present policy translates
 * differently goes last, because its new NAT port could belong to a connection that is not restored yet. A record that
 * was refused for a conflict or for lack of room is tried again, because a later record may remove the cause.
 */
final class Restorer {
    /** Limits the deferred records to about 60 MB of heap. Further records get only one try. */
    private static final int MAX_DEFERRED = 1 << 18;

    private static final long REFUSED = 0;

    /**
     * How to read a batch of records.
     *
     * @param shift added to the records' times to convert them to the engine's clock
     * @param adjustment applied to each connection before the engine sees it
     */
    record ReadOptions(long shift, Consumer<SavedConnection> adjustment) {}

    private record Deferred(ByteBuffer body, ReadOptions options) {}

    private final StateAccess access;
    private final ConnectionCodec codec = new ConnectionCodec();
    private final SavedConnection saved = new SavedConnection();

    // These three maps are indexed by the records' keys.
    private final Long2LongHashMap names = new Long2LongHashMap(REFUSED);
    private final Long2ObjectHashMap<Reason> refused = new Long2ObjectHashMap<>();
    private final Map<Long, Deferred> deferred = new LinkedHashMap<>();

    private int freeSlots = TableResizer.UNLIMITED;
    private boolean limitReached;

    Restorer(StateAccess access) {
        this.access = access;
    }

    /**
     * Refuses records beyond this many without offering them to the engine. Call this only while nothing is restored.
     */
    void limitTo(int connections) {
        freeSlots = connections;
        limitReached = false;
    }

    /** Whether the limit set by {@link #limitTo} has kept a record out. */
    boolean needsLargerTable() {
        return limitReached && refused.containsValue(Reason.NO_ROOM);
    }

    /** The most connections that would have been restored if the table had room for all. */
    long slotsNeeded() {
        return names.size() + result().refused().getOrDefault(Reason.NO_ROOM, 0L);
    }

    /** Restores or defers a record whose key is not yet in use. Returns why the engine refused it, or null. */
    @Nullable
    Reason offer(long key, ByteBuffer body, ReadOptions options, long now) {
        int start = body.position();
        StateAccess.Restored restored = restore(key, body, options, now);
        Reason refusal = restored.refusal() == null ? null : reasonFor(restored.refusal());
        boolean shouldDefer = refusal == null ? !restored.unchanged() : isRetryable(refusal);
        if (shouldDefer && deferred.size() < MAX_DEFERRED) {
            forget(key);
            var copy = ByteBuffer.allocate(body.limit() - start).put(body.position(start));
            deferred.put(key, new Deferred(copy, options));
        }
        return refusal;
    }

    void remove(long key) {
        forget(key);
        refused.remove(key);
        if (!deferred.isEmpty()) {
            deferred.remove(key);
        }
    }

    void removeAll() {
        for (var each = names.values().iterator(); each.hasNext(); ) {
            access.forget(each.nextValue());
        }
        names.clear();
        refused.clear();
        deferred.clear();
    }

    void retryDeferred(long now) {
        deferred.entrySet().removeIf(entry -> {
            refused.remove((long) entry.getKey());
            Deferred record = entry.getValue();
            Refusal refusal = restore(entry.getKey(), record.body.rewind(), record.options, now)
                    .refusal();
            return refusal == null || !isRetryable(reasonFor(refusal));
        });
    }

    /** Whether a record was refused because another connection has its addresses or its NAT port. */
    boolean hasConflicts() {
        return refused.containsValue(Reason.EXISTS) || refused.containsValue(Reason.NAT_PORT_TAKEN);
    }

    Restoration result() {
        Map<Reason, Long> counts = new EnumMap<>(Reason.class);
        refused.values().forEach(reason -> counts.merge(reason, 1L, Long::sum));
        return new Restoration(names.size(), counts);
    }

    private StateAccess.Restored restore(long key, ByteBuffer body, ReadOptions options, long now) {
        var restored = StateAccess.Restored.refused(Refusal.MALFORMED);
        if (names.size() >= freeSlots) {
            limitReached = true;
            restored = StateAccess.Restored.refused(Refusal.NO_ROOM);
        } else if (codec.read(body, options.shift, saved)) {
            options.adjustment.accept(saved);
            restored = access.restore(saved, now);
        }
        if (restored.refusal() == null) {
            names.put(key, restored.name());
        } else {
            refused.put(key, reasonFor(restored.refusal()));
        }
        return restored;
    }

    private void forget(long key) {
        long name = names.remove(key);
        if (name != REFUSED) {
            access.forget(name);
        }
    }

    private static boolean isRetryable(Reason refusal) {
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
