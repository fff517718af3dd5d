package io.millrace.ports.internal.plane;

import io.millrace.ports.QueueWaiter;
import java.util.concurrent.locks.LockSupport;
import org.agrona.concurrent.IdleStrategy;

/** Sleeps in the kernel until a packet comes or the worker's next deadline. */
final class PollIdleStrategy implements IdleStrategy {
    /** A reply often follows within this time, and waking takes about as long. */
    private static final long SPIN_NANOS = 50_000;
    /** Other threads can give a worker something to do, such as connections to remove, without waking it. */
    private static final long MAX_SLEEP_NANOS = 100_000_000;

    private final DataplaneRuntime runtime;
    private final WorkerAgent agent;
    private final QueueWaiter waiter;
    private boolean idling;
    private long idleSince;

    PollIdleStrategy(DataplaneRuntime runtime, WorkerAgent agent, QueueWaiter waiter) {
        this.runtime = runtime;
        this.agent = agent;
        this.waiter = waiter;
    }

    @Override
    public void idle(int workCount) {
        if (workCount > 0) {
            reset();
        } else {
            idle();
        }
    }

    @Override
    public void idle() {
        if (!runtime.isForwarding()) {
            // Park instead of polling: while paused, the queues may be readable but must not be read.
            LockSupport.parkNanos(MAX_SLEEP_NANOS);
        } else if (!idling) {
            idling = true;
            idleSince = System.nanoTime();
        } else if (System.nanoTime() - idleSince < SPIN_NANOS) {
            Thread.onSpinWait();
        } else {
            long now = runtime.clock.getAsLong();
            if (agent.deadline() > now) {
                waiter.await(Math.min(agent.deadline(), now + MAX_SLEEP_NANOS) - now);
            }
        }
    }

    @Override
    public void reset() {
        idling = false;
    }
}
