package io.millrace.store.internal;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.function.LongSupplier;

/** An engine's clock, and how it stands to the epoch, in which a state directory keeps its times. */
public record Timebase(LongSupplier clock, boolean isEpoch) {
    long now() {
        return clock.getAsLong();
    }

    /** What to add to the engine's times. It changes when the system's date is set. */
    long toEpoch() {
        return isEpoch ? 0 : ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now()) - now();
    }
}
