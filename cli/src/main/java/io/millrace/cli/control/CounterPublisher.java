package io.millrace.cli.control;

import io.millrace.cli.counters.CounterFile;
import io.millrace.engine.Metric;
import io.millrace.ports.internal.Messages;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Keeps a counters file current, and moves to a larger one when a new policy has more rules than fit. */
final class CounterPublisher implements Closeable {
    private static final int MIN_CAPACITY = 1024;
    private static final int MAX_CAPACITY = 1 << 20;
    /** A policy of very many rules is published less often, to take no more than a fiftieth of a core. */
    private static final int IDLE_TO_WORK_RATIO = 50;

    private static final long MAX_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final Path path;
    private final Supplier<List<Metric>> metrics;
    private final Consumer<String> log;
    private @Nullable CounterFile file;
    private int capacity;
    private long dueNanos = System.nanoTime();

    CounterPublisher(Path path, Supplier<List<Metric>> metrics, Consumer<String> log) {
        this.path = path;
        this.metrics = metrics;
        this.log = log;
    }

    synchronized void open() throws IOException {
        replace(metrics.get());
    }

    synchronized void publishIfDue() {
        long start = System.nanoTime();
        if (start - dueNanos >= 0) {
            publish();
            dueNanos = start + Math.min(MAX_INTERVAL_NANOS, IDLE_TO_WORK_RATIO * (System.nanoTime() - start));
        }
    }

    synchronized void publish() {
        if (file == null) {
            return;
        }
        List<Metric> now = metrics.get();
        file.publish(now, System.currentTimeMillis());
        if (now.size() > capacity && capacity < MAX_CAPACITY) {
            try {
                replace(now);
            } catch (IOException e) {
                log.accept(path + ": " + Messages.reason(e) + "; 'millrace stat' will lack some counters");
            }
        }
    }

    @Override
    public synchronized void close() throws IOException {
        if (file != null) {
            file.close();
            file = null;
        }
    }

    /**
     * Moves to a new counters file. It is filled and locked before it is renamed, so that the process never appears
     * dead to a reader.
     */
    private void replace(List<Metric> now) throws IOException {
        capacity = Math.min(MAX_CAPACITY, MIN_CAPACITY + now.size() + now.size() / 2);
        Path draft = path.resolveSibling(path.getFileName() + ".new");
        CounterFile next = CounterFile.create(draft, capacity);
        try {
            next.publish(now, System.currentTimeMillis());
            Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            next.close();
            Files.deleteIfExists(draft);
            throw e;
        }
        close();
        file = next;
    }
}
