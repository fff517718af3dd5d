package io.millrace.ports.internal.plane;

import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.engine.PortPolicy;
import io.millrace.ports.Dataplane;
import io.millrace.ports.PortException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.AgentTerminationException;
import org.jspecify.annotations.Nullable;

/**
 * Implements a {@link Dataplane}: the state that its workers share, and starting, pausing and closing. Workers never
 * take its lock.
 */
public final class DataplaneRuntime {
    private static final long DRAIN_NANOS = 1_000_000_000;
    private static final long DRAIN_STEP_NANOS = 200_000;
    private static final int MAX_HELD_MTU = 9216;
    /** Ethernet with two tags, and some to spare. */
    private static final int FRAMING_BYTES = 36;

    public final CompletableFuture<Void> stopped = new CompletableFuture<>();

    final Engine engine;
    final List<Attachment> attachments;
    final LongSupplier clock;
    final NeighbourCache neighbours = new NeighbourCache();
    final @Nullable ExceptionReader exceptions;

    private final TopologyBuilder topologyBuilder;
    private final Consumer<String> warnings;
    private final List<WorkerAgent> agents = new ArrayList<>();
    private final WorkerThreads threads = new WorkerThreads(this);
    private volatile Topology topology;
    private volatile Announcer announcer;
    private volatile boolean paused;
    private volatile boolean ended;
    private boolean closed;

    public DataplaneRuntime(
            Engine engine,
            List<Attachment> attachments,
            LongSupplier clock,
            boolean hasController,
            Consumer<String> warnings) {
        this.engine = engine;
        this.attachments = List.copyOf(attachments);
        this.clock = clock;
        this.warnings = warnings;
        exceptions = hasController ? null : new ExceptionReader(engine.exceptions());
        topologyBuilder = new TopologyBuilder(engine, this.attachments);
        topology = topologyBuilder.build(warnings);
        announcer = new Announcer(topology);
        createWorkers(attachments.get(0).link().queueCount());
    }

    public List<Agent> agents() {
        return List.copyOf(agents);
    }

    /**
     * Refuses a call from inside a worker's cycle. The holder of the lock may be waiting for that cycle to end, so
     * taking the lock there would deadlock.
     */
    public void requireOutsideCycle() {
        if (agents.stream().anyMatch(WorkerAgent::isRunningOnThisThread)) {
            throw new IllegalStateException(
                    "a layer or callback cannot control its dataplane; leave that to another thread");
        }
    }

    public synchronized void start(Dataplane.Idle idle) throws PortException {
        requireOpen();
        threads.start(agents, idle);
    }

    public synchronized void replacePorts(List<PortPolicy> policies) {
        requireOpen();
        topologyBuilder.requireWorkable(policies);
        engine.replacePorts(policies);
        refresh();
    }

    public synchronized void refresh() {
        requireOpen();
        List<String> newWarnings = new ArrayList<>();
        topology = topologyBuilder.build(newWarnings::add);
        announce();
        newWarnings.forEach(warnings); // Warn last, so that the links match the engine even if the listener throws.
    }

    public List<Metric> metrics() {
        return DataplaneMetrics.of(this);
    }

    public synchronized void pause() {
        if (!paused) {
            paused = true;
            agents.forEach(WorkerAgent::lockForPause);
        }
    }

    public synchronized void discard() {
        requireOpen();
        if (!paused) {
            throw new IllegalStateException("only a paused dataplane can discard; call pause() first");
        }
        agents.forEach(agent -> agent.cycle.discard());
    }

    public synchronized void resume() {
        if (paused && !closed) {
            agents.forEach(WorkerAgent::unlockAfterPause);
            paused = false;
            announce();
        }
    }

    public void close() {
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
            boolean mayUseLinks = !paused;
            pause();
            try {
                if (mayUseLinks) {
                    drain();
                }
            } catch (RuntimeException e) {
                fail(e);
            }
            ended = true;
            agents.forEach(agent -> agent.cycle.close());
        }
        threads.join();
        stopped.complete(null);
    }

    long count(int link, DataplaneCounter count) {
        return agents.stream()
                .mapToLong(agent -> agent.cycle.counters.get(link, count))
                .sum();
    }

    Topology topology() {
        return topology;
    }

    Announcer announcer() {
        return announcer;
    }

    boolean isForwarding() {
        return !paused && !ended;
    }

    void requireAlive() {
        if (ended) {
            throw new AgentTerminationException("the dataplane has stopped");
        }
    }

    /**
     * Stops every worker. If only the failed one stopped, its flows would be lost silently while the rest looked
     * healthy.
     */
    void fail(Throwable failure) {
        ended = true;
        threads.wake();
        stopped.completeExceptionally(failure);
    }

    int maxFrameBytes() {
        int mtu = attachments.stream().mapToInt(each -> each.link().mtu()).max().orElseThrow();
        return Math.min(mtu, MAX_HELD_MTU) + FRAMING_BYTES;
    }

    public synchronized void announce() {
        announcer = new Announcer(topology);
        threads.wake();
    }

    private void createWorkers(int workers) {
        try {
            for (int index = 0; index < workers; index++) {
                agents.add(new WorkerAgent(this, index));
            }
        } catch (RuntimeException e) {
            agents.forEach(agent -> agent.cycle.close());
            throw e;
        }
    }

    /** Held packets leave when they are due, not sooner, so that a stop breaks no shaper's rate. */
    private void drain() {
        long end = System.nanoTime() + DRAIN_NANOS;
        while (!ended && agents.stream().anyMatch(agent -> agent.cycle.holdsPackets()) && end - System.nanoTime() > 0) {
            long now = clock.getAsLong();
            if (agents.stream()
                            .mapToInt(agent -> agent.cycle.poll(topology, now))
                            .sum()
                    == 0) {
                LockSupport.parkNanos(DRAIN_STEP_NANOS);
            }
        }
    }

    private void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the dataplane is closed");
        }
    }
}
