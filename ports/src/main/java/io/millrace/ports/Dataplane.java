package io.millrace.ports;

import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Prefix;
import io.millrace.ports.internal.plane.Attachment;
import io.millrace.ports.internal.plane.DataplaneRuntime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.agrona.concurrent.Agent;

/**
 * Joins an {@link Engine}'s ports to live links, with a worker for each of the links' queues.
 *
 * <pre>{@code
 * try (var lan = LivePort.open("xdp:eth0", 1);
 *      var wan = LivePort.open("xdp:eth1", 1);
 *      var dataplane = Dataplane.builder(engine).attach("lan", lan).attach("wan", wan).build()) {
 *     dataplane.start(Dataplane.Idle.SLEEP);
 *     dataplane.stopped().join();
 * }
 * }</pre>
 *
 * <p>It also does what a station on Ethernet must. It answers ARP and neighbour solicitations for the policy's
 * addresses, relays other hosts' ARP and discovery across a port that does not route, and resolves the MACs of a port's
 * hosts and of next hops. It fragments a packet that exceeds a link's MTU, or returns an ICMP error. Of that work, only
 * learning a new host allocates.
 *
 * <p>The caller still owns the engine and the links, and closes them after the dataplane. Any thread may call any
 * method. Once it is closed, starting, changing or discarding throws {@link IllegalStateException}. Those calls, and
 * pausing, resuming and closing, also throw it when made from inside one of its workers, as from a layer or an engine's
 * callback.
 */
public final class Dataplane implements AutoCloseable {
    /** What a worker's thread does while there are no packets. More may be added. */
    public enum Idle {
        /** Busy-polls: the lowest latency, at the cost of a whole core. */
        SPIN,
        /** Spins, yields, and then naps for up to a millisecond at a time. */
        BACKOFF,
        /** Spins for 50 µs, and then sleeps until a packet or a deadline. */
        SLEEP
    }

    private final DataplaneRuntime runtime;

    private Dataplane(DataplaneRuntime runtime) {
        this.runtime = runtime;
    }

    /** Starts building a dataplane. The engine must have an uplink. */
    public static Builder builder(Engine engine) {
        return new Builder(Objects.requireNonNull(engine, "engine"));
    }

    /**
     * Runs each worker on a thread of its own, until {@link #close}.
     *
     * @throws IllegalStateException if it was started before
     * @throws PortException if the system cannot watch the links for {@link Idle#SLEEP}
     */
    public void start(Idle idle) throws PortException {
        controlled().start(Objects.requireNonNull(idle, "idle"));
    }

    /**
     * The workers, to run yourself instead of calling {@link #start}. Every one must run. Once the dataplane has stopped
     * they throw {@link org.agrona.concurrent.AgentTerminationException}, which ends an Agrona runner.
     */
    public List<Agent> agents() {
        return runtime.agents();
    }

    /**
     * Completes after {@link #close}, or fails with what a worker threw, as when a link or the engine is closed under it.
     * One worker's failure stops them all, and is reported only here. Completing or cancelling the result stops nothing.
     */
    public CompletableFuture<Void> stopped() {
        return runtime.stopped.copy();
    }

    /**
     * As {@link Engine#replacePorts}, and the links follow: it answers for the new addresses, and announces them.
     *
     * @throws IllegalArgumentException also if a port has no link, or cannot work on it; nothing then changes
     */
    public void replacePorts(List<PortPolicy> policies) {
        controlled().replacePorts(policies);
    }

    /** Makes the links follow a change that was made on the engine itself. It checks nothing. */
    public void refresh() {
        controlled().refresh();
    }

    /** Each link's state and counters, and what happened outside the engine. It allocates, and works once closed. */
    public List<Metric> metrics() {
        return runtime.metrics();
    }

    /**
     * Returns once no worker is using the engine or the links, and none will until {@link #resume}. Meanwhile packets
     * wait in the links' receive queues, while there is room. It may be called before {@link #start}.
     */
    public void pause() {
        controlled().pause();
    }

