package io.millrace.cli.control;

import io.millrace.cli.CommandException;
import io.millrace.cli.handlers.ManagedEngine;
import io.millrace.cli.handlers.RequestDispatcher;
import io.millrace.cli.policy.Policy;
import io.millrace.cli.socket.ControlServer;
import io.millrace.cli.socket.RequestHandler;
import io.millrace.cli.socket.Threads;
import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The management interfaces of a running engine: the control server, the counters file, and optionally the Prometheus
 * endpoint and the exports. They have their own threads and workers, so no client can delay a packet.
 *
 * <p>It starts on standby, so that during an upgrade commands still reach the process that is forwarding.
 */
public final class ManagementPlane implements AutoCloseable {
    /** How many of the engine's {@code maxWorkers} it needs. */
    public static final int WORKERS = ManagedEngine.WORKERS + Exports.WORKERS;

    private static final Duration TICK = Duration.ofMillis(250);

    private final ManagedEngine managed;
    private final RequestDispatcher dispatcher;
    private final Supplier<List<Metric>> moreMetrics;
    private final Consumer<String> log;
    private final ControlDirectory.Entry entry;
    private final ErrorReports errors;
    private final long startSeconds = Instant.now().getEpochSecond();
    private final CountDownLatch stop = new CountDownLatch(1);
    private final Thread ticker = Threads.daemon("counters", this::tickUntilStopped);
    private final CounterPublisher publisher;
    private final MetricsEndpoint endpoint;
    private final Exports exports;
    private @Nullable ControlServer server;
    private volatile boolean standingBy = true;

    private ManagementPlane(
            ManagedEngine managed,
            Exports exports,
            Supplier<List<Metric>> moreMetrics,
            Consumer<String> log,
            ControlDirectory.Entry entry,
            @Nullable InetSocketAddress metricsAddress) {
        this.managed = managed;
        this.exports = exports;
        this.moreMetrics = moreMetrics;
        this.log = log;
        this.entry = entry;
        dispatcher = new RequestDispatcher(managed);
        errors = new ErrorReports(managed.engine(), entry, log);
        publisher = new CounterPublisher(entry.counters(), this::metrics, log);
        endpoint = new MetricsEndpoint(metricsAddress, this::metrics, log);
    }

    /**
     * Leaves nothing behind if it fails.
     *
     * @param exports what {@link ManagementOptions#exportsOf} gave for this engine
     * @param clock the time that the engine's workers are given
     * @param moreMetrics published beside the engine's; any thread calls it
     * @param log takes a line about each thing that goes wrong later
     */
    public static ManagementPlane start(
            ManagementOptions options,
            Engine engine,
            Exports exports,
            Policy policy,
            LongSupplier clock,
            Supplier<List<Metric>> moreMetrics,
            Consumer<String> log)
            throws CommandException {
        InetSocketAddress metricsAddress = options.metricsAddress();
        ControlDirectory directory = ControlDirectory.of(options.control);
        var management = new ManagementPlane(
                ManagedEngine.live(engine, policy, clock),
                exports,
                moreMetrics,
                log,
                directory.register(),
                metricsAddress);
        boolean started = false;
        try {
            management.open(directory);
            started = true;
            return management;
        } catch (IOException e) {
            throw directory.failure(e);
        } finally {
            if (!started) {
                management.close();
            }
        }
    }

    /** Adds a command that needs more of the process than its engine. */
    public void serve(String verb, RequestHandler handler) {
        dispatcher.serve(verb, handler);
    }

    /** Leaves standby, so that commands reach this process from now on. */
    public void forwarding() {
        if (standingBy) {
            standingBy = false;
            publisher.publish();
            exports.forwarding();
        }
    }

    /**
     * Says whether this process is the one of a pair that reports the connections; at first it is. Going inactive exports
     * what is outstanding, and waits for that. Going active exports what happens from then on, and nothing about the
     * connections that are held. So that no packet goes uncounted, go inactive after the traffic has stopped, and active
     * before it resumes. Any thread may call it, also before {@link #forwarding}.
     */
    public void setActive(boolean active) {
        exports.setActive(active);
    }

    /** Notes that connections are being saved, and so will not end with this process. */
    public void keepingState() {
        exports.keepingState();
    }

    /** Notes that another process has taken over the connections. Any thread may call it. */
    public void handedOver() {
        exports.handedOver();
    }

    /** Records the policy that the engine has just been given. */
    public void reloaded(Policy policy) {
        managed.setPolicy(policy);
    }

    /** Logs a line, and for the first few errors saves the stack and the engine's dump. Any thread may call it. */
    public void reportError(Throwable error) {
        errors.save(error);
    }

    /** Call it before the engine closes. */
    @Override
    public void close() {
        stop.countDown();
        Threads.await(ticker, System.nanoTime() + TimeUnit.SECONDS.toNanos(2));
        endpoint.close();
        ControlServer listening = server;
        try (publisher;
                listening) {
            entry.remove(); // first, so that commands go to a successor
        } catch (IOException e) {
            log.accept(entry.counters() + ": " + Messages.reason(e));
        }
        exports.close();
        managed.close();
    }

    private void open(ControlDirectory directory) throws IOException {
        endpoint.open(!directory.liveProcesses().isEmpty());
        exports.open(managed, log);
        server = new ControlServer(entry.socket(), directory.user(), dispatcher, errors::describe);
        publisher.open(); // last, so that a client which finds the counters file also finds the socket
        ticker.start();
    }

    private void tickUntilStopped() {
        while (Threads.sleepUnlessStopped(TICK, stop)) {
            try {
                publisher.publishIfDue();
                endpoint.retry(standingBy);
                Objects.requireNonNull(server).dropOverdueClients();
            } catch (RuntimeException e) {
                reportError(e);
            }
        }
    }

    private List<Metric> metrics() {
        List<Metric> all = new ArrayList<>(managed.engine().metrics());
        all.addAll(moreMetrics.get());
        all.addAll(exports.metrics());
        all.add(gauge(ControlDirectory.STANDING_BY, "1 until the process forwards", standingBy ? 1 : 0));
        all.add(gauge(ControlDirectory.START_TIME, "When the process started, since the epoch", startSeconds));
        return all;
    }

    private static Metric gauge(String name, String help, long value) {
        return new Metric(name, Metric.Kind.GAUGE, help, Map.of(), value);
    }
}
