package io.millrace.cli.handlers;

import static java.util.stream.Collectors.joining;

import io.millrace.cli.UsageException;
import io.millrace.cli.policy.Policy;
import io.millrace.cli.report.ConnectionRow;
import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.Port;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/** The engine in question, with its policy, its clock and a worker that all questioners share. Safe for any thread. */
public final class ManagedEngine implements AutoCloseable {
    /** The shared one, one to grow the table, and those that export or import. */
    public static final int WORKERS = 2 + MigrationHandler.STREAMS;

    /** The connections that one step looks at. */
    static final int STEP = 256;

    private final Engine engine;
    private final LongSupplier clock;
    private final boolean live;
    private final Worker worker;
    /** Fair, so that a long list does not keep an explanation waiting. */
    private final ReentrantLock workerLock = new ReentrantLock(true);

    private volatile Policy policy;

    private ManagedEngine(Engine engine, Policy policy, LongSupplier clock, boolean live) {
        this.engine = engine;
        this.policy = policy;
        this.clock = clock;
        this.live = live;
        worker = engine.newWorker();
    }

    /** {@code clock} keeps real time, from any origin. */
    public static ManagedEngine live(Engine engine, Policy policy, LongSupplier clock) {
        return new ManagedEngine(engine, policy, clock, true);
    }

    /** An engine that forwards nothing, and whose time stands still. */
    public static ManagedEngine frozenAt(long epochNanos, Engine engine, Policy policy) {
        return new ManagedEngine(engine, policy, () -> epochNanos, false);
    }

    public Engine engine() {
        return engine;
    }

    public void setPolicy(Policy next) {
        policy = next;
    }

    public long now() {
        return clock.getAsLong();
    }

    /** What to add to a time of the engine's for nanoseconds since the epoch. */
    public long epochOffset() {
        return live ? Instant.EPOCH.until(Instant.now(), ChronoUnit.NANOS) - now() : 0;
    }

    /** Takes a walk one bounded step further. */
    public List<ConnectionRow> step(ConnectionCursor cursor, Predicate<Connection> filter) {
        return step(cursor, now(), filter);
    }

    /** As at that time: it skips the connections that are past their timeouts by then. */
    public List<ConnectionRow> step(ConnectionCursor cursor, long nowNanos, Predicate<Connection> filter) {
        List<ConnectionRow> rows = new ArrayList<>();
        long offset = epochOffset();
        withWorker(own -> own.walk(cursor, nowNanos, STEP, connection -> {
            if (filter.test(connection)) {
                rows.add(ConnectionRow.of(connection, offset));
            }
        }));
        return rows;
    }

    /** Once the workers have stopped: ends some connections that they had yet to. False if there was nothing left to do. */
    public boolean sweep(long nowNanos) {
        var unsent = new Burst();
        return withWorker(own -> own.poll(unsent, nowNanos)) > 0;
    }

    @Override
    public void close() {
        workerLock.lock();
        try {
            worker.close();
        } finally {
            workerLock.unlock();
        }
    }

    Policy policy() {
        return policy;
    }

    long epochNow() {
        return now() + epochOffset();
    }

    /** The job must be short, and must not write to a client. */
    <T> T withWorker(Function<Worker, T> job) {
        workerLock.lock();
        try {
            return job.apply(worker);
        } finally {
            workerLock.unlock();
        }
    }

    /** The port or uplink that a flag names. */
    Port port(String flag, String name) {
        return engine.ports().stream()
                .filter(port -> port.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new UsageException(
                        "%s names the port \"%s\", but the policy has %s".formatted(flag, name, portNames())));
    }

    String portNames() {
        List<Port> ports = engine.ports();
        return ports.stream().limit(10).map(Port::name).collect(joining(", ", "", ports.size() > 10 ? ", ..." : ""));
    }
}
