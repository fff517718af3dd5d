package io.millrace.engine;

import io.millrace.engine.internal.Core;
import io.millrace.engine.internal.Internals;
import io.millrace.engine.internal.WorkerPool;
import io.millrace.engine.internal.base.Settings;
import io.millrace.engine.internal.observe.Previewer;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Link;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A flow table with ports and their policies. Packets go through its {@link Worker}s, one a thread. The engine starts no
 * thread and reads no clock, and every method here is safe for any thread.
 *
 * <pre>{@code
 * try (var engine = Engine.builder().uplink("wan").port("lan", layers).build();
 *      var worker = engine.newWorker()) {
 *     worker.process(burst, now);
 *     worker.poll(out, now);
 * }
 * }</pre>
 */
public final class Engine implements AutoCloseable {
    private static final int MAX_CONNECTIONS = 1 << 28;

    static {
        Internals.grantPools(engine -> engine.pool);
    }

    private final Core core;
    private final WorkerPool pool;

    private Engine(Core core) {
        this.core = core;
        pool = new WorkerPool(core);
    }

    public static Builder builder() {
        return new Builder();
    }

    /**
     * A worker for one thread.
     *
     * @throws IllegalStateException if the engine is closed, or has its maximum of workers
     */
    public Worker newWorker() {
        return new Worker(pool);
    }

    /**
     * A port, or the uplink, by name.
     *
     * @throws IllegalArgumentException if there is none
     */
    public Port port(String name) {
        return core.ports.named(name);
    }

    /**
     * A port, or the uplink, by the id that a burst gives. One that was just removed is still found.
     *
     * @throws IllegalArgumentException if there is none
     */
    public Port port(int id) {
        return core.ports.require(id);
    }

    public Optional<Port> uplink() {
        return Optional.ofNullable(core.ports.uplink());
    }

    /** The ports in the order they were added, and then the uplink if there is one. */
    public List<Port> ports() {
        return core.ports.all();
    }

    /**
     * Adds a port under traffic.
     *
     * @throws IllegalArgumentException if its name is taken, or it cannot stand beside the others
     */
    public Port addPort(PortPolicy policy) {
        return core.ports.add(policy);
    }

    /**
     * Makes these the ports, in one step: adds the new names, replaces the known ones and removes the rest. A port whose
     * policy is the very object that it has is left alone.
     *
     * @throws IllegalArgumentException if they cannot stand together; nothing then changes
     */
    public void replacePorts(List<PortPolicy> policies) {
        core.ports.replaceAll(policies);
    }

    /**
     * Has the layers asked again, at their next packet, about the connections that {@linkplain Decision#dependOn depend on} a key.
     * Call it after changing the data that the key stands for. It takes no longer with more connections.
     */
    public void revalidate(long key) {
        core.tables.dependencies.change(key);
    }

    /** Changes the timeouts, for existing connections too. */
    public void setTimeouts(Timeouts timeouts) {
        core.tables.setTimeouts(timeouts);
    }

    /**
     * Removes the connections that a filter selects. A worker does it, a few at each {@link Worker#poll}, and calls the
     * filter on its own thread. The result is how many were removed; it fails if the filter throws or the engine closes. It
     * completes within that poll, so follow it with {@code thenRunAsync} for anything slow.
     *
     * @throws IllegalStateException if 1,024 such requests are waiting
     */
    public CompletableFuture<Integer> removeConnections(Predicate<Connection> filter) {
        return core.tables.sweeps.remove(Objects.requireNonNull(filter), false);
    }

    /**
     * As {@link #removeConnections}, and sends a RST to both ends of each open TCP connection. One whose SYN is still
     * unanswered is only removed, so that the layers decide the next copy of that SYN afresh.
     */
    public CompletableFuture<Integer> resetConnections(Predicate<Connection> filter) {
        return core.tables.sweeps.remove(Objects.requireNonNull(filter), true);
    }

    /** What this engine's layers keep under a name. */
    public <S> S state(LayerState<S> state) {
        return core.ports.states.get(state);
    }

    /**
     * Turns the fast path off or on, from each worker's next call. Off, every packet takes the slow path and the
     * interpreter; the bytes and their order are the same.
     */
    public void setFastPath(boolean on) {
        core.fastPath = on;
    }

