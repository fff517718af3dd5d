package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** The saved state at one moment. Its files are held open, so they stay readable if a running owner deletes them. */
public final class Snapshot implements AutoCloseable {
    /**
     * Opening is retried, because a running owner may delete a file before it is opened, or rewrite one while it is
     * read.
     */
    private static final int ATTEMPTS = 5;

    private static final long PAUSE_NANOS = 2_000_000;

    final Index index;
    /** Oldest first. */
    final List<SegmentReader> segments = new ArrayList<>();
    /** When the owner was last alive, in nanoseconds since 1970. It is valid only if there are segments. */
    long lastAlive;

    Snapshot(Index index) {
        this.index = index;
    }

    /** Opens the listed segments from number {@code from} on. */
    static Snapshot of(Directory directory, long from) throws IOException {
        for (int attempt = 1; ; attempt++) {
            try {
                return open(directory, from);
            } catch (IOException e) {
                if (attempt == ATTEMPTS) {
                    throw e;
                }
                LockSupport.parkNanos(PAUSE_NANOS);
            }
        }
    }

    public static Optional<Instant> savedAt(Directory directory) throws StateException {
        try (Snapshot snapshot = of(directory, 0)) {
            return snapshot.segments.isEmpty()
                    ? Optional.empty()
                    : Optional.of(Instant.EPOCH.plusNanos(snapshot.lastAlive));
        } catch (IOException e) {
            throw directory.failure("read", e, "check the directory's name and permissions");
        }
    }

    Trailer newest() {
        return segments.get(segments.size() - 1).trailer;
    }

    @Override
    public void close() throws IOException {
        for (SegmentReader segment : segments) {
            segment.close();
        }
    }

    private static Snapshot open(Directory directory, long from) throws IOException {
        var snapshot = new Snapshot(directory.readIndex());
        try {
            for (long number = Math.max(from, snapshot.index.first()); number <= snapshot.index.last(); number++) {
                snapshot.segments.add(SegmentReader.open(directory.segment(number), number));
                snapshot.lastAlive = snapshot.newest().epochNanos();
            }
            return snapshot;
        } catch (IOException e) {
            snapshot.close();
            throw e;
        }
    }
}
