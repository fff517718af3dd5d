package io.millrace.ipfix;

import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.engine.Worker;
import io.millrace.engine.internal.export.ConnectionQueue;
import io.millrace.engine.internal.export.ExportThread;
import io.millrace.ipfix.internal.ExportingProcess;
import io.millrace.ipfix.internal.Inbox;
import io.millrace.ipfix.internal.Outbox;
import io.millrace.ipfix.internal.Timebase;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Exports an engine's connections as IPFIX (RFC 7011): a record for each direction at an interval and at a connection's
 * end, and the events of NAT sessions and port blocks (RFC 8158). Counts are deltas of what this engine forwarded, so
 * what a restored connection brought with it is not counted again. No worker ever waits for the export.
 *
 * <pre>{@code
 * var ipfix = IpfixExporter.builder(engineBuilder);
 * try (var engine = engineBuilder.build();
 *      var exporter = ipfix.open(engine, Destination.udp(collector))) {
 *     exporter.start();
 *     forwardUntilStopped(engine);
 * }
 * }</pre>
 *
 * <p>It takes one of the engine's workers. Any thread may call its methods, but not from within a worker's call.
 */
public final class IpfixExporter implements AutoCloseable {
    private final Engine engine;
    private final Inbox inbox;
    private final Outbox outbox;
    private final ExportingProcess process;
    private final Consumer<IOException> onError;
    private @Nullable ExportThread thread;
    private boolean paused;
    private long receivedAtPause;
    private boolean closed;

    private IpfixExporter(
            Engine engine, Inbox inbox, Outbox outbox, ExportingProcess process, Consumer<IOException> onError) {
        this.engine = engine;
        this.inbox = inbox;
        this.outbox = outbox;
        this.process = process;
        this.onError = onError;
    }

    /** Adds a listener to an engine that is yet to be built. Events wait from then on, until the exporter takes them. */
    public static Builder builder(Engine.Builder engine) {
        var builder = new Builder();
        engine.addListener(builder.inbox);
        return builder;
    }

    /** Exports on a thread of its own from now on. */
    public synchronized void start() {
        requireOpen();
        if (thread == null) {
            thread = new ExportThread("ipfix", outbox::attempts);
            thread.repeat(process::poll);
        }
    }

    /**
     * In place of {@link #start}: exports what is due, on this thread. Call it every few milliseconds. It may block, and
     * once an interval it visits every connection.
     */
    public synchronized void poll() {
        requireOpen();
        if (thread != null) {
            throw new IllegalStateException("the exporter has been started, so it polls itself");
        }
        process.poll();
    }

    /**
     * Exports the counts that are outstanding, and then nothing until {@link #resume}. It ends no connection, so call it
     * before closing if the connections are saved or handed over. Stop the traffic first, or its last packets go
     * uncounted. It returns when all is written, or when a started exporter has written nothing for ten seconds.
     */
    public synchronized void pause() {
        requireOpen();
        if (!paused) {
            paused = true;
            receivedAtPause = engine.counters().received();
            run(process::pause);
            inbox.setOpen(false); // also if the output is stuck
        }
    }

    /**
     * Exports again, from the connections' present counts, with no event for those that exist. Call it before the
     * traffic resumes: it then returns at once. If the engine has had packets meanwhile, it visits every connection.
     */
    public synchronized void resume() {
        requireOpen();
        if (!paused) {
            return;
        }
        paused = false;
        // Without packets, each connection was either settled by the pause or restored, and so has its baseline.
        if (engine.counters().received() != receivedAtPause) {
            run(process::skipCounts);
        }
        inbox.setOpen(true);
        if (thread == null) {
            process.resume();
        } else {
            thread.execute(process::resume); // an output that is stuck must not delay a failover
        }
    }

    /** It never waits. */
    public List<Metric> metrics() {
        return List.of(
                counter("ipfix_records_sent", "IPFIX records written or sent", outbox.recordsSent()),
                counter("ipfix_records_lost", "IPFIX records that could not be sent", outbox.recordsLost()),
                counter("ipfix_send_errors", "Failures to write or send IPFIX", outbox.errors()),
                counter("ipfix_events_lost", "Events that the IPFIX export had no room for", inbox.lost()));
    }

