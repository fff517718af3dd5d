package io.millrace.store;

import io.millrace.engine.Engine;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.store.internal.Directory;
import io.millrace.store.internal.Hooks;
import io.millrace.store.internal.Loader;
import io.millrace.store.internal.Snapshot;
import io.millrace.store.internal.StoreLifecycle;
import io.millrace.store.internal.Timebase;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps an engine's connections in a directory, behind the packet path, so that another process can carry them on. Safe
 * for any thread. It takes one worker's slot until it is closed or has handed over. docs/state.md has the guarantees and the format.
 *
 * <pre>{@code
 * try (var store = ConnectionStore.builder(engine, directory).onHandover(workers::pause, workers::resume).open()) {
 *     store.takeOver(Duration.ofSeconds(5));
 *     store.start();
 *     workers.runUntilStopped();
 * }
 * }</pre>
 */
public final class ConnectionStore implements AutoCloseable {
    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final long HANDOVER_POLL_NANOS = TimeUnit.MICROSECONDS.toNanos(200);

    private final StoreLifecycle lifecycle;
    private final CompletableFuture<Void> handedOver = new CompletableFuture<>();
    /** The lock is fair, because a polling thread with a backlog would otherwise keep {@link #close} waiting. */
    private final ReentrantLock lock = new ReentrantLock(true);

    private boolean started;

    private ConnectionStore(StoreLifecycle lifecycle) {
        this.lifecycle = lifecycle;
    }

    /**
     * Returns a builder, without touching the engine or the directory. The caller still owns the engine, and must keep
     * it open until the store is closed.
     */
    public static Builder builder(Engine engine, Path directory) {
        return new Builder(engine, directory);
    }

    /**
     * When a directory's owner was last alive, by its clock; empty if nothing was ever saved there. It disturbs no owner.
     *
     * @throws StateException if the directory does not exist, or its state cannot be read
     */
    public static Optional<Instant> savedAt(Path directory) throws StateException {
        var files = new Directory(directory);
        files.requireExists();
        return Snapshot.savedAt(files);
    }

    /**
     * Whether this store owns the directory; only the owner may forward packets. A store is the owner from
     * {@link Builder#open}, or from {@link #takeOver} if there was another owner, until it hands over or is closed.
     * This never blocks.
     */
    public boolean isOwner() {
        return lifecycle.isOwner();
    }

    /** Whether this store is the owner, and has recovered from any failure that it reported. This never blocks. */
    public boolean isSaving() {
        return lifecycle.isSaving();
    }

    /**
     * Asks the owner to stop forwarding, restores its last changes, and returns as the owner. An owner returns at once.
     *
     * @param patience how long the owner has to answer; an interrupt ends the wait too
     * @throws StateException if the owner does not hand over, or the state cannot be read; the owner then forwards on,
     *     and this may ask again
     * @throws IllegalStateException if it is closed, or has handed over
     */
    public void takeOver(Duration patience) throws StateException {
        Objects.requireNonNull(patience);
        lock.lock();
        try {
            requireUnfinished();
            lifecycle.takeOver(patience);
        } finally {
            lock.unlock();
        }
    }

    /** What became of the saved connections, at {@link Builder#open} and then at {@link #takeOver}. It never blocks. */
    public Restoration restoration() {
        return lifecycle.restoration();
    }

    /**
     * Saves a bounded number of changes, and hands over if asked. It can block, so keep it off the workers' threads. Call
     * it every few milliseconds, or {@link #start} instead. A failure goes to {@link Builder#onError}. Before the store
     * is the owner, and once it is closed, this does nothing.
     *
     * @return how many records it wrote
     */
    public int poll() {
        int records;
        lock.lock();
        try {
            records = lifecycle.poll();
        } finally {
            lock.unlock();
        }
        if (lifecycle.hasHandedOver()) {
            // Complete the future before cleaning up, because the successor may be waiting for this process's links.
            handedOver.complete(null);
            finish();
        }
        return records;
    }

    /**
     * Polls on a daemon thread of its own, which reads the clock, until it is closed or has handed over. A callback's
     * exception goes to that thread's uncaught-exception handler, and polling goes on. A second call does nothing.
     *
     * @throws IllegalStateException if it is closed, or has handed over
     */
    public void start() {
        lock.lock();
        try {
            requireUnfinished();
            if (!started) {
                started = true;
                var thread = new Thread(this::pollUntilFinished, "millrace-store");
                thread.setDaemon(true);
                thread.start();
            }
        } finally {
            lock.unlock();
        }
    }

    /**
     * Completes on the polling thread when the directory has passed to another process, and never if the store is closed
     * first. Each call gives a future of the caller's own, so completing or cancelling it changes nothing here.
     */
    public CompletableFuture<Void> handedOver() {
        return handedOver.copy();
    }

