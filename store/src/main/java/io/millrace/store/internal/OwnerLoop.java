package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.io.IOException;
import java.util.concurrent.TimeUnit;

/**
 * The work of a store that owns its directory: it saves changes, retries after failures, and hands over to a process
 * that asks to take over.
 */
final class OwnerLoop {
    private static final long FIRST_RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    /** Retries back off this far because each one fills the disk again, which hurts the disk's other users. */
    private static final long LONGEST_RETRY_NANOS = TimeUnit.SECONDS.toNanos(16);
    /** How long a successor has to take the lock. It tries five times a millisecond. */
    private static final long OFFER_NANOS = TimeUnit.SECONDS.toNanos(1);

    private enum Stage {
        OWNING,
        OFFERING,
        HANDED_OVER
    }

    private final Directory directory;
    private final Ownership ownership;
    private final Recorder recorder;
    private final Hooks hooks;

    private volatile Stage stage = Stage.OWNING;
    /** The delay before the next retry, or zero while saving works. */
    private volatile long retryNanos;

    private long failedAt;
    private long offeredAt;
    /**
     * A frozen successor keeps its request raised. Answering it only once keeps it from stopping the traffic
     * repeatedly.
     */
    private boolean requestAnswered;

    OwnerLoop(Directory directory, Ownership ownership, Recorder recorder, Hooks hooks) {
        this.directory = directory;
        this.ownership = ownership;
        this.recorder = recorder;
        this.hooks = hooks;
    }

    /** Builds the blank map in advance. That is slow, and would delay the first save after a takeover. */
    void warmUp() {
        try {
            BlankMap.get();
        } catch (IOException reportedByTheFirstWrite) {
            // A full disk must not prevent a start. The first write reports it.
        }
    }

    /** Starts a new generation after the restored state. Call this before any packet is forwarded. */
    void begin(Loader restored) {
        recorder.continueFrom(restored.index());
        beginGeneration();
    }

    boolean isOwner() {
        return stage == Stage.OWNING;
    }

    boolean isOffering() {
        return stage == Stage.OFFERING;
    }

    boolean hasHandedOver() {
        return stage == Stage.HANDED_OVER;
    }

    boolean isSaving() {
        return isOwner() && retryNanos == 0;
    }

    boolean isBehind() {
        return isOwner() && recorder.isBehind();
    }

    /** Saves one batch of changes, unless a retry is not yet due. Returns how many records it wrote. */
    int record() {
        boolean backingOff = !isSaving() && !isBehind() && System.nanoTime() - failedAt < retryNanos;
        if (!isOwner() || backingOff) {
            return 0;
        }
        try {
            int records = recorder.step();
            if (recorder.isCurrent()) {
                retryNanos = 0;
            }
            return records;
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            fail(e);
            return 0;
        }
    }

    /** Returns once the current checkpoint has replaced the segments before it, or saving has failed. */
    void completeCheckpoint() {
        while (isSaving() && recorder.isCheckpointing()) {
            record();
        }
        try {
            recorder.awaitSync();
        } catch (IOException e) {
            fail(e);
        }
    }

    void pollHandover() {
        Hooks.Forwarding forwarding = hooks.forwarding();
        try {
            if (forwarding != null && stage == Stage.OFFERING) {
                pollOffer(forwarding);
            } else if (forwarding != null && hasNewRequest()) {
                offer(forwarding);
            }
        } catch (IOException e) {
            // During an offer the error is ignored, and the next poll tries again.
            if (isOwner()) {
                fail(e);
            }
        }
    }

    void saveAll() throws StateException {
        try {
            if (isOwner()) {
                recorder.saveAll();
            }
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            abandon(e);
            throw directory.failure("save", e, "it keeps what was saved before");
        }
    }

    void close() throws IOException {
        recorder.close();
    }

    private void beginGeneration() {
        try {
            recorder.beginGeneration();
            ownership.setHandoverAllowed(hooks.forwarding() != null);
        } catch (IOException e) {
            fail(e);
        }
    }

    private boolean hasNewRequest() throws IOException {
        // Refuse a handover while saving fails, because the successor would lose the unsaved connections.
        ownership.setHandoverAllowed(isSaving());
        boolean asked = ownership.isAsked();
        requestAnswered &= asked;
        return asked && !requestAnswered && isSaving();
    }

    private void offer(Hooks.Forwarding forwarding) throws IOException {
        requestAnswered = true;
        try {
            forwarding.stop().run();
            ownership.setStopped(true);
            recorder.saveForHandover();
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            abandon(e);
            retryNanos = FIRST_RETRY_NANOS;
            resume(forwarding, directory.failure("hand over", e, "this process forwards on"));
            return;
        }
        stage = Stage.OFFERING;
        offeredAt = System.nanoTime();
        ownership.release();
    }

    private void pollOffer(Hooks.Forwarding forwarding) throws IOException {
        boolean lapsed = !ownership.isAsked() || System.nanoTime() - offeredAt > OFFER_NANOS;
        boolean regained = lapsed && ownership.tryAcquire();
        if (!directory.hasIndex(recorder.index())) {
            stage = Stage.HANDED_OVER;
        } else if (regained) {
            stage = Stage.OWNING;
            var cause = new IOException("the process that asked for it did not take it");
            resume(forwarding, directory.failure("hand over", cause, "this process forwards on"));
        }
    }

    /** Resumes forwarding in a new generation, because the records written for the handover will no longer be exact. */
    private void resume(Hooks.Forwarding forwarding, StateException why) throws IOException {
        beginGeneration();
        ownership.setStopped(false);
        forwarding.resume().run();
        hooks.onError().accept(why);
    }

    private void fail(Throwable cause) {
        boolean isFirstFailure = isSaving();
        retryNanos = Math.min(Math.max(2 * retryNanos, FIRST_RETRY_NANOS), LONGEST_RETRY_NANOS);
        failedAt = System.nanoTime();
        abandon(cause);
        if (isFirstFailure) {
            hooks.onError()
                    .accept(directory.failure("save", cause, "forwarding goes on, and saving resumes when it can"));
        }
    }

    private void abandon(Throwable cause) {
        try {
            recorder.abandon();
        } catch (IOException e) {
            cause.addSuppressed(e);
        }
    }
}
