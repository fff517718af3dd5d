package io.millrace.ports.internal.plane;

import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.engine.Port;
import io.millrace.engine.PortPolicy;
import io.millrace.policy.internal.link.Frontage;
import io.millrace.ports.Dataplane;
import io.millrace.ports.PortException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.AgentTerminationException;
import org.jspecify.annotations.Nullable;

/** The inside of a {@link Dataplane}: what its workers share, and its life. Workers never take its lock. */
public final class Plane {
    private static final long DRAIN_NANOS = 1_000_000_000;
    private static final long DRAIN_STEP_NANOS = 200_000;
    private static final int MAX_HELD_MTU = 9216;
    /** Ethernet with two tags, and some to spare. */
    private static final int FRAMING_BYTES = 36;

    public final CompletableFuture<Void> stopped = new CompletableFuture<>();

    final Engine engine;
    final List<Attachment> attachments;
    final LongSupplier clock;
    final Neighbours neighbours = new Neighbours();
    final @Nullable ExceptionReader exceptions;

    private final Map<String, Integer> linkIndexes = new HashMap<>();
    private final Consumer<String> warnings;
    private final List<WorkerAgent> agents = new ArrayList<>();
    private final Runners runners = new Runners(this);
    private volatile Layout layout;
    private volatile Announcer announcer;
    private volatile boolean paused;
    private volatile boolean ended;
    private boolean closed;

    public Plane(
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
        for (Attachment attachment : attachments) {
            linkIndexes.put(engine.port(attachment.name()).name(), linkIndexes.size());
        }
        List<Port> ports = engine.ports();
        if (ports.size() < 2) {
            throw new IllegalArgumentException("a dataplane joins ports to an uplink; give the engine both");
        }
        Port uplink = uplink();
        Wiring.requireLink(
                uplink.name(), uplink.link(), attachment(uplink.name()).link().link());
        ports.subList(0, ports.size() - 1).forEach(port -> requireWorkable(port.policy()));
        layout = survey();
        announcer = new Announcer(layout);
        hire(attachments.get(0).link().queueCount());
    }

    public List<Agent> agents() {
        return List.copyOf(agents);
    }

    public synchronized void start(Dataplane.Idle idle) throws PortException {
        requireOpen();
        runners.start(agents, idle);
    }

    public synchronized void replacePorts(List<PortPolicy> policies) {
        requireOpen();
        policies.forEach(this::requireWorkable);
        engine.replacePorts(policies);
        refresh();
    }

    public synchronized void refresh() {
        requireOpen();
        layout = survey();
        announce();
    }

    public List<Metric> metrics() {
        return Readings.of(this);
    }

    public synchronized void pause() {
        if (!paused) {
            paused = true;
            agents.forEach(WorkerAgent::takeTurn);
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
            agents.forEach(WorkerAgent::returnTurn);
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
        runners.join();
        stopped.complete(null);
    }

    long count(int link, Count count) {
        return agents.stream()
                .mapToLong(agent -> agent.cycle.tally.get(link, count))
                .sum();
    }

    Layout layout() {
        return layout;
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

    /** Stops every worker: the flows of one that died alone would vanish while all else looked well. */
    void fail(Throwable failure) {
        ended = true;
        runners.wake();
        stopped.completeExceptionally(failure);
    }

    int maxFrameBytes() {
        int mtu = attachments.stream().mapToInt(each -> each.link().mtu()).max().orElseThrow();
        return Math.min(mtu, MAX_HELD_MTU) + FRAMING_BYTES;
    }

    private void announce() {
        announcer = new Announcer(layout);
        runners.wake();
    }

    private Port uplink() {
        List<Port> ports = engine.ports();
        return ports.get(ports.size() - 1);
    }

    private Attachment attachment(String port) {
        Integer index = linkIndexes.get(port);
        if (index == null) {
            throw new IllegalArgumentException("\"%s\" has no link; attach one to every port".formatted(port));
        }
        return attachments.get(index);
    }

    private void requireWorkable(PortPolicy policy) {
        Attachment attachment = attachment(policy.name());
        Wiring.requireLink(policy.name(), policy.link(), attachment.link().link());
        Wiring.requireWorkable(policy, uplink().link(), attachment.addresses());
    }

    /** Lays out the engine's ports as they are now, less any that has no link. */
    private Layout survey() {
        List<Layout.Member> members = new ArrayList<>();
        for (Port port : engine.ports()) {
            Integer index = linkIndexes.get(port.name());
            if (index != null) {
                members.add(new Layout.Member(index, port, attachments.get(index), new Frontage(port.policy())));
            }
        }
        Layout.Member uplink = members.remove(members.size() - 1);
        members.forEach(member -> Wiring.doubts(member, uplink).forEach(warnings));
        return new Layout(members, uplink, attachments.size());
    }

    private void hire(int workers) {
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
            if (agents.stream().mapToInt(agent -> agent.cycle.poll(layout, now)).sum() == 0) {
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
