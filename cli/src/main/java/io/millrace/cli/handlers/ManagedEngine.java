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

/**
 * The engine that control requests act on, with its policy, its clock, and one worker that the handlers share. Any
 * thread may use it.
 */
public final class ManagedEngine implements AutoCloseable {
    /** The workers that management needs: the shared one, one to grow the table, and one for each export or import. */
    public static final int WORKERS = 2 + MigrationHandler.STREAMS;

    /** How many connections one step of a table walk visits. */
    static final int STEP = 256;

    private final Engine engine;
    private final LongSupplier clock;
    private final boolean live;
    private final Worker worker;
    /** The lock is fair, so that a long listing cannot starve an {@code explain}. */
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

    /** Advances a table walk by one bounded step, and returns the connections that pass the filter. */
    public List<ConnectionRow> step(ConnectionCursor cursor, Predicate<Connection> filter) {
        return step(cursor, now(), filter);
    }

    /** Advances a table walk, skipping the connections that have timed out by {@code nowNanos}. */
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

    /**
     * After the forwarding workers have stopped, ends some of the connections that they had not yet removed. Returns
     * false if there was nothing left to do.
     */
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

    /** Runs a job on the shared worker. It holds the lock, so the job must be short and must not write to a client. */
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
