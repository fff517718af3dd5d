package io.millrace.engine.internal.conntrack;

import io.millrace.engine.Timeouts;
import io.millrace.engine.internal.base.Quota;
import io.millrace.engine.internal.base.Settings;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.port.Ports;
import io.millrace.hash.internal.Arena;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.random.RandomGenerator;

/** An engine's connection tables: one, or two during a resize. All workers share it. */
public final class Tables {
    /** The connections in all of them. */
    public final Quota open = new Quota();

    public final Sweeps sweeps = new Sweeps();
    public final Dependencies dependencies = new Dependencies();

    /** The table that new connections go into. */
    public volatile ConnectionTable newest;

    /** No connection has been idle since before this time. A standby moves it along, as it cannot see its peer's packets. */
    public volatile long busyUntil = Long.MIN_VALUE;

    final Arena arena;
    final Settings settings;
    final Ports ports;
    final Plans plans;

    /** Rises when a table is added or retired. A worker that enters sees the tables as they were by then. */
    final AtomicInteger epoch = new AtomicInteger();

    volatile IdleLimits idleLimits;

    private final RandomGenerator random;

    public Tables(Arena arena, Settings settings, Timeouts timeouts, Ports ports, Plans plans, RandomGenerator random) {
        this.arena = arena;
        this.settings = settings;
        this.ports = ports;
        this.plans = plans;
        this.random = random;
        idleLimits = new IdleLimits(timeouts);
        newest = newTable(settings.maxConnections());
    }

    public IdleLimits idleLimits() {
        return idleLimits;
    }

    public synchronized void setTimeouts(Timeouts timeouts) {
        IdleLimits old = idleLimits;
        idleLimits = new IdleLimits(timeouts);
        if (idleLimits.isAnyShorterThan(old)) {
            sweeps.requestReview();
        }
    }

    /** One thread at a time. Serials start at random, so that another engine's handle names nothing here. */
    public ConnectionTable newTable(int limit) {
        return new ConnectionTable(arena.section(), limit, settings.maxWorkers(), (long) epoch.get() << 44, random);
    }
}
