package io.millrace.ipfix.internal;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** The workers' clock, and the dates of its times. For the exporting thread. */
public final class Timebase {
    private final LongSupplier clock;
    private final boolean countsFromEpoch;
    private long now;
    private long epochOffset;

    public Timebase(LongSupplier clock, boolean countsFromEpoch) {
        this.clock = clock;
        this.countsFromEpoch = countsFromEpoch;
    }

    /** Reads the clock, and the system's date too, which may have been set since the last time. */
    long update() {
        now = clock.getAsLong();
        if (!countsFromEpoch) {
            epochOffset = Instant.EPOCH.until(Instant.now(), ChronoUnit.NANOS) - now;
        }
        return now;
    }

    /** As at the last {@link #update}. */
    long now() {
        return now;
    }

    /** Whether a period has passed since a time. It also has if the clock has been put back before that time. */
    boolean hasPassed(long periodNanos, long since) {
        return now - since >= periodNanos || now - since < 0;
    }

    long epochMillis(long nanos) {
        return TimeUnit.NANOSECONDS.toMillis(Math.max(0, nanos + epochOffset));
    }
}
