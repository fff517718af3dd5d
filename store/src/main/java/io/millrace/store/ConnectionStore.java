package io.millrace.store;

import io.millrace.engine.Engine;
import io.millrace.engine.internal.saved.Custodian;
import io.millrace.store.internal.Chronicle;
import io.millrace.store.internal.Directory;
import io.millrace.store.internal.Hooks;
import io.millrace.store.internal.Loader;
import io.millrace.store.internal.Ownership;
import io.millrace.store.internal.Recorder;
import io.millrace.store.internal.Tenure;
import io.millrace.store.internal.Timebase;
import io.millrace.store.internal.View;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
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
 * for any thread. It takes one worker's slot. docs/state.md has the guarantees and the format.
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
    private static final String READ_REMEDY = "check its name, permissions and free space";

    private final Directory directory;
    private final Timebase time;
    private final Hooks hooks;
    private final Custodian custodian;
    private final Ownership ownership;
    private final CompletableFuture<Void> handedOver = new CompletableFuture<>();
    /** Fair, or a polling thread that is behind would keep {@link #close} waiting. */
    private final ReentrantLock lock = new ReentrantLock(true);

    private final Tenure tenure;

    /** Only until it first becomes the owner. */
    private @Nullable Loader loader;
    /** From then until it is finished. */
    private volatile boolean inOffice;

    private volatile Restoration restoration = new Restoration(0, Map.of());
    private volatile boolean finished;
    private boolean started;

    private ConnectionStore(Builder builder, Custodian custodian, Ownership ownership) {
        this.custodian = custodian;
        this.ownership = ownership;
        directory = builder.directory;
        time = builder.time;
        hooks = new Hooks(builder.onError, builder.forwarding, builder.onPredecessorStopped);
        tenure = new Tenure(directory, ownership, new Recorder(directory, builder.engine, custodian, time), hooks);
    }

    public static Builder builder(Engine engine, Path directory) {
        return new Builder(engine, directory);
    }

    /** When a directory's owner was last alive, by its clock; empty if nothing was ever saved there. */
    public static Optional<Instant> savedAt(Path directory) throws StateException {
        var files = new Directory(directory);
        files.requireExists();
        return View.savedAt(files);
    }

    /** Only the owner may forward. A store is that from {@link Builder#open} on, unless another was. */
    public boolean isOwner() {
        return inOffice && tenure.isOwner();
    }

    /** Whether it is the owner, and has recovered from any failure that it reported. */
    public boolean isSaving() {
        return inOffice && tenure.isSaving();
    }

    /**
     * Asks the owner to stop forwarding, restores its last changes, and returns as the owner. An owner returns at once.
     *
     * @param patience how long the owner has to answer
     * @throws StateException if the owner does not hand over, or the state cannot be read; the owner then forwards on,
     *     and this may ask again
     */
    public void takeOver(Duration patience) throws StateException {
        lock.lock();
        try {
            requireUnfinished();
            Loader follower = loader;
            if (follower != null) {
                succeed(follower, patience);
            }
        } catch (IOException e) {
            throw directory.failure("take over", e, READ_REMEDY);
        } finally {
            lock.unlock();
        }
    }

    /** What became of the saved connections, at {@link Builder#open} and then at {@link #takeOver}. */
    public Restoration restoration() {
        return restoration;
    }

    /**
     * Saves a bounded number of changes, and hands over if asked. It can block, so keep it off the workers' threads. Call
     * it every few milliseconds, or {@link #start} instead. A failure goes to {@link Builder#onError}.
     *
     * @return how many records it wrote
     */
    public int poll() {
        int records = 0;
        lock.lock();
        try {
            if (inOffice) {
                records = tenure.record();
                tenure.attendToSuccessor();
            }
        } finally {
            lock.unlock();
        }
        if (tenure.hasSuccessor()) {
            handedOver.complete(null); // first, since the successor may be waiting for this process's links
            release();
        }
        return records;
    }

    /** Polls on a daemon thread of its own, which reads the clock, until it is closed or has handed over. */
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

    /** Completes when the directory has passed to another process. */
    public CompletableFuture<Void> handedOver() {
        return handedOver.copy();
    }

    /**
     * If it is the owner, saves every connection exactly and syncs the disk. Stop the workers before this, and close the
     * engine after it.
     *
     * @throws StateException if it cannot; the store is closed all the same
     */
    @Override
    public void close() throws StateException {
        boolean interrupted = Thread.interrupted(); // an interrupt would close the files as they are written
        lock.lock();
        try {
            if (inOffice) {
                tenure.saveAll();
            }
        } finally {
            release();
            lock.unlock();
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void restore(Consumer<Restoration> check) throws IOException {
        boolean owns = ownership.tryAcquire();
        custodian.watch(); // now, since it takes time that a handover does not have
        var first = new Loader(directory, custodian, time);
        restoration = loadOrUndo(first, check);
        loader = first;
        if (owns) {
            becomeOwner(first);
            tenure.record(); // the first write is slow, and no connection should wait for it
        } else {
            tenure.rehearse();
        }
    }

    private void succeed(Loader follower, Duration patience) throws IOException {
        follower.catchUp();
        try {
            ownership.acquire(patience, hooks.onPredecessorStopped());
            follower.finish();
            becomeOwner(follower);
        } finally {
            if (!inOffice) {
                ownership.relinquish();
            }
            ownership.stopAsking();
        }
    }

    private void becomeOwner(Loader from) {
        restoration = from.result();
        loader = null;
        inOffice = true;
        tenure.begin(from);
    }

    private void pollUntilFinished() {
        while (!finished) {
            try {
                poll();
            } catch (RuntimeException fromCallback) { // it must not end the saving
                Thread thread = Thread.currentThread();
                thread.getUncaughtExceptionHandler().uncaughtException(thread, fromCallback);
            }
            if (!tenure.isBehind()) {
                LockSupport.parkNanos(tenure.isOffering() ? HANDOVER_POLL_NANOS : POLL_NANOS);
            }
        }
    }

    private void release() {
        lock.lock();
        try (custodian) {
            if (!finished) {
                finished = true;
                inOffice = false;
                loader = null;
                ownership.close();
                tenure.close();
            }
        } catch (IOException e) {
            hooks.onError().accept(directory.failure("close", e, "end this process to free it"));
        } finally {
            lock.unlock();
        }
    }

    private void requireUnfinished() {
        if (finished) {
            throw new IllegalStateException("this store is closed, or has handed over");
        }
    }

    private static Restoration loadOrUndo(Loader loader, Consumer<Restoration> check) throws IOException {
        try {
            loader.load();
            Restoration result = loader.result();
            check.accept(result);
            return result;
        } catch (IOException | RuntimeException e) {
            loader.undo();
            throw e;
        }
    }

    /** Opening or loading throws {@link IllegalStateException} if the engine is closed, or has no worker's slot free. */
    public static final class Builder {
        private final Engine engine;
        private final Directory directory;
        private Timebase time = new Timebase(System::nanoTime, false);
        private Consumer<StateException> onError = failure ->
                System.getLogger(ConnectionStore.class.getName()).log(System.Logger.Level.ERROR, failure.getMessage());
        private Hooks.@Nullable Forwarding forwarding;
        private Runnable onPredecessorStopped = () -> {};
        private Consumer<Restoration> onRestored = restoration -> {};

        private Builder(Engine engine, Path directory) {
            this.engine = Objects.requireNonNull(engine);
            this.directory = new Directory(Objects.requireNonNull(directory));
        }

        /** The workers' clock; by default {@link System#nanoTime}. The system's date measures the time between runs. */
        public Builder clock(LongSupplier nanos) {
            time = new Timebase(Objects.requireNonNull(nanos), false);
            return this;
        }

        /** The workers' clock, if it counts from 1970, as a capture's does. It also measures the time between runs. */
        public Builder epochClock(LongSupplier nanos) {
            time = new Timebase(Objects.requireNonNull(nanos), true);
            return this;
        }

        /**
         * Gets a failed handover, and a failure to save, such as a full disk, once until saving resumes. It must not use
         * the store. By default they go to {@link System.Logger}.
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
         * that both processes received until then have been forwarded.
         */
        public Builder onPredecessorStopped(Runnable action) {
            onPredecessorStopped = Objects.requireNonNull(action);
            return this;
        }

        /**
         * Runs within {@link #open} and {@link #load}, before anything is written. An owner forgets the connections that
         * were left out, so throw here to keep them: the state and the engine are then as they were.
         */
        public Builder onRestored(Consumer<Restoration> check) {
            onRestored = Objects.requireNonNull(check);
            return this;
        }

        /**
         * Restores the directory's connections, making it if need be, and owns it unless another store does.
         *
         * @throws StateException if the state is cut, corrupt, foreign or newer, or the JVM lacks a flag; the state and the
         *     engine are then as they were
         * @throws IllegalStateException if the engine has another store
         */
        public ConnectionStore open() throws StateException {
            Chronicle.prepare();
            var custodian = Custodian.of(engine);
            ConnectionStore store = null;
            boolean opened = false;
            try {
                directory.prepare();
                store = new ConnectionStore(this, custodian, new Ownership(directory));
                store.restore(onRestored);
                opened = true;
                return store;
            } catch (IOException e) {
                throw directory.failure("open", e, READ_REMEDY);
            } finally {
                if (store == null) {
                    custodian.close();
                } else if (!opened) {
                    store.release();
                }
            }
        }

        /** Only restores, to look at the connections: it writes nothing, and disturbs no owner. Fails as {@link #open}. */
        public Restoration load() throws StateException {
            Chronicle.prepare();
            directory.requireExists();
            try (var custodian = Custodian.of(engine)) {
                return loadOrUndo(new Loader(directory, custodian, time), onRestored);
            } catch (IOException e) {
                throw directory.failure("read", e, READ_REMEDY);
            }
        }
    }
}
