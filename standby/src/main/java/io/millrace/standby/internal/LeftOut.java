package io.millrace.standby.internal;

import io.millrace.engine.internal.persist.Refusal;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.agrona.collections.Long2ObjectHashMap;

/** The peer's connections that this side could not take, by the peer's names for them. */
final class LeftOut {
    private final Long2ObjectHashMap<Refusal> reasons = new Long2ObjectHashMap<>();
    private final Map<Refusal, Long> counts = new EnumMap<>(Refusal.class);
    private final Set<Refusal> logged = EnumSet.noneOf(Refusal.class);
    private final Consumer<String> log;

    LeftOut(Consumer<String> log) {
        this.log = log;
    }

    void add(long name, Refusal reason) {
        remove(name);
        reasons.put(name, reason);
        counts.merge(reason, 1L, Long::sum);
        if (logged.add(reason)) {
            log.accept("left out a connection of the peer's (%s); give both sides the same policy and limits"
                    .formatted(label(reason)));
        }
    }

    void remove(long name) {
        Refusal reason = reasons.isEmpty() ? null : reasons.remove(name);
        if (reason != null) {
            counts.merge(reason, -1L, Long::sum);
        }
    }

    void clear() {
        reasons.clear();
        counts.clear();
    }

    boolean isEmpty() {
        return reasons.isEmpty();
    }

    Map<Refusal, Long> counts() {
        return Map.copyOf(counts);
    }

    static String label(Refusal reason) {
        return reason.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