    /**
     * Unless it is paused, exports the end of every connection. Call it after the traffic has stopped, and before the
     * engine closes. It waits as {@link #pause} does.
     */
    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            try {
                run(process::close);
            } finally {
                inbox.setOpen(false);
                if (thread != null) {
                    thread.close();
                }
            }
        }
    }

    private void run(Runnable job) {
        if (thread == null) {
            job.run();
        } else if (!thread.finishes(job)) {
            onError.accept(new IOException("the output is stuck, so the last records may be missing"));
        }
    }

    private void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the exporter is closed");
        }
    }

    private static Metric counter(String name, String help, long value) {
        return new Metric(name, Metric.Kind.COUNTER, help, Map.of(), value);
    }

    static Duration requireInterval(Duration interval) {
        if (interval.compareTo(Duration.ofMillis(100)) < 0 || interval.compareTo(Duration.ofDays(1)) > 0) {
            throw new IllegalArgumentException("the interval must be from 100 ms to a day");
        }
        return interval;
    }

    /** For one thread, and one exporter. A setter throws {@link IllegalArgumentException} for a value out of range. */
    public static final class Builder {
        private final Inbox inbox = new Inbox(ConnectionQueue.DEFAULT_BYTES);
        private Duration interval = Duration.ofMinutes(1);
        private int domain = 1;
        private Timebase timebase = new Timebase(System::nanoTime, false);
        private Consumer<IOException> onError = failure ->
                System.getLogger(IpfixExporter.class.getName()).log(Level.WARNING, "IPFIX export: {0}", failure);
        private boolean opened;

        private Builder() {}

        /** How often the connections that have had packets are reported, from 100 ms to a day. By default a minute. */
        public Builder interval(Duration time) {
            interval = requireInterval(time);
            return this;
        }

        /** Tells this engine from others that export from the same address, from 1 to 2^32 - 1. By default 1. */
        public Builder observationDomain(long id) {
            if (id < 1 || id > 0xffff_ffffL) {
                throw new IllegalArgumentException("the observation domain must be 1 to 4294967295, not " + id);
            }
            domain = (int) id;
            return this;
        }

        /** The workers' clock, from any origin; by default {@code System::nanoTime}. The system's date dates the records. */
        public Builder clock(LongSupplier nanos) {
            timebase = new Timebase(Objects.requireNonNull(nanos), false);
            return this;
        }

        /** The workers' clock, if it counts from 1970, as a capture's does. It also dates the records. */
        public Builder epochClock(LongSupplier nanos) {
            timebase = new Timebase(Objects.requireNonNull(nanos), true);
            return this;
        }

        /**
         * Hears once of a destination that fails, and again only after it has worked for a minute. It also hears, at most
         * once an interval, of events that were lost. By default they go to {@link System.Logger}.
         */
        public Builder onError(Consumer<IOException> handler) {
            onError = Objects.requireNonNull(handler);
            return this;
        }

        /**
         * Opens the destination. Nothing is exported until {@link #start} or {@link #poll}.
         *
         * @param engine the one that was built by the builder given to {@link #builder}
         * @throws IOException if a file cannot be written, or holds something other than IPFIX
         * @throws IllegalStateException if the engine has no worker to spare, or this builder has been used
         */
        public IpfixExporter open(Engine engine, Destination destination) throws IOException {
            if (opened) {
                throw new IllegalStateException("this builder has opened its exporter");
            }
            Worker worker = engine.newWorker();
            try {
                var outbox = new Outbox(destination.open(), timebase, onError);
                var process = new ExportingProcess(worker, inbox, outbox, timebase, domain, interval, onError);
                opened = true;
                return new IpfixExporter(engine, inbox, outbox, process, onError);
            } finally {
                if (!opened) {
                    worker.close();
                }
            }
        }
    }
}
