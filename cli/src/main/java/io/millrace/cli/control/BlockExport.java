package io.millrace.cli.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.report.BlockLine;
import io.millrace.cli.report.Json;
import io.millrace.engine.ConnectionListener;
import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.engine.PortBlock;
import io.millrace.engine.internal.export.BlockQueue;
import io.millrace.engine.internal.export.ExportThread;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * Appends the lines of {@code run --blocks}. While the file cannot be written, events wait in a queue; what overflows
 * that is counted.
 */
final class BlockExport implements Export {
    private static final int LINES_PER_WRITE = 1024;

    private static final class Inbox implements ConnectionListener {
        final BlockQueue queue = new BlockQueue();

        @Override
        public void blockChanged(PortBlock block) {
            queue.offer(block);
        }
    }

    private final Inbox inbox;
    private final FileName file;
    private final Consumer<String> log;
    private final AtomicLong writes = new AtomicLong();
    private final ExportThread thread = new ExportThread("blocks", writes::get);

    /** Taken from the queue, and not yet written. */
    private final List<PortBlock> pending = new ArrayList<>();

    private long lossesWritten;
    private volatile boolean failing;

    /** It writes from the first, since a restore may take more blocks than the queue holds. */
    private BlockExport(Inbox inbox, FileName file, Consumer<String> log) throws CommandException {
        this.inbox = inbox;
        this.file = file;
        this.log = log;
        LogFile.requireWritable(file);
        thread.repeat(this::tryToWrite);
    }

    static Exports.Opener listenTo(Engine.Builder engine, FileName file) {
        var inbox = new Inbox();
        engine.addListener(inbox);
        return (managed, log) -> new BlockExport(inbox, file, log);
    }

    @Override
    public void start() {}

    @Override
    public void pause() {
        inbox.queue.setOpen(false);
        thread.finishes(this::tryToWrite);
    }

    @Override
    public void resume() {
        inbox.queue.setOpen(true);
    }

    @Override
    public void handedOver() {
        inbox.queue.setOpen(false);
    }

    @Override
    public void close(boolean connectionsEnd) {
        try (thread) {
            if (!thread.finishes(this::tryToWrite) || failing) {
                log.accept(file.text() + ": the last lines of --blocks could not be written");
            }
        }
    }

    @Override
    public List<Metric> metrics() {
        String help = "Blocks taken or freed that --blocks had no room for";
        return List.of(new Metric("block_events_lost", Metric.Kind.COUNTER, help, Map.of(), inbox.queue.lost()));
    }

    private void tryToWrite() {
        try {
            while (!inbox.queue.isEmpty() || !pending.isEmpty() || inbox.queue.lost() > lossesWritten) {
                write();
                failing = false;
            }
        } catch (IOException e) {
            if (!failing) {
                log.accept(file.text() + ": " + Messages.reason(e) + "; forwarding goes on, and --blocks will retry");
            }
            failing = true;
        }
    }

    /** Writes only whole lines, because during an upgrade the successor appends to the same file. */
    private void write() throws IOException {
        inbox.queue.take(LINES_PER_WRITE - pending.size(), pending::add);
        long epochNanos = ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now());
        long epochOffset = epochNanos - System.nanoTime();
        var lines = new StringBuilder(failing ? "\n" : ""); // a full disk may have cut the last line
        for (PortBlock block : pending) {
            lines.append(BlockLine.of(block, epochOffset));
        }
        long losses = inbox.queue.lost();
        if (losses > lossesWritten) {
            lines.append(Json.line(json -> {
                Json.writeSeconds(json, "time", epochNanos);
                json.writeNumberField("events_lost", losses - lossesWritten);
            }));
        }
        try (OutputStream out = LogFile.open(file)) {
            out.write(lines.toString().getBytes(UTF_8));
        }
        writes.incrementAndGet();
        pending.clear();
        lossesWritten = losses;
    }
}
