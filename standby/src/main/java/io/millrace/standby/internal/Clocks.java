package io.millrace.standby.internal;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.function.LongSupplier;

/**
 * The agent's three clocks.
 *
 * @param engine the workers' time, in nanoseconds from any origin
 * @param elapsed nanoseconds of real time, for the protocol's timers
 * @param epochMicros the date, for the order of promotions
 */
public record Clocks(LongSupplier engine, LongSupplier elapsed, LongSupplier epochMicros) {
    public static Clocks real(LongSupplier engine) {
        return new Clocks(engine, System::nanoTime, () -> ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()));
    }
}
