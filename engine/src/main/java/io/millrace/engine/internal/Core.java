package io.millrace.engine.internal;

import io.millrace.engine.PortPolicy;
import io.millrace.engine.Timeouts;
import io.millrace.engine.internal.base.Settings;
import io.millrace.engine.internal.conntrack.Tables;
import io.millrace.engine.internal.datapath.ExceptionRing;
import io.millrace.engine.internal.fragment.DatagramTable;
import io.millrace.engine.internal.nat.NatTable;
import io.millrace.engine.internal.observe.Taps;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.plan.Services;
import io.millrace.engine.internal.port.Ports;
import io.millrace.hash.internal.Arena;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** Everything that an engine's workers share. Only the wiring and the public classes know of it. */
public final class Core {
    public final Settings settings;
    public final Arena arena = new Arena("engine");
    public final Plans plans = new Plans();
    public final Taps taps = new Taps();
    public final Ports ports;
    public final ExceptionRing exceptions;
    public final Tables tables;
    public final NatTable nat;
    public final DatagramTable datagrams;
    public final Services services;

    /** Whether a store is saving the connections. */
    public final AtomicBoolean stored = new AtomicBoolean();

    public volatile boolean fastPath;

    public Core(
            Settings settings,
            Timeouts timeouts,
            @Nullable PortPolicy uplink,
            List<PortPolicy> policies,
            RandomGenerator random) {
        this.settings = settings;
        fastPath = settings.fastPath();
        // Before any native memory is reserved, since these may throw.
        ports = new Ports(uplink, policies, settings.maxWorkers(), new PortChanges());
        exceptions = new ExceptionRing(settings.exceptionQueueBytes(), settings.exceptionVlan(), ports);
        tables = new Tables(arena, settings, timeouts, ports, plans, random);
        nat = new NatTable(arena, settings.maxConnections(), settings.maxWorkers(), random);
        datagrams = new DatagramTable(arena, settings.maxWorkers(), random);
        services = new Services(arena, settings.maxConnections(), settings.maxWorkers(), random);
    }

    void growOtherTables(int maxConnections) {
        nat.grow(maxConnections);
        services.maxConnections = maxConnections;
    }

    public void close() {
        arena.close();
        tables.sweeps.close();
    }

    private final class PortChanges implements Ports.Listener {
        @Override
        public void replaced() {
            nat.retireAddresses();
        }

        @Override
        public void removed() {
            tables.sweeps.requestReview();
        }

        @Override
        public void forgotten(BitSet portIds) {
            plans.forget(portIds);
            services.forget(portIds);
        }
    }
}
