package io.millrace.engine.internal;

import io.millrace.engine.PortPolicy;
import io.millrace.engine.Timeouts;
import io.millrace.engine.internal.nat.NatTable;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.plan.Services;
import io.millrace.engine.internal.port.ExceptionRing;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.DatagramTable;
import io.millrace.engine.internal.state.IdleLimits;
import io.millrace.engine.internal.state.Quota;
import io.millrace.engine.internal.trace.Taps;
import io.millrace.hash.internal.Arena;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** Everything that an engine's workers share. */
public final class Core {
    public final Settings settings;
    public final Arena arena = new Arena("engine");
    public final Chores chores = new Chores();
    public final Plans plans = new Plans();
    public final Taps taps = new Taps();
    public final Ports ports;
    public final ExceptionRing exceptions;
    public final NatTable nat;
    public final DatagramTable datagrams;
    public final Services services;

    /** Random, so that another engine's handle names nothing here. */
    public final long firstSerial;

    /** The table that new connections go into. */
    public volatile Connections connections;

    /** Rises when a table is added or retired. A worker that enters sees both as they were by then. */
    public final AtomicInteger epoch = new AtomicInteger();

    public volatile boolean fastPath;
    public final AtomicBoolean watched = new AtomicBoolean();

    private final RandomGenerator random;
    private volatile IdleLimits idleLimits;

    public Core(
            Settings settings,
            Timeouts timeouts,
            @Nullable PortPolicy uplink,
            List<PortPolicy> policies,
            RandomGenerator random) {
        this.settings = settings;
        this.random = random;
        fastPath = settings.fastPath();
        idleLimits = new IdleLimits(timeouts);
        // Before any native memory is reserved, since these may throw.
        ports = new Ports(uplink, policies, settings.maxWorkers(), new PortChanges());
        exceptions = new ExceptionRing(settings.exceptionQueueBytes(), settings.exceptionVlan(), ports);
        connections = newTable(settings.maxConnections(), new Quota());
        nat = new NatTable(arena, settings.maxConnections(), settings.maxWorkers(), random);
        datagrams = new DatagramTable(arena, settings.maxWorkers(), random);
        services = new Services(arena, settings.maxConnections(), settings.maxWorkers(), random);
        firstSerial = random.nextLong(1L << 34);
    }

    /** One thread at a time. */
    public Connections newTable(int limit, Quota open) {
        return new Connections(arena.section(), limit, open, settings.maxWorkers(), random);
    }

    public IdleLimits idleLimits() {
        return idleLimits;
    }

    public synchronized void setTimeouts(Timeouts timeouts) {
        IdleLimits old = idleLimits;
        idleLimits = new IdleLimits(timeouts);
        if (idleLimits.isAnyShorterThan(old)) {
            chores.requestReview();
        }
    }

    public void close() {
        arena.close();
        chores.close();
    }

    private final class PortChanges implements Ports.Listener {
        @Override
        public void replaced() {
            nat.retireAddresses();
        }

        @Override
        public void removed() {
            chores.requestReview();
        }

        @Override
        public void forgotten(BitSet portIds) {
            plans.forget(portIds::get);
            services.forget(portIds);
        }
    }
}
