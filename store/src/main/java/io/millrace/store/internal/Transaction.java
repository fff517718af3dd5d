package io.millrace.store.internal;

import io.millrace.engine.Engine;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.store.Restoration;
import io.millrace.store.StateException;
import java.io.IOException;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A state directory for a job that can be run again, such as a replay. The directory keeps its old state until
 * {@link #commit} replaces that with the engine's connections. A transaction is for one thread, and takes a worker's
 * slot.
 */
public final class Transaction implements AutoCloseable {
    private static final String UNCHANGED = "it keeps what was saved before";

    private final Directory directory;
    private final StateAccess access;
    private final Loader loader;
    private final Recorder recorder;
    private @Nullable Ownership ownership;
    private boolean staged;

    public Transaction(Engine engine, Directory directory, LongSupplier epochClock) {
        var time = new Timebase(epochClock, true);
        this.directory = directory;
        access = StateAccess.of(engine);
        loader = new Loader(directory, access, time);
        recorder = new Recorder(directory, engine, access, time);
    }

    /**
     * Creates the directory if necessary, locks it and restores it. This fails if another process owns the directory.
     */
    public Restoration begin() throws StateException {
        Chronicle.prepare();
        try {
            directory.prepare();
            ownership = new Ownership(directory);
            if (!ownership.tryAcquire()) {
                throw new StateException(directory.path() + " is in use by another process; stop it, or use a copy");
            }
            loader.load();
            recorder.continueFrom(loader.index());
            return loader.result();
        } catch (IOException e) {
            throw directory.failure("open", e, Directory.READ_REMEDY);
        }
    }

    /** Writes the engine's present connections to segments that readers ignore until {@link #commit}. */
    public void stage() throws StateException {
        staged = true;
        try {
            recorder.stageAll();
        } catch (IOException | RuntimeException e) {
            throw directory.failure("save", e, UNCHANGED);
        }
    }

    public void commit() throws StateException {
        try {
            recorder.publishStaged();
            staged = false;
        } catch (IOException | RuntimeException e) {
            throw directory.failure("save", e, UNCHANGED);
        }
    }

    @Override
    public void close() throws StateException {
        Ownership locks = ownership;
        try (access;
                locks) {
            if (staged) {
                recorder.abandon();
            }
        } catch (IOException e) {
            throw directory.failure("close", e, UNCHANGED);
        }
    }
}
