package io.millrace.ports.internal.plane;

import io.millrace.ports.Dataplane;
import io.millrace.ports.PortException;
import io.millrace.ports.QueueWaiter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import org.agrona.concurrent.AgentRunner;
import org.agrona.concurrent.AgentTerminationException;
import org.agrona.concurrent.BackoffIdleStrategy;
import org.agrona.concurrent.BusySpinIdleStrategy;
import org.agrona.concurrent.IdleStrategy;

/** The threads that {@link Dataplane#start} runs the workers on. Each ends when its agent does. */
final class WorkerThreads {
    private static final int SPINS = 100;
    private static final int YIELDS = 100;
    private static final long MIN_PARK_NANOS = 10_000;
    private static final long MAX_PARK_NANOS = 1_000_000;

    private final DataplaneRuntime runtime;
    private final List<Thread> threads = new CopyOnWriteArrayList<>();
    private final List<QueueWaiter> waiters = new CopyOnWriteArrayList<>();

    WorkerThreads(DataplaneRuntime runtime) {
        this.runtime = runtime;
    }

    /** Starts all or none. */
    void start(List<WorkerAgent> agents, Dataplane.Idle idle) throws PortException {
        if (!threads.isEmpty()) {
            throw new IllegalStateException("the dataplane has been started already");
        }
        List<AgentRunner> runners = new ArrayList<>();
        for (WorkerAgent agent : agents) {
            runners.add(new AgentRunner(strategy(idle, agent), this::report, null, agent));
        }
        runners.forEach(runner -> threads.add(AgentRunner.startOnThread(runner)));
    }

    void wake() {
        waiters.forEach(QueueWaiter::wake);
        threads.forEach(LockSupport::unpark);
    }

    /** Waits for the threads to end, after the dataplane has stopped. A worker's own thread may call it. */
    void join() {
        wake();
        try {
            for (Thread thread : threads) {
                if (!thread.equals(Thread.currentThread())) {
                    thread.join();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        waiters.forEach(QueueWaiter::close);
    }

    private IdleStrategy strategy(Dataplane.Idle idle, WorkerAgent agent) throws PortException {
        return switch (idle) {
            case SPIN -> BusySpinIdleStrategy.INSTANCE;
            case BACKOFF -> new BackoffIdleStrategy(SPINS, YIELDS, MIN_PARK_NANOS, MAX_PARK_NANOS);
            case SLEEP -> {
                QueueWaiter waiter = QueueWaiter.of(
                        agent.cycle.queues.all.stream().distinct().toList());
                waiters.add(waiter);
                yield new PollIdleStrategy(runtime, agent, waiter);
            }
        };
    }

    private void report(Throwable error) {
        if (!(error instanceof AgentTerminationException)) {
            runtime.fail(error);
        }
    }
}