    public int maxConnections() {
        return core.tables.newest.limit;
    }

    /**
     * Moves to a table with room for more connections, under traffic, with no packet lost or reordered. The caller does
     * the work, on a worker's slot, and waits for calls that are under way. No worker waits.
     * Both tables are in memory until it returns. Connections' handles lapse.
     *
     * @throws IllegalArgumentException if that is fewer than now
     * @throws IllegalStateException if the system refuses the memory, every worker's slot is taken, or the caller is a layer
     *     or callback; nothing then changes
     */
    public void grow(int maxConnections) {
        pool.grow(Builder.requireInRange("maxConnections", maxConnections, 1, MAX_CONNECTIONS));
    }

    public ExceptionQueue exceptions() {
        return core.exceptions;
    }

    public Counters counters() {
        return new Counters(pool.totals(), core.tables.open.used(), core.ports.namedDrops());
    }

    /** The counters by port, layer, rule, drop reason and cache level. It allocates, and holds up no worker. */
    public List<Metric> metrics() {
        return pool.metrics();
    }

    /**
     * Its settings, ports, workers and counters, for a person. An exception that escapes a worker's call has the same, with
     * the burst's packets, as a suppressed exception. It still answers after {@link #close}.
     */
    public String dump() {
        return pool.dump();
    }

    /**
     * Starts copying packets, each with its trace. While any capture is open, every burst is slower.
     *
     * @param stopwatch nanoseconds, such as {@code System::nanoTime}; workers read it to time each burst's stages
     * @throws IllegalArgumentException if the filter names a port that is not there
     * @throws IllegalStateException if 4 are open
     */
    public Capture capture(CaptureFilter filter, LongSupplier stopwatch) {
        Optional.ofNullable(filter.selection.port()).ifPresent(this::port);
        return core.taps.open(filter.selection, Objects.requireNonNull(stopwatch), core.settings.maxWorkers());
    }

    /**
     * Prepares to find what {@link #replacePorts} with these policies would do to the connections, without doing it.
     *
     * @throws IllegalArgumentException if they cannot stand together
     */
    public Preview preview(List<PortPolicy> policies) {
        return new Preview(new Previewer(core.ports, policies));
    }

    /**
     * Refuses further packets, and frees the tables as soon as no worker is in a call. The connections that are left are reported
     * as {@link EndReason#SHUTDOWN} first, on this thread or on that of the last worker to finish its call. The
     * counters and the exception queue can still be read, and a change of policy is accepted to no effect.
     */
    @Override
    public void close() {
        core.close();
    }

    /** For one thread. A setter throws {@link IllegalArgumentException} for a value out of range. */
    public static final class Builder {

        private final List<PortPolicy> ports = new ArrayList<>();
        private final List<ConnectionListener> listeners = new ArrayList<>();
        private @Nullable PortPolicy uplink;
        private int maxConnections = 1 << 20;
        private int maxWorkers = 16;
        private KeyProfile keyProfile = KeyProfile.FULL;
        private Timeouts timeouts = Timeouts.DEFAULT;
        private int exceptionQueueBytes = 1 << 22;
        private int exceptionVlan = Settings.NO_VLAN;
        private boolean fastPath = true;
        private @Nullable Long seed;
        private @Nullable BiConsumer<Connection, EndReason> onConnectionEnd;
        private @Nullable Consumer<Throwable> onError;
        private @Nullable Consumer<PortBlock> onPortBlock;

        private Builder() {}

        /** Names the port that has no policy. Without one, a packet leaves on the port that it came from. */
        public Builder uplink(String name) {
            return uplink(name, Link.ETHERNET);
        }

        public Builder uplink(String name, Link link) {
            uplink = PortPolicy.named(name).link(link);
            return this;
        }

        /** An uplink on Ethernet that has a {@linkplain PortPolicy#vlan(int) tag} of its own. */
        public Builder uplink(String name, int vlan) {
            uplink = PortPolicy.named(name).vlan(vlan);
            return this;
        }

        /** The first port has id 0, which is a new burst's. */
        public Builder port(String name, Layer... layers) {
            return port(PortPolicy.named(name).layers(layers));
        }

