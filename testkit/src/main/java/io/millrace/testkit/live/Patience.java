package io.millrace.testkit.live;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Waits on conditions. The limit is generous because only a failing test meets it. */
public final class Patience {
    static final Duration LIMIT = Duration.ofSeconds(90);
    private static final Duration PAUSE = Duration.ofMillis(10);

    private Patience() {}

    /** Returns once {@code condition} holds, or fails with a description of {@code what} did not come. */
    public static void until(BooleanSupplier condition, Supplier<String> what) {
        long deadline = System.nanoTime() + LIMIT.toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) {
                throw new AssertionError("gave up waiting for " + what.get());
            }
            LockSupport.parkNanos(PAUSE.toNanos());
        }
    }
}
