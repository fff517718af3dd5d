package io.millrace.cli.replay;

import io.millrace.cli.CommandException;
import io.millrace.cli.Console;
import io.millrace.cli.EngineOptions;
import io.millrace.cli.FileName;
import io.millrace.cli.IpfixOptions;
import io.millrace.cli.RestoreChecks;
import io.millrace.engine.CaptureFilter;
import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.EndReason;
import io.millrace.engine.Engine;
import io.millrace.engine.Port;
import io.millrace.engine.Timeouts;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import io.millrace.store.ConnectionStore;
import io.millrace.store.Restoration;
import io.millrace.store.StateException;
import io.millrace.store.internal.Directory;
import io.millrace.store.internal.Transaction;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An engine that runs on a capture's time, with the counts and outputs of a replay. */
public final class Replay implements AutoCloseable {
    /** The port of a replay that has no policy. */
    public static final String ONLY_PORT = "capture";

    /** A frame that holds neither Ethernet nor IP. */
    static final String NO_PACKET = "no-packet";
    /** A frame that is not IP, at a bare-IP port. */
    static final String NOT_IP = "not-ip";

    /** Takes the largest packet, so that no copy or punt is lost between two drains. */
    private static final int EXCEPTION_QUEUE_BYTES = 1 << 24;

    private static final Duration YEAR = Duration.ofDays(365);
    private static final Timeouts LONGEST = Timeouts.DEFAULT
            .udp(YEAR)
            .icmp(YEAR)
            .tcpOpening(YEAR)
            .tcpEstablished(YEAR)
            .tcpClosing(YEAR);

    final Engine engine;
    final Clock clock;

    private final Worker worker;
    private final Burst polled = new Burst();
    private final LinkConverter links = new LinkConverter();
    private final Map<String, Long> ownDrops = new TreeMap<>();
    private final long startNanos;
    private long neverProcessed;
    private long neverSent;
    private @Nullable ConnectionStats stats;
    private @Nullable ConnectionLog log;
    private @Nullable PortFiles files;
    private @Nullable TraceFile trace;
    private @Nullable IpfixLog ipfix;
    private @Nullable Transaction state;

    public Replay(Engine.Builder builder) throws CommandException {
        engine = EngineOptions.build(builder.maxWorkers(3) // one forwards, one keeps the state, and one exports IPFIX
                .exceptionQueueBytes(EXCEPTION_QUEUE_BYTES)
                .onConnectionEnd(this::report));
        worker = engine.newWorker();
        clock = new Clock(worker::nextDeadline, this::poll);
        startNanos = System.nanoTime();
    }

    /** The time at which a saved state is restored: the first frame's, or the last save's if there are no frames. */
    public static long resumesAt(FileName directory, Inputs inputs) throws StateException {
        Optional<Long> firstTime = inputs.firstTime();
        return firstTime.isPresent() ? firstTime.get() : timeOfLastSave(directory.path());
    }

    /** Restores a directory's connections as at that time. The directory stays as it is until {@link #commit}. */
    public Restoration keepStateIn(FileName directory, long start) throws IOException {
        state = new Transaction(engine, new Directory(directory.path()), () -> Math.max(start, clock.now()));
        Restoration found = state.begin();
        RestoreChecks.requireRoom(directory, found, engine);
        RestoreChecks.requirePorts(directory, found);
        return found;
    }

    /** The caller closes it. */
    public TraceFile traceTo(FileName file, CaptureFilter filter) throws CommandException {
        trace = TraceFile.create(file, engine, filter);
        return trace;
    }

    /** The caller closes it. */
    public IpfixLog exportTo(IpfixOptions.Prepared flags, Console console) throws CommandException {
        ipfix = new IpfixLog(flags, engine, console);
        return ipfix;
    }

    /** Each may be null, for none. The caller closes them. */
    public void reportTo(
            @Nullable ConnectionStats counts, @Nullable ConnectionLog lines, @Nullable PortFiles captures) {
        stats = counts;
        log = lines;
        files = captures;
    }

