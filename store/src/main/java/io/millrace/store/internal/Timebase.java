package io.millrace.store.internal;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.function.LongSupplier;

/** An engine's clock and its offset from the Unix epoch. A state directory's times count from that epoch. */
public record Timebase(LongSupplier clock, boolean isEpoch) {
    long now() {
        return clock.getAsLong();
    }

    /** The offset that converts the engine's times to epoch times. It changes when the system's date is set. */
    long toEpoch() {
        return isEpoch ? 0 : ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now()) - now();
    }
}
