package io.millrace.cli.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.PrivateFiles;
import io.millrace.cli.handlers.ManagedEngine;
import io.millrace.cli.report.ConnectionRow;
import io.millrace.cli.report.Formats;
import io.millrace.cli.report.Json;
import io.millrace.cli.socket.Threads;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.EndReason;
import io.millrace.engine.Metric;
import io.millrace.ports.internal.Messages;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Writes the log of {@code run --connections}. Once a period, and once more at shutdown, a round appends the
 * connections that have changed. Between rounds it appends each connection that ends. The file is reopened for each
 * export, so that it can be rotated. If a round fails, the next one includes what it missed.
 */
final class ConnectionExport implements AutoCloseable {
    /**
     * How far rounds overlap. A worker stamps a burst with the time at which it began, so a change made after a round
     * can have an earlier time.
     */
    private static final long CLOCK_LAG_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    /** How often the queue of ended connections is drained. Workers need far longer than this to fill it. */
    private static final Duration TICK = Duration.ofMillis(20);
    /** Larger than one step of a round, so that ended connections do not pile up during a long round. */
    private static final int ENDS_PER_WRITE = 1024;
    /** How long {@link #close} waits for each write before it gives up. */
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(10);

    private final ManagedEngine managed;
    private final EndQueue ends;
    private final FileName file;
    private final Duration period;
    private final Consumer<String> log;
    private final CountDownLatch stop = new CountDownLatch(1);
    private final Thread thread = Threads.daemon("export", this::exportUntilStopped);
    private final AtomicLong writes = new AtomicLong();
    private volatile boolean connectionsPersist;
    private volatile boolean complete;
    private long since = Long.MIN_VALUE;
    private boolean failing;
    /** Ended connections that have been taken from the queue but not yet written. */
    private List<EndQueue.End> pendingEnds = List.of();

    private long lossesWritten;
    private long lossesLogged;

    ConnectionExport(ManagedEngine managed, EndQueue ends, FileName file, Duration period, Consumer<String> log)
            throws CommandException {
        this.managed = managed;
        this.ends = ends;
        this.file = file;
        this.period = period;
        this.log = log;
        try {
            if (!PrivateFiles.isPipeOrDevice(file.path())) { // opening a pipe waits for its reader
                open(file).close();
            }
        } catch (IOException e) {
            throw new CommandException(file, e);
        }
    }

    void start() {
        thread.start();
    }

    /**
     * Notes that open connections are saved and will outlive this process, so they are not logged as ended at shutdown.
     */
    void markPersistent() {
        connectionsPersist = true;
    }

    /**
     * Called after a handover. The new process owns the connections, so the removal of this process's copies must not
     * be logged.
     */
    void stopLoggingEnds() {
        ends.close();
    }

    Metric lostEnds() {
        String help = "Ended connections that --connections had no room for";
        return new Metric("connection_ends_lost", Metric.Kind.COUNTER, help, Map.of(), ends.lost());
    }

    /** Writes the last round. Call it after the workers have stopped. It keeps waiting while writes make progress. */
    @Override
    public void close() {
        if (stop.getCount() == 0 || thread.getState() == Thread.State.NEW) {
            return;
        }
        stop.countDown();
        for (long before = -1; thread.isAlive() && writes.get() != before; ) {
            before = writes.get();
            Threads.await(thread, System.nanoTime() + CLOSE_TIMEOUT.toNanos());
        }
        ends.close(); // the last round has listed those that the engine will report as it closes
        if (!complete) {
            log.accept(file.text() + ": the last lines of --connections could not be written");
        }
    }

    private void exportUntilStopped() {
        long roundAt = System.nanoTime();
        for (boolean more = true; more; ) {
            more = Threads.sleepUnlessStopped(failing || ends.isEmpty() ? TICK : Duration.ZERO, stop);
            boolean round = !more || System.nanoTime() - roundAt >= period.toNanos();
            if (round || (!failing && !ends.isEmpty())) {
                tryToExport(round, !more);
            }
            if (round) {
                logLosses();
                roundAt = System.nanoTime();
            }
        }
        complete = !failing;
    }

