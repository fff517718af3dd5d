package io.millrace.store.internal;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.internal.persist.ConnectionCodec;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Writes an engine's changes to the {@link Log}, interleaved with the steps of a checkpoint. After any exception the
 * caller must call {@link #abandon}; a later {@link #step} then starts a new checkpoint.
 */
final class Recorder implements StateAccess.Listener {
    /**
     * Records per step, which take a millisecond or two. A checkpoint gets the same budget as the changes, so that it
     * ends under any load.
     */
    private static final int STEP = 2048;
    /**
     * A handover rewrites every connection exactly if there are at most this many. Each adds some microseconds to the
     * pause.
     */
    private static final int HANDOVER_CONNECTIONS = 4096;
    /**
     * Bounds the records written before every pending change has been seen: the rest of one pass over the change bits
     * and a whole second pass, each with a change and an end for every slot.
     */
    private static final int BACKLOG_PER_CONNECTION = 4;

    private static final long HEARTBEAT_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Engine engine;
    private final StateAccess access;
    private final Timebase time;
    private final Log log;
    private final Page page = new Page();
    private final SavedConnection saved = new SavedConnection();

    private @Nullable ConnectionCursor checkpoint;
    private boolean mustCheckpoint;
    private long changesSinceWalk;
    private volatile boolean behind;
    private long committedAt;

    // The page flags and the times that apply to the records being written.
    private int flags;
    private long shift;
    private long epochNow;

    Recorder(Directory directory, Engine engine, StateAccess access, Timebase time) {
        this.engine = engine;
        this.access = access;
        this.time = time;
        log = new Log(directory, Disk.SYSTEM);
    }

    /**
     * Continues the log that the index describes. The access must have restored that state, and be tracking changes.
     */
    void continueFrom(Index found) {
        log.continueFrom(found);
    }

    void beginGeneration() throws IOException {
        checkpoint = null;
        mustCheckpoint = true;
        flags = 0;
        log.beginGeneration();
    }

    Index index() {
        return log.index();
    }

    /** Whether the directory has the engine's state, as of the last step. */
    boolean isCurrent() {
        return log.isAttached();
    }

    /** Whether the next step should follow at once. */
    boolean isBehind() {
        return behind;
    }

    boolean isCheckpointing() {
        return checkpoint != null;
    }

    void awaitSync() throws IOException {
        log.awaitSync();
    }

    /** Returns how many records it wrote. */
    int step() throws IOException {
        readClock();
        log.pollSync();
        if (mustCheckpoint || (checkpoint == null && log.wantsCheckpoint())) {
            beginCheckpoint();
        }
        int walked = checkpoint == null ? 0 : walk(checkpoint, STEP);
        int changes = writeChanges();
        if (walked + changes > 0 || System.nanoTime() - committedAt > HEARTBEAT_NANOS) {
            commit();
        }
        if (checkpoint != null && checkpoint.isDone() && hasDrainedChanges(changes)) {
            log.finishCheckpoint(epochNow);
            checkpoint = null;
        }
        behind = checkpoint != null || changes == STEP;
        return walked + changes;
    }

    /**
     * Saves the last changes once traffic has stopped. If there are few connections, it also rewrites all of them
     * exactly.
     */
    void saveForHandover() throws IOException {
        saveLastChanges();
        if (engine.counters().connectionsOpen() <= HANDOVER_CONNECTIONS) {
            walk(new ConnectionCursor(), Integer.MAX_VALUE);
        }
        // Even an empty page is written, because an exact page tells the successor that no change is missing.
        appendPage();
        commit();
    }

    /** Saves every connection once traffic has stopped, and syncs the disk. */
    void saveAll() throws IOException {
        // Save the changes first, in case the process is killed or the disk fills during the full rewrite.
        saveLastChanges();
        writeAll();
        publishStaged();
    }

    /**
     * Writes every connection to segments that the index does not list yet. They will replace all others at once, so
     * they need no generation of their own, and the old records stay exact if they are never published.
     */
    void stageAll() throws IOException {
        if (log.index().equals(Index.EMPTY)) {
            log.beginGeneration();
        }
        log.beginTransaction();
        readClock();
        flags = Page.EXACT;
        writeAll();
    }

    void publishStaged() throws IOException {
        log.seal(epochNow);
        log.finishCheckpoint(epochNow);
        log.awaitSync();
    }

    void abandon() throws IOException {
        page.clear();
        checkpoint = null;
        mustCheckpoint = true;
        behind = false;
        log.detach();
    }

    /** Closes the open segment without writing, so it is safe after another process has taken over. */
    void close() throws IOException {
        log.close();
    }

    @Override
    public void changed(long name, SavedConnection connection) {
        page.add(name, connection, shift);
        appendPageIfFull();
    }

    @Override
    public void ended(long name) {
        page.addEnd(name);
        appendPageIfFull();
    }

    private void writeAll() throws IOException {
        log.beginCheckpoint(epochNow);
        walk(new ConnectionCursor(), Integer.MAX_VALUE);
        appendPage();
    }

    private void beginCheckpoint() throws IOException {
        log.deleteLeftovers();
        log.beginCheckpoint(epochNow);
        checkpoint = new ConnectionCursor();
        mustCheckpoint = false;
        changesSinceWalk = 0;
    }

    /**
     * Whether the changes that were pending at the end of the walk have been written. A checkpoint must wait for them,
     * because the walk misses a connection that moves to a slot behind it.
     */
    private boolean hasDrainedChanges(int changes) {
        changesSinceWalk += changes;
        return changes < STEP || changesSinceWalk > (long) BACKLOG_PER_CONNECTION * engine.maxConnections();
    }

    private void saveLastChanges() throws IOException {
        readClock();
        flags = Page.EXACT;
        // The changes must go into a segment of this generation.
        if (mustCheckpoint) {
            beginCheckpoint();
        }
        for (changesSinceWalk = 0; log.isAttached() && !hasDrainedChanges(writeChanges()); ) {
            commit();
        }
        commit();
    }

    private int writeChanges() throws IOException {
        try {
            return access.pollChanges(this, STEP);
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
    }

    private int walk(ConnectionCursor cursor, int limit) throws IOException {
        int count = 0;
        try {
            for (long name; count < limit && (name = access.next(cursor, saved)) != 0; count++) {
                changed(name, saved);
            }
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
        return count;
    }

    private void appendPageIfFull() {
        try {
            if (page.isFull()) {
                appendPage();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void commit() throws IOException {
        if (!page.isEmpty()) {
            appendPage();
        }
        log.commit(epochNow);
        committedAt = System.nanoTime();
    }

    private void appendPage() throws IOException {
        log.append(page, flags, epochNow);
        page.clear();
    }

    private void readClock() {
        shift = time.toEpoch();
        epochNow = ConnectionCodec.shifted(time.now(), shift);
    }
}