    /**
     * If it is the owner, saves every connection exactly and syncs the disk. Stop the workers before this, and close the
     * engine after it. It may be called again.
     *
     * @throws StateException if it cannot; the directory keeps what was saved before, and the store is closed all the same
     */
    @Override
    public void close() throws StateException {
        boolean interrupted = Thread.interrupted(); // an interrupt would close the files as they are written
        lock.lock();
        try {
            lifecycle.saveAll();
        } finally {
            finish();
            lock.unlock();
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void pollUntilFinished() {
        while (!lifecycle.isFinished()) {
            try {
                poll();
            } catch (RuntimeException fromCallback) {
                // A callback's exception must not stop this thread from saving.
                Thread thread = Thread.currentThread();
                thread.getUncaughtExceptionHandler().uncaughtException(thread, fromCallback);
            }
            if (!lifecycle.isBehind()) {
                LockSupport.parkNanos(lifecycle.isOffering() ? HANDOVER_POLL_NANOS : POLL_NANOS);
            }
        }
    }

    private void finish() {
        lock.lock();
        try {
            lifecycle.finish();
        } finally {
            lock.unlock();
        }
    }

    private void requireUnfinished() {
        if (lifecycle.isFinished()) {
            throw new IllegalStateException("this store is closed, or has handed over");
        }
    }

    /**
     * For one thread. Opening or loading throws {@link IllegalStateException} if the engine is closed, or has no worker's
     * slot free.
     */
    public static final class Builder {
        private final Engine engine;
        private final Directory directory;
        private Timebase time = new Timebase(System::nanoTime, false);
        private Consumer<StateException> onError = failure ->
                System.getLogger(ConnectionStore.class.getName()).log(System.Logger.Level.ERROR, failure.getMessage());
        private Hooks.@Nullable Forwarding forwarding;
        private Runnable onPredecessorStopped = () -> {};
        private Consumer<Restoration> onRestored = restoration -> {};
        private boolean growToFit = true;

        private Builder(Engine engine, Path directory) {
            this.engine = Objects.requireNonNull(engine);
            this.directory = new Directory(Objects.requireNonNull(directory));
        }

        /**
         * The workers' clock; by default {@link System#nanoTime}. Every thread that opens, polls or closes the store reads
         * it. The system's date measures the time between runs.
         */
        public Builder clock(LongSupplier nanos) {
            time = new Timebase(Objects.requireNonNull(nanos), false);
            return this;
        }

        /**
         * Replaces {@link #clock} for a clock that counts from 1970, as a capture's does. This clock also measures the
         * time between runs.
         */
        public Builder epochClock(LongSupplier nanos) {
            time = new Timebase(Objects.requireNonNull(nanos), true);
            return this;
        }

        /**
         * Sets the handler that is told of each damaged file that {@link #open} found, of a failed handover, and of a
         * failure to save, such as a full disk. A failure to save is reported once until saving resumes. The handler
         * runs within the call that met the failure, usually {@link #poll}, and must not use the store. By default
         * errors go to {@link System.Logger}.
         */
        public Builder onError(Consumer<StateException> handler) {
            onError = Objects.requireNonNull(handler);
            return this;
        }

        /**
         * Lets another process take over. Both actions run on the polling thread, and must not use the store or wait for a
         * thread that does.
         *
         * @param stopForwarding returns once no worker will process another packet
         * @param resumeForwarding runs if that threw, or the successor died or gave up before it became the owner
         */
        public Builder onHandover(Runnable stopForwarding, Runnable resumeForwarding) {
            forwarding = new Hooks.Forwarding(
                    Objects.requireNonNull(stopForwarding), Objects.requireNonNull(resumeForwarding));
            return this;
        }

        /**
         * Runs within {@link #takeOver}, as soon as the owner has stopped and before its last changes are restored. Packets
         * that both processes received until then have been forwarded. If it throws, so does that, and the owner resumes.
         */
        public Builder onPredecessorStopped(Runnable action) {
            onPredecessorStopped = Objects.requireNonNull(action);
            return this;
        }

        /**
         * Runs within {@link #open} and {@link #load}, before anything is written. An owner forgets the connections that
         * were left out, and sets damaged files aside, so throw here to prevent that: the state and the engine's
         * connections are then as they were. It does not run again for what {@link #takeOver} adds.
         */
        public Builder onRestored(Consumer<Restoration> check) {
            onRestored = Objects.requireNonNull(check);
            return this;
        }

        /**
         * Whether {@link #open} and {@link #takeOver} call {@link Engine#grow} if the saved connections do not fit, as they
         * do by default. That takes a second worker's slot for a moment. If the table does not grow, the rest are left out.
         */
        public Builder growToFit(boolean on) {
            growToFit = on;
            return this;
        }

        /**
         * Restores the directory's connections, creating the directory if necessary. The store becomes its owner unless
         * another store is. An owner restores the intact parts of damaged state, sets the damaged files aside
         * untouched, and lists them in {@link Restoration#damage}. The caller closes the store.
         *
         * @throws StateException if the directory is another program's, or its state has a newer format, or is damaged
         *     while another store owns it, or the JVM lacks a flag; the state and the engine's connections are then
         *     unchanged
         * @throws IllegalStateException if the engine has another store
         */
        public ConnectionStore open() throws StateException {
            var hooks = new Hooks(onError, forwarding, onPredecessorStopped);
            return new ConnectionStore(StoreLifecycle.open(engine, directory, time, hooks, growToFit, onRestored));
        }

        /**
         * Only restores, to look at the connections: it writes nothing, disturbs no owner, grows no table, and leaves
         * nothing to close.
         *
         * @throws StateException if the state is damaged or newer, or the directory does not exist
         */
        public Restoration load() throws StateException {
            directory.requireExists();
            try (var access = StateAccess.of(engine)) {
                return new Loader(directory, access, time).loadOrUndo(onRestored);
            } catch (IOException e) {
                throw directory.failure("read", e, Directory.READ_REMEDY);
            }
        }
    }
}