        public Builder port(PortPolicy policy) {
            ports.add(Objects.requireNonNull(policy));
            return this;
        }

        /** Exactly this many fit. Closed and then unconfirmed ones give way to a new one. By default 1,048,576. */
        public Builder maxConnections(int connections) {
            maxConnections = requireInRange("maxConnections", connections, 1, MAX_CONNECTIONS);
            return this;
        }

        /** How many workers may be open at once. By default 16. */
        public Builder maxWorkers(int workers) {
            maxWorkers = requireInRange("maxWorkers", workers, 1, 128);
            return this;
        }

        /** By default {@link KeyProfile#FULL}. {@link KeyProfile#FIVE_TUPLE} is faster and smaller. */
        public Builder keyProfile(KeyProfile profile) {
            keyProfile = Objects.requireNonNull(profile);
            return this;
        }

        public Builder timeouts(Timeouts idleTimes) {
            timeouts = Objects.requireNonNull(idleTimes);
            return this;
        }

        /** A power of two; by default 4 MiB. The largest packet that it takes is an eighth of that. */
        public Builder exceptionQueueBytes(int bytes) {
            if (Integer.bitCount(requireInRange("exceptionQueueBytes", bytes, 1 << 14, 1 << 30)) != 1) {
                throw new IllegalArgumentException("exceptionQueueBytes must be a power of two, not " + bytes);
            }
            exceptionQueueBytes = bytes;
            return this;
        }

        /**
         * Marks the Ethernet frames of the exception queue with an 802.1Q tag, for a controller on another port. {@link
         * Worker#install} and {@link Worker#resend} take it off again, so choose an id that traffic does not use.
         */
        public Builder exceptionVlan(int id) {
            exceptionVlan = requireInRange("exceptionVlan", id, 1, 4094);
            return this;
        }

        /** Off, every packet takes the slow path and the interpreter. The bytes are the same. */
        public Builder fastPath(boolean on) {
            fastPath = on;
            return this;
        }

        /** Fixes every random choice, for tests. Whoever knows the seed can make flows collide, and guess NAT ports. */
        public Builder seed(long value) {
            seed = value;
            return this;
        }

        /** Called once for each connection that ends, on the worker that ends it or in {@link Engine#close}. It must not use that worker. */
        public Builder onConnectionEnd(BiConsumer<Connection, EndReason> listener) {
            onConnectionEnd = Objects.requireNonNull(listener);
            return this;
        }

        /**
         * Called as each block of NAT ports is taken, and as it is freed, before another host can
         * have it. It runs on a worker, which it must not use, and should not block. Closing the engine frees no block.
         */
        public Builder onPortBlock(Consumer<PortBlock> listener) {
            onPortBlock = Objects.requireNonNull(listener);
            return this;
        }

        /** Adds a listener, beside those added before and the two callbacks above. */
        public Builder addListener(ConnectionListener listener) {
            listeners.add(Objects.requireNonNull(listener));
            return this;
        }

        /**
         * Gets what layers and callbacks throw, on the worker's thread. By default each worker logs its 1st, 2nd, 4th, 8th
         * and so on to {@link System.Logger}.
         */
        public Builder onError(Consumer<Throwable> handler) {
            onError = Objects.requireNonNull(handler);
            return this;
        }

        /**
         * Sets the memory aside.
         *
         * @throws IllegalArgumentException if the ports cannot stand together
         * @throws IllegalStateException if the system refuses the memory, or the JVM lacks the flag that Agrona needs
         */
        public Engine build() {
            var settings = new Settings(
                    maxConnections,
                    maxWorkers,
                    keyProfile,
                    exceptionQueueBytes,
                    exceptionVlan,
                    fastPath,
                    onConnectionEnd,
                    onPortBlock,
                    List.copyOf(listeners),
                    onError);
            var random = seed == null ? new SecureRandom() : new SplittableRandom(seed);
            return new Engine(new Core(settings, timeouts, uplink, ports, random));
        }

        private static int requireInRange(String name, int value, int min, int max) {
            if (value < min || value > max) {
                throw new IllegalArgumentException("%s must be %d to %d, not %d".formatted(name, min, max, value));
            }
            return value;
        }
    }
}
