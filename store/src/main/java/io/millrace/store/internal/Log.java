package io.millrace.store.internal;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * The owner's side of a state directory: pages appended to a series of segments.
 *
 * <p>A checkpoint is a part of the log, from the start of a segment, in which every connection is written. Once it is
 * complete, the segments before it are deleted. Each step that a reader can see is one small write, of a trailer or of
 * the index, made after everything that it refers to. So a kill at any point leaves a consistent state.
 *
 * <p>A power cut keeps only what was synced. So a checkpoint's segments and the directory are synced before the index
 * starts with them, and the index is synced before the older segments are deleted. Appending continues meanwhile.
 *
 * <p>After a failure some changes are missing from the log, so it is <i>detached</i>: the index keeps listing the old
 * segments, and lists the new ones only when the next checkpoint is complete.
 */
final class Log {
    /** Keeps a small table from being rewritten at every new segment. */
    private static final int SLACK_SEGMENTS = 2;

    private final Directory directory;
    private final Disk disk;
    private Index index = Index.EMPTY;
    private @Nullable SegmentWriter segment;
    private long number;
    private boolean attached = true;
    private long checkpointStart;
    private long checkpointSegments;
    /**
     * The sync in progress: first of the last checkpoint's segments and then, once {@link #published}, of the index.
     */
    private @Nullable CompletableFuture<Void> syncing;

    private boolean published;

    Log(Directory directory, Disk disk) {
        this.directory = directory;
        this.disk = disk;
    }

    void continueFrom(Index found) {
        index = found;
        number = found.last();
    }

    /**
     * Starts a new generation, so that pages marked exact are no longer trusted to be current. A checkpoint must begin
     * before the next append.
     */
    void beginGeneration() throws IOException {
        index = new Index(index.generation() + 1, index.first(), index.last());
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

    /**
     * A checkpoint is due when the log is twice as long as the last one, so that checkpoints cost no more than the
     * changes do.
     */
    boolean wantsCheckpoint() {
        return syncing == null && segments() > 2 * checkpointSegments + SLACK_SEGMENTS;
    }

    void beginCheckpoint(long epochNanos) throws IOException {
        awaitSync();
        published = false;
        // Write the index again, in case the disk was full when the generation began.
        directory.writeIndex(index);
        roll(epochNanos);
        checkpointStart = number;
    }

    /** Starts syncing the checkpoint. {@link #pollSync} or {@link #awaitSync} later deletes the segments before it. */
    void finishCheckpoint(long epochNanos) throws IOException {
        commit(epochNanos);
        checkpointSegments = number - checkpointStart + 1;
        List<Path> written = new ArrayList<>();
        for (long each = checkpointStart; each <= number; each++) {
            written.add(directory.segment(each));
        }
        written.add(directory.path());
        syncing = disk.sync(written);
    }

    /** Takes the steps that follow each completed sync, without waiting for the disk. */
    void pollSync() throws IOException {
        while (syncing != null && syncing.isDone()) {
            afterSync(syncing);
        }
    }

    void awaitSync() throws IOException {
        while (syncing != null) {
            afterSync(syncing);
        }
    }

    private void afterSync(CompletableFuture<Void> sync) throws IOException {
        syncing = null;
        await(sync);
        if (!published) {
            publish(checkpointStart);
            published = true;
            attached = true;
            syncing = disk.sync(List.of(directory.index()));
        } else {
            directory.deleteSegmentsBefore(index.first());
            deleteLeftovers();
        }
    }

    void append(Page page, int flags, long epochNanos) throws IOException {
        (segment != null && segment.hasRoom() ? segment : roll(epochNanos)).add(page, flags);
    }

    void commit(long epochNanos) throws IOException {
        if (segment != null) {
            segment.commit(epochNanos);
        }
    }

    void seal(long epochNanos) throws IOException {
        if (segment != null) {
            SegmentWriter full = segment;
            segment = null;
            full.seal(epochNanos);
        }
    }

    /** Detaches the log after a failure. Segments that the index does not list are deleted, to free their space. */
    void detach() throws IOException {
        attached = false;
        number = index.last();
        syncing = null;
        close();
        deleteLeftovers();
        if (Arrays.stream(directory.segmentNumbers()).anyMatch(each -> each < index.first())) {
            await(disk.sync(List.of(directory.index())));
            directory.deleteSegmentsBefore(index.first());
        }
    }

    /** Detaches the log, and marks the segments that follow so that no owner restores them before the index lists them. */
    void beginTransaction() throws IOException {
        detach();
        directory.markUncommitted();
    }

    /**
     * Deletes the segments numbered after this log's newest, which a failure or a killed process left. If they stayed
     * while the log grew towards them, the next owner would read their old records as the newest.
     */
    void deleteLeftovers() throws IOException {
        directory.deleteSegmentsAfter(number);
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
        if (number - checkpointStart >= checkpointSegments + checkpointSegments / 4) {
            // Wait for the last checkpoint's sync, or the log would grow without bound on a slow disk.
            awaitSync();
        }
        SegmentWriter next = SegmentWriter.create(directory, ++number, index.generation(), epochNanos);
        segment = next;
        if (attached) {
            publish(index.first());
        }
        return next;
    }

    private void publish(long first) throws IOException {
        var next = new Index(index.generation(), first, number);
        directory.writeIndex(next);
        index = next;
    }

    private static void await(CompletableFuture<Void> sync) throws IOException {
        try {
            sync.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof UncheckedIOException failure ? failure.getCause() : new IOException(e);
        }
    }
}
