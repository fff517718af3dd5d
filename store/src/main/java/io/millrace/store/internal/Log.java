package io.millrace.store.internal;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The owner's side of a state directory: pages appended to a series of segments.
 *
 * <p>A checkpoint is a stretch of the log, from the start of a segment, in which every connection is written. Once it is
 * complete the segments before it are deleted. Each step that a reader can see is one small write, of a trailer or of the
 * index, made after all that it refers to; so a kill at any point leaves a state that was true.
 *
 * <p>A log that has no past to continue, after a failure, is <i>detached</i>: the index goes on naming the old
 * segments until the next checkpoint is complete.
 */
final class Log {
    /** Keeps a small table from being rewritten at every new segment. */
    private static final int SLACK_SEGMENTS = 2;

    private final Directory directory;
    private Index index = Index.EMPTY;
    private @Nullable SegmentWriter segment;
    private long number;
    private boolean attached = true;
    private long checkpointStart;
    private long checkpointSegments;

    Log(Directory directory) {
        this.directory = directory;
    }

    void continueFrom(Index found) {
        index = found;
        number = found.last();
    }

    /** Records that the last exact records are no longer the latest word. A checkpoint must begin before any append. */
    void beginEra() throws IOException {
        index = new Index(index.era() + 1, index.first(), index.last());
        directory.writeIndex(index);
    }

    Index index() {
        return index;
    }

    boolean isAttached() {
        return attached;
    }

    private long segments() {
        return number - index.first() + 1;
    }

    /** At twice the last checkpoint, rewriting costs no more than the changes did. */
    boolean wantsCheckpoint() {
        return segments() > 2 * checkpointSegments + SLACK_SEGMENTS;
    }

    void beginCheckpoint(long epochNanos) throws IOException {
        directory.writeIndex(index); // in case the disk had no room for it before
        roll(epochNanos);
        checkpointStart = number;
    }

    void finishCheckpoint(long epochNanos, boolean durably) throws IOException {
        commit(epochNanos);
        if (durably) {
            seal(epochNanos);
            for (long each = checkpointStart; each <= number; each++) {
                sync(directory.segment(each));
            }
            syncNames();
        }
        publish(checkpointStart);
        if (durably) {
            sync(directory.index());
        }
        attached = true;
        checkpointSegments = segments();
        deleteUnlisted();
    }

    void append(Page page, int flags, long epochNanos) throws IOException {
        (segment != null && segment.hasRoom() ? segment : roll(epochNanos)).add(page, flags);
    }

    void commit(long epochNanos) throws IOException {
        if (segment != null) {
            segment.commit(epochNanos);
        }
    }

    private void seal(long epochNanos) throws IOException {
        if (segment != null) {
            SegmentWriter full = segment;
            segment = null;
            full.seal(epochNanos);
        }
    }

    /** After a failure: keeps what the index names, and gives back the room of the rest. */
    void detach() throws IOException {
        attached = false;
        number = index.last();
        close();
        deleteUnlisted();
    }

    void close() throws IOException {
        if (segment != null) {
            SegmentWriter abandoned = segment;
            segment = null;
            abandoned.close();
        }
    }

    private SegmentWriter roll(long epochNanos) throws IOException {
        seal(epochNanos);
        SegmentWriter next = SegmentWriter.create(directory, ++number, index.era(), epochNanos);
        segment = next;
        if (attached) {
            publish(index.first());
        }
        return next;
    }

    private void publish(long first) throws IOException {
        var next = new Index(index.era(), first, number);
        directory.writeIndex(next);
        index = next;
    }

    private void deleteUnlisted() throws IOException {
        directory.deleteSegments(each -> each < index.first() || each > index.last());
    }

    private static void sync(Path path) throws IOException {
        try (var file = new RandomAccessFile(path.toFile(), "rw")) {
            file.getFD().sync();
        }
    }

    private void syncNames() {
        try (var names = FileChannel.open(directory.path())) {
            names.force(true);
        } catch (IOException unsupported) {
            // Not every system can sync a directory, and only a loss of power would show it.
        }
    }
}
