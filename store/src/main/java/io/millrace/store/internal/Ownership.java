package io.millrace.store.internal;

import static io.millrace.store.internal.LockFile.Flag.ASKS;
import static io.millrace.store.internal.LockFile.Flag.HAS_STOPPED;
import static io.millrace.store.internal.LockFile.Flag.OWNS;
import static io.millrace.store.internal.LockFile.Flag.WILL_HAND_OVER;

import io.millrace.store.StateException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Who may write a state directory, and how that passes from one process to the next.
 *
 * <pre>
 *  owner                                 successor
 *                                        raises ASKS
 *  stops forwarding, raises HAS_STOPPED
 *  saves, lowers OWNS
 *                                        raises OWNS, restores
 *                                        writes a new generation in the index, lowers ASKS, forwards
 * </pre>
 *
 * Nobody forwards without {@code OWNS} and a generation of their own. So if the old owner can raise it again and finds its generation
 * still there, nobody else has forwarded, and it may carry on.
 */
final class Ownership implements AutoCloseable {
    private static final long PAUSE_NANOS = 200_000;
    /** Long enough to outlast another process's probe of a flag, even if that process is descheduled. */
    private static final long FLAG_TIMEOUT_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final Directory directory;
    private final LockFile locks;

    private interface Condition {
        boolean holds() throws IOException;
    }

    Ownership(Directory directory) throws IOException {
        this.directory = directory;
        locks = new LockFile(directory);
    }

    boolean tryAcquire() throws IOException {
        return locks.raise(OWNS);
    }

    /**
     * Takes ownership, asking the present owner if there is one. Call {@link #stopAsking} afterwards, whatever the
     * outcome.
     */
    void acquire(Duration timeout, Runnable onStopped) throws IOException {
        if (!await(() -> tryAcquire() || locks.isRaised(WILL_HAND_OVER), System.nanoTime(), FLAG_TIMEOUT_NANOS)) {
            throw refusal("another process owns it, and does not hand it over", "stop that process first");
        }
        if (!await(() -> tryAcquire() || locks.raise(ASKS), System.nanoTime(), FLAG_TIMEOUT_NANOS)) {
            throw refusal("another process is taking it over already", "try again when that has finished");
        }
        long asked = System.nanoTime();
        long nanos = TimeUnit.NANOSECONDS.convert(timeout);
        if (await(() -> tryAcquire() || locks.isRaised(HAS_STOPPED), asked, nanos)) {
            onStopped.run();
        }
        if (!await(this::tryAcquire, asked, nanos)) {
            throw refusal(
                    "its owner did not hand it over within " + TimeUnit.MILLISECONDS.convert(timeout) + " ms",
                    "see whether that process is stuck, and stop it");
        }
    }

    void stopAsking() throws IOException {
        locks.lower(ASKS);
    }

    void release() throws IOException {
        locks.lower(WILL_HAND_OVER);
        locks.lower(OWNS);
        locks.lower(HAS_STOPPED);
    }

    /** Call this at every poll, because raising the flag fails while another process probes it. */
    void setHandoverAllowed(boolean allowed) throws IOException {
        locks.set(WILL_HAND_OVER, allowed);
    }

    boolean isAsked() throws IOException {
        return locks.isRaised(ASKS);
    }

    /** Tells a successor that forwarding has stopped, a little before ownership passes. The flag is only a hint. */
    void setStopped(boolean stopped) throws IOException {
        locks.set(HAS_STOPPED, stopped);
    }

    @Override
    public void close() throws IOException {
        locks.close();
    }

    private static boolean await(Condition condition, long start, long nanos) throws IOException {
        while (!condition.holds()) {
            if (System.nanoTime() - start >= nanos || Thread.currentThread().isInterrupted()) {
                return false;
            }
            LockSupport.parkNanos(PAUSE_NANOS);
        }
        return true;
    }

    private StateException refusal(String cause, String remedy) {
        return new StateException("cannot have the state in %s: %s; %s".formatted(directory.path(), cause, remedy));
    }
}