    /**
     * With no layers nothing is held or made, so full bursts give the same results as single packets. IPFIX is the
     * exception, since an interval may end within a burst.
     */
    public void forwardAll(Inputs inputs, Progress progress) throws IOException {
        Burst burst = new Burst();
        long latest = 0;
        while (inputs.next()) {
            Input input = inputs.current();
            latest = input.timeNanos();
            if (input.hasPacket()) {
                input.addTo(burst);
            } else {
                countDrop(NO_PACKET);
            }
            if (burst.isFull() || !input.hasPacket() || ipfix != null) {
                forward(burst, latest);
            }
            progress.step();
        }
        forward(burst, latest);
    }

    /**
     * Reports the connections that are still open and stages them for {@link #commit}, and then lets the held packets
     * leave.
     */
    public Totals finish() throws IOException {
        int open = engine.counters().connectionsOpen();
        if (stats != null || log != null) {
            forEachConnection(connection -> report(connection, null));
        }
        reportTo(null, null, files);
        if (ipfix != null) {
            ipfix.finish(clock.now(), state != null);
            ipfix = null;
        }
        if (state != null) {
            state.stage();
        }
        engine.setTimeouts(LONGEST); // a connection that expired meanwhile could send RSTs
        clock.drainHeld(worker::heldPackets);
        worker.close();
        drainQueues();
        return Totals.of(engine.counters(), open, ownDrops, neverProcessed, neverSent, System.nanoTime() - startNanos);
    }

    /** Saves the connections that {@link #finish} staged as the directory's state. */
    public void commit() throws StateException {
        if (state != null) {
            state.commit();
        }
    }

    @Override
    public void close() throws StateException {
        try (engine) {
            if (state != null) {
                state.close();
            }
        }
    }

    void forEachConnection(Consumer<Connection> action) {
        ConnectionCursor cursor = new ConnectionCursor();
        for (Connection next = worker.next(cursor); next != null; next = worker.next(cursor)) {
            action.accept(next);
        }
    }

    /** Counts a frame that the engine cannot be given. */
    void countDrop(String reason) {
        neverProcessed++;
        ownDrops.merge(reason, 1L, Long::sum);
    }

    void process(Burst burst) throws IOException {
        export(burst.timeNanos(0));
        worker.process(burst, burst.timeNanos(0));
        drainQueues();
    }

    /** Writes the forwarded packets to their ports' files. */
    void send(Burst burst) throws IOException {
        for (int index = 0; index < burst.size(); index++) {
            if (burst.verdict(index) == Verdict.FORWARD) {
                send(burst, index, engine.port(burst.egress(index)));
            }
        }
    }

    private void send(Burst burst, int index, Port port) throws IOException {
        boolean fits = burst.linkOf(index) == port.link();
        Burst fitted = fits ? burst : links.copyAs(port.link(), burst, index);
        if (fitted == null) {
            neverSent++;
            ownDrops.merge(NOT_IP, 1L, Long::sum);
        } else if (files != null) {
            files.of(port).write(fitted, fits ? index : 0, burst.timeNanos(index));
        }
    }

    private void forward(Burst burst, long latest) throws IOException {
        if (burst.size() > 0) {
            process(burst);
            burst.clear();
        }
        clock.advanceTo(latest);
    }

    private int poll(long nowNanos) throws IOException {
        export(nowNanos);
        int work = worker.poll(polled.clear(), nowNanos);
        send(polled);
        drainQueues();
        return work;
    }

    /** It comes before the work of that time, so that a record of an interval has no packet from after the interval. */
    private void export(long nowNanos) throws IOException {
        if (ipfix != null) {
            ipfix.poll(Math.max(nowNanos, clock.now()));
        }
    }

    /**
     * Empties the exception queue and the trace, and reports a failure of the log. Exception packets are discarded: a
     * replay has no controller, and the engine has already counted them.
     */
    private void drainQueues() throws IOException {
        engine.exceptions().poll(packet -> {}, Integer.MAX_VALUE);
        if (log != null) {
            log.check();
        }
        if (trace != null) {
            trace.drain();
        }
    }

    private static long timeOfLastSave(Path directory) throws StateException {
        Instant time =
                Files.exists(directory) ? ConnectionStore.savedAt(directory).orElse(Instant.EPOCH) : Instant.EPOCH;
        return Instant.EPOCH.until(time, ChronoUnit.NANOS);
    }

    private void report(Connection connection, @Nullable EndReason reason) {
        if (stats != null) {
            stats.add(connection);
        }
        if (log != null) {
            log.add(connection, reason);
        }
    }
}
