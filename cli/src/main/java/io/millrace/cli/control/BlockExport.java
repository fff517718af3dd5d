package io.millrace.cli.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.PrivateFiles;
import io.millrace.cli.report.BlockLine;
import io.millrace.cli.report.Json;
import io.millrace.cli.socket.Threads;
import io.millrace.engine.Metric;
import io.millrace.engine.PortBlock;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.agrona.concurrent.ManyToOneConcurrentArrayQueue;

/**
 * Appends the lines of {@code run --blocks}, on a thread of its own, so that no worker waits for a disk. The file is
 * reopened for each write, so that it can be rotated. While it cannot be written, events wait in a queue; what
 * overflows that is counted.
 */
public final class BlockExport implements Consumer<PortBlock>, AutoCloseable {
    /** A restart takes again the blocks of all its subscribers at once. */
    private static final int CAPACITY = 1 << 18;

    private static final int LINES_PER_WRITE = 1024;
    private static final Duration TICK = Duration.ofMillis(20);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(10);

    private final FileName file;
    private final Consumer<String> log;
    private final ManyToOneConcurrentArrayQueue<PortBlock> queue = new ManyToOneConcurrentArrayQueue<>(CAPACITY);
    private final AtomicLong lost = new AtomicLong();
    private final CountDownLatch stop = new CountDownLatch(1);
    private final Thread thread = Threads.daemon("blocks", this::writeUntilStopped);
    private volatile boolean handedOver;

    /** Taken from the queue, and not yet written. */
    private final List<PortBlock> pending = new ArrayList<>();

    private long lossesWritten;
    private boolean failing;

    BlockExport(FileName file, Consumer<String> log) throws CommandException {
        this.file = file;
        this.log = log;
        try {
            if (!PrivateFiles.isPipeOrDevice(file.path())) { // opening a pipe waits for its reader
                ConnectionExport.open(file).close();
            }
        } catch (IOException e) {
            throw new CommandException(file, e);
        }
        thread.start();
    }

    @Override
    public void accept(PortBlock block) {
        if (!handedOver && !queue.offer(block)) {
            lost.incrementAndGet();
        }
    }

    /** The successor has the blocks now, so the end of this process's copies must not be logged. */
    public void handedOver() {
        handedOver = true;
    }

    public List<Metric> metrics() {
        String help = "Blocks taken or freed that --blocks had no room for";
        return List.of(new Metric("block_events_lost", Metric.Kind.COUNTER, help, Map.of(), lost.get()));
    }

    /** Call it after the workers have stopped. */
    @Override
    public void close() {
        stop.countDown();
        Threads.await(thread, System.nanoTime() + CLOSE_TIMEOUT.toNanos());
        if (thread.isAlive() || failing) {
            log.accept(file.text() + ": the last lines of --blocks could not be written");
        }
    }

    private void writeUntilStopped() {
        for (boolean more = true; more; ) {
            more = Threads.sleepUnlessStopped(TICK, stop);
            try {
                while (!queue.isEmpty() || !pending.isEmpty() || lost.get() > lossesWritten) {
                    write();
                    failing = false;
                }
            } catch (IOException e) {
                if (!failing) {
                    log.accept(
                            file.text() + ": " + Messages.reason(e) + "; forwarding goes on, and --blocks will retry");
                }
                failing = true;
            }
        }
    }

    /** Writes only whole lines, because during an upgrade the successor appends to the same file. */
    private void write() throws IOException {
        queue.drainTo(pending, LINES_PER_WRITE - pending.size());
        long epochNanos = ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now());
        long epochOffset = epochNanos - System.nanoTime();
        var lines = new StringBuilder(failing ? "\n" : ""); // a full disk may have cut the last line
        for (PortBlock block : pending) {
            lines.append(BlockLine.of(block, epochOffset));
        }
        long losses = lost.get();
        if (losses > lossesWritten) {
            lines.append(Json.line(json -> {
                Json.writeSeconds(json, "time", epochNanos);
                json.writeNumberField("events_lost", losses - lossesWritten);
            }));
        }
        try (OutputStream out = ConnectionExport.open(file)) {
            out.write(lines.toString().getBytes(UTF_8));
        }
        pending.clear();
        lossesWritten = losses;
    }
}