    /**
     * Drops the packets that queued up during a pause, which another process may have forwarded already.
     *
     * @throws IllegalStateException unless it is paused
     */
    public void discard() {
        controlled().discard();
    }

    /** Forwards again, and announces our addresses. It does nothing unless the dataplane is paused and open. */
    public void resume() {
        controlled().resume();
    }

    /** Announces our addresses again, as after another machine has claimed them. While paused, it sends nothing. */
    public void announce() {
        controlled().announce();
    }

    /** Ends the workers. Unless it is paused, held packets first get up to a second to leave. It may be called twice. */
    @Override
    public void close() {
        controlled().close();
    }

    private DataplaneRuntime controlled() {
        runtime.requireOutsideCycle();
        return runtime;
    }

    /** For one thread. A method throws {@link IllegalArgumentException} for what cannot work, with the remedy. */
    public static final class Builder {
        private final Engine engine;
        private final Map<String, LivePort> links = new LinkedHashMap<>();
        private final Map<String, List<Prefix>> addresses = new LinkedHashMap<>();
        private LongSupplier clock = System::nanoTime;
        private boolean controller;
        private Consumer<String> warnings =
                line -> System.getLogger(Dataplane.class.getName()).log(System.Logger.Level.WARNING, line);

        private Builder(Engine engine) {
            this.engine = engine;
        }

        /**
         * Gives a port, or the uplink, its link. All links need the same number of queues. Ports may share one if each
         * has its own {@linkplain PortPolicy#vlan(int) VLAN}, and the uplink may have the VLAN of a port that routes.
         */
        public Builder attach(String port, LivePort link) {
            Objects.requireNonNull(link, "link");
            if (links.containsKey(port)) {
                throw new IllegalArgumentException(
                        "\"%s\" is attached already; give each port one link".formatted(port));
            }
            for (LivePort other : links.values()) {
                if (other.queueCount() != link.queueCount()) {
                    throw new IllegalArgumentException(
                            "\"%s\" has %d queues and another link %d; open all with the same"
                                    .formatted(port, link.queueCount(), other.queueCount()));
                }
            }
            links.put(engine.port(port).name(), link);
            return this;
        }

        /**
         * Answers for more addresses, or prefixes of up to 4,096, on the uplink or on a port that has a route layer: those
         * of a layer of your own, or the one that another router uses as its next hop.
         */
        public Builder address(String port, String... prefixes) {
            List<Prefix> more = Arrays.stream(prefixes).map(Prefix::of).toList();
            addresses
                    .computeIfAbsent(engine.port(port).name(), unused -> new ArrayList<>())
                    .addAll(more);
            return this;
        }

        /** The engine's time in nanoseconds, for every worker. By default {@link System#nanoTime}. */
        public Builder clock(LongSupplier nanos) {
            clock = Objects.requireNonNull(nanos, "nanos");
            return this;
        }

        /**
         * Says that a controller reads {@link Engine#exceptions}. By default the workers empty that queue, and count each
         * punted packet as a drop.
         */
        public Builder controller(boolean present) {
            controller = present;
            return this;
        }

        /**
         * Sets the listener for warnings about a configuration that will work only in part. It is called on the thread
         * that builds or changes the dataplane. By default warnings are logged.
         */
        public Builder onWarning(Consumer<String> listener) {
            warnings = Objects.requireNonNull(listener, "listener");
            return this;
        }

        /**
         * Takes one of the engine's workers for each queue. Nothing is read or sent until they run.
         *
         * @throws IllegalStateException if the engine has too few workers left
         */
        public Dataplane build() {
            List<Attachment> attachments = links.entrySet().stream()
                    .map(link -> new Attachment(
                            link.getKey(), link.getValue(), addresses.getOrDefault(link.getKey(), List.of())))
                    .toList();
            return new Dataplane(new DataplaneRuntime(engine, attachments, clock, controller, warnings));
        }
    }
}
