package io.millrace.store.internal;

import io.millrace.engine.Engine;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.store.Restoration;
import io.millrace.store.StateException;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes a store through its stages: it restores, follows the owner if there is one, runs the {@link OwnerLoop}, and
 * finishes. Any thread may call the getters; the other methods are for one thread at a time.
 */
public final class StoreLifecycle {
    private final Directory directory;
    private final Hooks hooks;
    private final StateAccess access;
    private final Ownership ownership;
    private final OwnerLoop ownerLoop;

    /** Null once the store has become the owner, or has finished. */
    private @Nullable Loader loader;
    /** True from when the store first becomes the owner until it finishes. */
    private volatile boolean active;

    private volatile Restoration restoration = new Restoration(0, Map.of());
    private volatile boolean finished;

    private StoreLifecycle(Directory directory, Hooks hooks, StateAccess access, Recorder recorder) throws IOException {
        this.directory = directory;
        this.hooks = hooks;
        this.access = access;
        ownership = new Ownership(directory);
        ownerLoop = new OwnerLoop(directory, ownership, recorder, hooks);
    }

    /**
     * Opens a store. If this or {@code check} throws, no lock or worker's slot is held, and the engine's connections
     * are unchanged.
     */
    public static StoreLifecycle open(
            Engine engine,
            Directory directory,
            Timebase time,
            Hooks hooks,
            boolean growing,
            Consumer<Restoration> check)
            throws StateException {
        Chronicle.prepare();
        var access = StateAccess.of(engine);
        StoreLifecycle lifecycle = null;
        boolean opened = false;
        try {
            directory.prepare();
            var damageReport = new DamageReport(directory);
            damageReport.setAsideInvalidLock();
            lifecycle = new StoreLifecycle(directory, hooks, access, new Recorder(directory, engine, access, time));
            var loader = new Loader(directory, access, time);
            if (growing) {
                loader.resizeWith(new TableResizer(engine));
            }
            lifecycle.restore(loader, damageReport, check);
            opened = true;
            return lifecycle;
        } catch (IOException e) {
            throw directory.failure("open", e, Directory.READ_REMEDY);
        } finally {
            if (lifecycle == null) {
                access.close();
            } else if (!opened) {
                lifecycle.finish();
            }
        }
    }

    public boolean isOwner() {
        return active && ownerLoop.isOwner();
    }

    public boolean isSaving() {
        return active && ownerLoop.isSaving();
    }

    public boolean isBehind() {
        return ownerLoop.isBehind();
    }

    public boolean isOffering() {
        return ownerLoop.isOffering();
    }

    public boolean hasHandedOver() {
        return ownerLoop.hasHandedOver();
    }

    public boolean isFinished() {
        return finished;
    }

    public Restoration restoration() {
        return restoration;
    }

    public void takeOver(Duration timeout) throws StateException {
        try {
            if (loader != null) {
                takeOverFromOwner(loader, timeout);
            }
        } catch (IOException e) {
            throw directory.failure("take over", e, Directory.READ_REMEDY);
        }
    }

    /** Saves a batch of changes, and advances any handover. Returns how many records it wrote. */
    public int poll() {
        if (!active) {
            return 0;
        }
        int records = ownerLoop.record();
        ownerLoop.pollHandover();
        return records;
    }

    public void saveAll() throws StateException {
        if (active) {
            ownerLoop.saveAll();
        }
    }

    /** Releases the directory and the worker's slot. This may be called more than once. */
    public void finish() {
        try (access) {
            if (!finished) {
                finished = true;
                active = false;
                loader = null;
                ownership.close();
                ownerLoop.close();
            }
        } catch (IOException e) {
            hooks.onError().accept(directory.failure("close", e, "end this process to free it"));
        }
    }

    private void restore(Loader first, DamageReport damageReport, Consumer<Restoration> check) throws IOException {
        boolean owns = ownership.tryAcquire();
        // Start tracking changes now, because that is too slow to do during a handover.
        access.watchForStore();
        // Only an owner recovers from damage. A running owner still has the connections that its files have lost, so a
        // successor must refuse those files.
        if (owns) {
            first.recoverInto(damageReport);
        }
        restoration = first.loadOrUndo(check);
        loader = first;
        if (owns) {
            becomeOwner(first);
            // The first write is slow, so do it before any connection is waiting to be saved.
            ownerLoop.record();
            if (!restoration.damage().isEmpty()) {
                restoration.damage().forEach(line -> hooks.onError().accept(new StateException(line)));
                // Other processes cannot read the directory until a checkpoint has replaced the damaged files.
                ownerLoop.completeCheckpoint();
            }
        } else {
            ownerLoop.warmUp();
        }
    }

    private void takeOverFromOwner(Loader follower, Duration timeout) throws IOException {
        follower.catchUp();
        try {
            ownership.acquire(timeout, hooks.onPredecessorStopped());
            follower.finish();
            becomeOwner(follower);
        } finally {
            if (!active) {
                ownership.release();
            }
            ownership.stopAsking();
        }
    }

    private void becomeOwner(Loader from) {
        restoration = from.result();
        loader = null;
        active = true;
        ownerLoop.begin(from);
    }
}
