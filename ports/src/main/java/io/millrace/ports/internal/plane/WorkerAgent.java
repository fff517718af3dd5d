package io.millrace.ports.internal.plane;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.AgentTerminationException;

/**
 * Runs a {@link Cycle} on whichever thread calls it.
 *
 * <p>The cycle is guarded by a try-lock, {@code lockOwner}. The agent takes it for each cycle and never waits for it. A
 * pause takes it from another thread and keeps it, so pausing needs no help from the agent's thread, which may be
 * asleep or gone.
 */
final class WorkerAgent implements Agent {
    private static final long LOCK_RETRY_NANOS = 20_000;
    private static final long FREE = 0;
    private static final long PAUSED = -1;

    final Cycle cycle;

    private final DataplaneRuntime runtime;
    private final String name;
    /** {@code FREE}, {@code PAUSED}, or the id of the thread that is running the cycle, which is positive. */
    private final AtomicLong lockOwner = new AtomicLong(FREE);

    private long deadline = Long.MIN_VALUE;

    WorkerAgent(DataplaneRuntime runtime, int index) {
        this.runtime = runtime;
        name = "millrace-worker-" + index;
        cycle = new Cycle(runtime, index);
    }

    @Override
    public int doWork() {
        if (!runtime.isForwarding()) {
            runtime.requireAlive();
            return 0;
        }
        if (!lockOwner.compareAndSet(FREE, Thread.currentThread().getId())) {
            return 0;
        }
        Throwable failure;
        try {
            int work = cycle.run(runtime.clock.getAsLong());
            if (work == 0) {
                deadline = cycle.nextDeadline();
            }
            return work;
        } catch (RuntimeException | Error e) {
            failure = e;
        } finally {
            lockOwner.setRelease(FREE);
        }
        runtime.fail(failure);
        throw new AgentTerminationException(failure);
    }

    @Override
    public String roleName() {
        return name;
    }

    /** When work is next due, as of the last cycle that found none. Only the thread that ran that cycle may call it. */
    long deadline() {
        return deadline;
    }

    boolean isRunningOnThisThread() {
        return lockOwner.get() == Thread.currentThread().getId();
    }

    /**
     * Waits for the current cycle to end, and keeps the lock. The dataplane has stopped forwarding, so no new cycle
     * competes for it.
     */
    void lockForPause() {
        while (!lockOwner.compareAndSet(FREE, PAUSED)) {
            LockSupport.parkNanos(LOCK_RETRY_NANOS);
        }
    }

    void unlockAfterPause() {
        lockOwner.set(FREE);
    }
}
