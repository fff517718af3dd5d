package io.millrace.cli.counters;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.millrace.engine.Metric;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.agrona.IoUtil;
import org.agrona.UnsafeApi;

/**
 * Metrics in a mapped file of Agrona counters, which the same user's other processes can read even while this one is
 * stuck. One thread publishes and closes; any thread may {@link #read}.
 *
 * <pre>{@code
 * try (var file = CounterFile.create(Path.of("/dev/shm/gateway.counters"), 4096)) {
 *     file.publish(engine.metrics(), System.currentTimeMillis());     // a few times a second
 * }
 * }</pre>
 *
 * <p>The writer holds a lock on the file, which the system releases when it dies. Within the writer's process, open the
 * file only through this class: closing any other descriptor of it would release that lock.
 */
public final class CounterFile implements Closeable {
    private static final int READ_ATTEMPTS = 100;
    private static final long RETRY_NANOS = 1_000_000;

    /** This process's writers, by their files' keys. Its monitor guards opening, reading and closing. */
    private static final Map<Object, CounterFile> WRITERS = new HashMap<>();

    private final Object key;
    private final FileChannel channel;
    private final MappedByteBuffer memory;
    private final CounterLayout layout;
    private final CounterRecords records;
    private boolean closed;

    private CounterFile(Object key, FileChannel channel, int capacity) throws IOException {
        this.key = key;
        this.channel = channel;
        channel.lock();
        // Write zeros instead of leaving the file sparse, so that a full disk causes an exception now and not a memory
        // fault later.
        ByteBuffer zeros = ByteBuffer.allocate(1 << 16);
        for (int left = CounterLayout.bytesFor(capacity); left > 0; ) {
            left -= channel.write(zeros.clear().limit(Math.min(left, zeros.capacity())));
        }
        memory = channel.map(FileChannel.MapMode.READ_WRITE, 0, channel.size());
        layout = CounterLayout.format(memory, capacity, ProcessHandle.current().pid());
        records = new CounterRecords(layout);
    }

    /**
     * Makes a file that only its owner can read, of 640 bytes a counter. It replaces that of a writer who has gone.
     *
     * @param capacity 1 to 1,048,576 counters
     * @throws IOException if the path holds a live writer's file or any other kind of file, which is left untouched
     */
    public static CounterFile create(Path file, int capacity) throws IOException {
        if (capacity < 1 || capacity > CounterLayout.MAX_CAPACITY) {
            throw new IllegalArgumentException(
                    "capacity must be 1 to %d, not %d".formatted(CounterLayout.MAX_CAPACITY, capacity));
        }
        requireUnsafeAccess();
        synchronized (WRITERS) {
            if (Files.exists(file)) {
                Reading old = read(file);
                if (old.isWriterAlive()) {
                    throw refusal(file, "process " + old.pid() + " is writing it; choose another path");
                }
            }
            CounterFile writer = createBeside(file, capacity);
            WRITERS.put(writer.key, writer);
            return writer;
        }
    }

    /**
     * What was last published, all from one publication unless the writer has stalled or died in the middle of one.
     *
     * @throws IOException with the cause, if the file is cut, corrupt, of a newer format or of another kind
     */
    public static Reading read(Path file) throws IOException {
        requireUnsafeAccess();
        synchronized (WRITERS) {
            CounterFile own = WRITERS.get(keyOf(file));
            if (own != null) {
                return read(own.layout, true);
            }
            try (FileChannel channel = FileChannel.open(file, READ);
                    FileLock unowned = channel.tryLock(0, Long.MAX_VALUE, true)) {
                long bytes = Math.min(channel.size(), CounterLayout.bytesFor(CounterLayout.MAX_CAPACITY));
                MappedByteBuffer memory = channel.map(FileChannel.MapMode.READ_ONLY, 0, bytes);
                try {
                    return read(CounterLayout.check(memory), unowned == null);
                } catch (IOException e) {
                    throw refusal(file, String.valueOf(e.getMessage()));
                } finally {
                    IoUtil.unmap(memory);
                }
            }
        }
    }