    private void tryToExport(boolean round, boolean last) {
        try (OutputStream out = open(file)) {
            if (failing) {
                out.write('\n'); // a full disk may have cut the last line
            }
            long now = managed.now();
            // without a deadline, a flood of ended connections would starve the rounds
            long deadline = System.nanoTime() + TICK.toNanos();
            do {
                writeEnds(out);
            } while (last
                    ? managed.sweep(now) || !ends.isEmpty()
                    : !ends.isEmpty() && System.nanoTime() - deadline < 0);
            if (round) {
                writeRound(out, now, last && !connectionsPersist);
            }
            failing = false;
        } catch (IOException e) {
            if (!failing && !last) {
                log.accept(
                        file.text() + ": " + Messages.reason(e) + "; forwarding goes on, and --connections will retry");
            }
            failing = true;
        }
    }

    /**
     * At shutdown, a round logs every connection as ended. They bypass the queue, since there may be far more than it
     * holds.
     */
    private void writeRound(OutputStream out, long began, boolean shutdown) throws IOException {
        long epochNanos = began + managed.epochOffset();
        var cursor = new ConnectionCursor().changedSince(shutdown ? Long.MIN_VALUE : since);
        while (!cursor.isDone()) {
            var lines = new StringBuilder();
            for (ConnectionRow row : managed.step(cursor, began, connection -> true)) {
                lines.append(line(row, epochNanos, shutdown ? EndReason.SHUTDOWN : null));
            }
            write(out, lines);
            writeEnds(out);
        }
        since = began - CLOCK_LAG_NANOS;
    }

    private void writeEnds(OutputStream out) throws IOException {
        long epochOffset = managed.epochOffset();
        long epochNanos = managed.now() + epochOffset;
        if (pendingEnds.isEmpty()) {
            pendingEnds = ends.take(ENDS_PER_WRITE, epochOffset);
        }
        var lines = new StringBuilder();
        for (EndQueue.End end : pendingEnds) {
            lines.append(line(end.row(), epochNanos, end.reason()));
        }
        long lost = ends.lost();
        if (lost > lossesWritten) {
            lines.append(Json.line(json -> {
                Json.writeSeconds(json, "time", epochNanos);
                json.writeNumberField("ends_lost", lost - lossesWritten);
            }));
        }
        write(out, lines);
        pendingEnds = List.of();
        lossesWritten = lost;
    }

    private void logLosses() {
        long lost = ends.lost();
        if (lost > lossesLogged) {
            log.accept("%s lacks the ends of %s, which came faster than they could be written"
                    .formatted(file.text(), Formats.count(lost - lossesLogged, "connection")));
            lossesLogged = lost;
        }
    }

    /** Writes only whole lines, because during an upgrade the new process may be appending to the same file. */
    private void write(OutputStream out, StringBuilder lines) throws IOException {
        if (!lines.isEmpty()) {
            out.write(lines.toString().getBytes(UTF_8));
            writes.incrementAndGet();
        }
    }

    private static String line(ConnectionRow row, long epochNanos, @Nullable EndReason ended) throws IOException {
        return Json.line(json -> {
            Json.writeSeconds(json, "time", epochNanos);
            row.writeWithIdleTime(json, epochNanos);
            if (ended != null) {
                json.writeStringField("ended", ended.label());
            }
        });
    }

    static OutputStream open(FileName file) throws IOException {
        return file.isStandardStream() ? new StandardOutput() : PrivateFiles.append(file.path());
    }

    /**
     * Writes to descriptor 1 directly. /dev/stdout cannot be opened if it is a socket, and if it is a file, reopening
     * it would give a separate position.
     */
    private static final class StandardOutput extends FileOutputStream {
        StandardOutput() {
            super(FileDescriptor.out);
        }

        @Override
        public void close() {} // the process goes on using it
    }
}
