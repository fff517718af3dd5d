package io.millrace.ports.internal.plane;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.AgentTerminationException;

/**
 * Runs a {@link Cycle} on whichever thread calls it.
 *
 * <p>Whoever holds the turn may use the cycle. The agent takes it for each round and never waits for it. A pause takes it
 * from another thread and keeps it, so it needs no help from the runner, which may be asleep or gone.
 */
final class WorkerAgent implements Agent {
    private static final long TURN_WAIT_NANOS = 20_000;

    final Cycle cycle;

    private final Plane plane;
    private final String name;
    private final AtomicBoolean turn = new AtomicBoolean();
    private long deadline = Long.MIN_VALUE;

    WorkerAgent(Plane plane, int index) {
        this.plane = plane;
        name = "millrace-worker-" + index;
        cycle = new Cycle(plane, index);
    }

    @Override
    public int doWork() {
        if (!plane.isForwarding()) {
            plane.requireAlive();
            return 0;
        }
        if (!turn.compareAndSet(false, true)) {
            return 0;
        }
        Throwable failure;
        try {
            int work = cycle.run(plane.clock.getAsLong());
            if (work == 0) {
                deadline = cycle.nextDeadline();
            }
            return work;
        } catch (RuntimeException | Error e) {
            failure = e;
        } finally {
            turn.setRelease(false);
        }
        plane.fail(failure);
        throw new AgentTerminationException(failure);
    }

    @Override
    public String roleName() {
        return name;
    }

    /** When there is next work, as of the last round that found none. For the thread that ran it. */
    long deadline() {
        return deadline;
    }

    /** Waits for the round under way. The plane has stopped forwarding, so no other follows. */
    void takeTurn() {
        while (!turn.compareAndSet(false, true)) {
            LockSupport.parkNanos(TURN_WAIT_NANOS);
        }
    }

    void returnTurn() {
        turn.set(false);
    }
}
