package io.millrace.standby.internal;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Counts every fault, and logs the first of each kind, since a stranger could otherwise fill the log. */
public final class Faults {
    private final Map<Fault, Long> counts = new ConcurrentHashMap<>();
    private final Consumer<String> log;

    public Faults(Consumer<String> log) {
        this.log = log;
    }

    void note(Fault fault) {
        note(fault, "");
    }

    void note(Fault fault, Object detail) {
        if (counts.merge(fault, 1L, Long::sum) == 1 && !fault.advice.isEmpty()) {
            log.accept(detail.toString().isEmpty() ? fault.advice : fault.advice + " (" + detail + ")");
        }
    }

    /** Any thread may call it. */
    public long count(Fault fault) {
        return counts.getOrDefault(fault, 0L);
    }
}
