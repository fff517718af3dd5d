package io.millrace.cli.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.handlers.ManagedEngine;
import io.millrace.cli.report.ConnectionRow;
import io.millrace.cli.report.Formats;
import io.millrace.cli.report.Json;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.EndReason;
import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.engine.internal.export.ConnectionQueue;
import io.millrace.engine.internal.export.ExportThread;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Writes the log of {@code run --connections}. Once a period, and once more at shutdown, a round appends the
 * connections that have changed. Between rounds it appends each connection that ends. The file is reopened for each
 * export, so that it can be rotated. If a round fails, the next one includes what it missed.
 */
final class ConnectionExport implements Export {
    /**
     * How far rounds overlap. A worker stamps a burst with the time at which it began, so a change made after a round
     * can have an earlier time.
     */
    private static final long CLOCK_LAG_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    /** How long ends are written before a round gets its turn. */
    private static final long ENDS_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
    /** Larger than one step of a round, so that ended connections do not pile up during a long round. */
    private static final int ENDS_PER_WRITE = 1024;

    /** Some writing to the open file. */
    private interface Job {
        void writeTo(OutputStream out, long nowNanos) throws IOException;
    }

    private final ManagedEngine managed;
    private final EndQueue ends;
    private final FileName file;
    private final Duration period;
    private final Consumer<String> log;
    private final AtomicLong writes = new AtomicLong();
    private final ExportThread thread = new ExportThread("export", writes::get);
    private volatile boolean failing;

    // Only the thread uses the rest.
    private boolean started;
    private boolean paused;
    private long roundAt;
    private long since = Long.MIN_VALUE;
    /** Ended connections that have been taken from the queue but not yet written. */
    private List<EndQueue.End> pendingEnds = List.of();

    private long lossesWritten;
    private long lossesLogged;

    private ConnectionExport(ManagedEngine managed, EndQueue ends, FileName file, Duration period, Consumer<String> log)
            throws CommandException {
        this.managed = managed;
        this.ends = ends;
        this.file = file;
        this.period = period;
        this.log = log;
        LogFile.requireWritable(file);
    }

    static Exports.Opener listenTo(Engine.Builder engine, FileName file, Duration period) {
        var ends = new EndQueue(ConnectionQueue.DEFAULT_BYTES);
        engine.addListener(ends);
        return (managed, log) -> new ConnectionExport(managed, ends, file, period, log);
    }

    @Override
    public void start() {
        thread.execute(() -> {
            started = true;
            roundAt = System.nanoTime();
        });
        thread.repeat(this::exportWhatIsDue);
    }

    @Override
    public void pause() {
        thread.finishes(() -> stop(this::writeBeforePause, true));
        ends.setOpen(false);
    }

    @Override
    public void resume() {
        long now = managed.now();
        ends.setOpen(true);
        thread.execute(() -> {
            paused = false;
            since = now;
            ends.setOpen(true); // a pause that was stuck may have closed it since
        });
    }

    @Override
    public void handedOver() {
        ends.setOpen(false);
    }

    @Override
    public void close(boolean connectionsEnd) {
        try (thread) {
            if (!thread.finishes(() -> stop((out, now) -> writeLast(out, now, connectionsEnd), false)) || failing) {
                log.accept(file.text() + ": the last lines of --connections could not be written");
            }
        }
    }

    @Override
    public List<Metric> metrics() {
        String help = "Ended connections that --connections had no room for";
        return List.of(new Metric("connection_ends_lost", Metric.Kind.COUNTER, help, Map.of(), ends.lost()));
    }

    private void exportWhatIsDue() {
        boolean round = System.nanoTime() - roundAt >= period.toNanos();
        if (!paused && (round || (!failing && !ends.isEmpty()))) {
            tryTo((out, now) -> writeDue(out, now, round), true);
            if (round) {
                logLosses();
                roundAt = System.nanoTime();
            }
        }
    }

    private void stop(Job last, boolean willRetry) {
        if (started && !paused) {
            tryTo(last, willRetry);
            logLosses();
        }
        paused = true;
    }

    private void tryTo(Job job, boolean willRetry) {
        try (OutputStream out = LogFile.open(file)) {
            if (failing) {
                out.write('\n'); // a full disk may have cut the last line
            }
            job.writeTo(out, managed.now());
            failing = false;
        } catch (IOException e) {
            if (!failing && willRetry) {
                log.accept(
                        file.text() + ": " + Messages.reason(e) + "; forwarding goes on, and --connections will retry");
            }
            failing = true;
        }
    }

    private void writeDue(OutputStream out, long now, boolean round) throws IOException {
        long deadline = System.nanoTime() + ENDS_NANOS;
        do {
            writeEnds(out);
        } while (!ends.isEmpty() && System.nanoTime() - deadline < 0);
        if (round) {
            writeRound(out, now, false);
        }
    }

    private void writeBeforePause(OutputStream out, long now) throws IOException {
        writeDue(out, now, true);
        ends.setOpen(false);
        while (!ends.isEmpty()) {
            writeEnds(out);
        }
    }

    /** It first ends the connections that are past their timeouts, unless they are now another process's. */
    private void writeLast(OutputStream out, long now, boolean connectionsEnd) throws IOException {
        do {
            writeEnds(out);
        } while ((ends.isOpen() && managed.sweep(now)) || !ends.isEmpty());
        writeRound(out, now, connectionsEnd);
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
}
