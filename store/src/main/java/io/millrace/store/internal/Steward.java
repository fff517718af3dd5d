package io.millrace.store.internal;

import io.millrace.engine.Engine;
import io.millrace.engine.internal.saved.Custodian;
import io.millrace.store.Restoration;
import io.millrace.store.StateException;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A store's way through its stages: it restores, follows the owner if there is one, has its {@link Tenure}, and is
 * finished. Any thread may ask its questions; the rest is for one thread at a time.
 */
public final class Steward {
    private final Directory directory;
    private final Hooks hooks;
    private final Custodian custodian;
    private final Ownership ownership;
    private final Tenure tenure;

    /** Only until it first becomes the owner. */
    private @Nullable Loader loader;
    /** From then until it is finished. */
    private volatile boolean inOffice;

    private volatile Restoration restoration = new Restoration(0, Map.of());
    private volatile boolean finished;

    private Steward(Directory directory, Hooks hooks, Custodian custodian, Recorder recorder) throws IOException {
        this.directory = directory;
        this.hooks = hooks;
        this.custodian = custodian;
        ownership = new Ownership(directory);
        tenure = new Tenure(directory, ownership, recorder, hooks);
    }

    /** If it throws, or {@code check} does, it holds nothing and the engine is as it was. */
    public static Steward open(
            Engine engine,
            Directory directory,
            Timebase time,
            Hooks hooks,
            boolean growing,
            Consumer<Restoration> check)
            throws StateException {
        Chronicle.prepare();
        var custodian = Custodian.of(engine);
        Steward steward = null;
        boolean opened = false;
        try {
            directory.prepare();
            var casualties = new Casualties(directory);
            casualties.clearLock();
            steward = new Steward(directory, hooks, custodian, new Recorder(directory, engine, custodian, time));
            var loader = new Loader(directory, custodian, time);
            if (growing) {
                loader.growInto(new Room(engine));
            }
            steward.restore(loader, casualties, check);
            opened = true;
            return steward;
        } catch (IOException e) {
            throw directory.failure("open", e, Directory.READ_REMEDY);
        } finally {
            if (steward == null) {
                custodian.close();
            } else if (!opened) {
                steward.finish();
            }
        }
    }

    public boolean isOwner() {
        return inOffice && tenure.isOwner();
    }

    public boolean isSaving() {
        return inOffice && tenure.isSaving();
    }

    public boolean isBehind() {
        return tenure.isBehind();
    }

    public boolean isOffering() {
        return tenure.isOffering();
    }

    public boolean hasSuccessor() {
        return tenure.hasSuccessor();
    }

    public boolean isFinished() {
        return finished;
    }

    public Restoration restoration() {
        return restoration;
    }

    public void takeOver(Duration patience) throws StateException {
        try {
            if (loader != null) {
                succeed(loader, patience);
            }
        } catch (IOException e) {
            throw directory.failure("take over", e, Directory.READ_REMEDY);
        }
    }

    /** Returns how many records it wrote. */
    public int poll() {
        if (!inOffice) {
            return 0;
        }
        int records = tenure.record();
        tenure.attendToSuccessor();
        return records;
    }

    public void saveAll() throws StateException {
        if (inOffice) {
            tenure.saveAll();
        }
    }

    /** Lets go of the directory and the worker's slot. It may be called again. */
    public void finish() {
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
        }
    }

    private void restore(Loader first, Casualties casualties, Consumer<Restoration> check) throws IOException {
        boolean owns = ownership.tryAcquire();
        custodian.watch(); // now, since it takes time that a handover does not have
        if (owns) { // a live owner still has what its files have lost, so a successor must not take less
            first.salvageInto(casualties);
        }
        restoration = first.loadOrUndo(check);
        loader = first;
        if (owns) {
            becomeOwner(first);
            tenure.record(); // the first write is slow, and no connection should wait for it
            if (!restoration.damage().isEmpty()) {
                restoration.damage().forEach(line -> hooks.onError().accept(new StateException(line)));
                tenure.completeCheckpoint(); // until then, no other process could read the directory
            }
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
}