    /**
     * Replaces the file's counters with these metrics. Metrics beyond its capacity, or whose name and labels take over
     * 380 bytes when URL-encoded, are left out and counted. Help text is truncated to 112 bytes.
     *
     * @throws IllegalStateException if it is closed
     */
    public void publish(List<Metric> metrics, long epochMillis) {
        synchronized (records) { // keeps close() from unmapping the file meanwhile
            if (closed) {
                throw new IllegalStateException("the counters file is closed");
            }
            layout.beginPublishing();
            layout.endPublishing(epochMillis, records.write(metrics));
        }
    }

    /** Leaves the file with its last values. */
    @Override
    public void close() throws IOException {
        synchronized (WRITERS) {
            synchronized (records) {
                if (!closed) {
                    closed = true;
                    WRITERS.remove(key);
                    IoUtil.unmap(memory);
                    channel.close();
                }
            }
        }
    }

    /** Names the JVM flag that Agrona needs. Without this check, Agrona fails with an obscure linkage error. */
    private static void requireUnsafeAccess() {
        Module agrona = UnsafeApi.class.getModule();
        if (!Object.class.getModule().isExported("jdk.internal.misc", agrona)) {
            throw new IllegalStateException("Millrace needs the JVM flag --add-exports java.base/jdk.internal.misc="
                    + (agrona.isNamed() ? agrona.getName() : "ALL-UNNAMED"));
        }
    }

    /**
     * Creates the file under a temporary name and renames it, so that no reader sees it before it is complete and
     * locked.
     */
    private static CounterFile createBeside(Path file, int capacity) throws IOException {
        Path draft = Files.createTempFile(file.toAbsolutePath().getParent(), ".counters", null); // owner only
        FileChannel channel = FileChannel.open(draft, READ, WRITE);
        try {
            var writer = new CounterFile(keyOf(draft), channel, capacity);
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
            return writer;
        } catch (IOException | RuntimeException e) {
            channel.close();
            Files.deleteIfExists(draft);
            throw e;
        }
    }

    private static Reading read(CounterLayout layout, boolean alive) throws IOException {
        for (int attempt = 1; ; attempt++) {
            boolean last = !alive || attempt == READ_ATTEMPTS;
            long sequence = layout.sequence();
            try {
                var reading = new Reading(layout, CounterRecords.read(layout), alive);
                if (last || layout.isStill(sequence)) {
                    return reading;
                }
            } catch (IOException e) {
                if (last || layout.isStill(sequence)) {
                    throw e;
                }
            }
            LockSupport.parkNanos(RETRY_NANOS);
        }
    }

    private static Object keyOf(Path file) throws IOException {
        BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
        if (!attributes.isRegularFile()) {
            throw refusal(file, "not a Millrace counters file");
        }
        return attributes.fileKey() != null ? attributes.fileKey() : attributes.creationTime();
    }

    private static IOException refusal(Path file, String reason) {
        return new FileSystemException(file.toString(), null, reason);
    }

    /** A file's contents at one moment. Immutable. */
    public static final class Reading {
        private final List<Metric> metrics;
        private final long pid;
        private final long publishedMillis;
        private final int omitted;
        private final boolean writerAlive;

        private Reading(CounterLayout layout, List<Metric> metrics, boolean writerAlive) {
            this.metrics = List.copyOf(metrics);
            this.writerAlive = writerAlive;
            pid = layout.pid();
            publishedMillis = layout.publishedMillis();
            omitted = layout.omitted();
        }

        public List<Metric> metrics() {
            return metrics;
        }

        /** The writer's process id. */
        public long pid() {
            return pid;
        }

        /** The time that the writer gave; 0 before its first publication. */
        public long publishedMillis() {
            return publishedMillis;
        }

        /** How many metrics did not fit. */
        public int omitted() {
            return omitted;
        }

        /** False once the writer has closed the file or died. A stuck writer is alive, but its time stands still. */
        public boolean isWriterAlive() {
            return writerAlive;
        }
    }
}
