package io.millrace.standby.internal;

import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Consumer;

/** Counts every fault, and logs the first of each kind, since a stranger could otherwise fill the log. */
public final class Faults {
    private final AtomicLongArray counts = new AtomicLongArray(Fault.values().length);
    private final Consumer<String> log;

    public Faults(Consumer<String> log) {
        this.log = log;
    }

    void note(Fault fault) {
        note(fault, "");
    }

    void note(Fault fault, Object detail) {
        if (counts.getAndIncrement(fault.ordinal()) == 0 && !fault.advice.isEmpty()) {
            log.accept(detail.toString().isEmpty() ? fault.advice : fault.advice + " (" + detail + ")");
        }
    }

    /** Any thread may call it. */
    public long count(Fault fault) {
        return counts.get(fault.ordinal());
    }
}
