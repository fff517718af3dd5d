package io.millrace.standby;

import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.standby.internal.AeronTransport;
import io.millrace.standby.internal.Channel;
import io.millrace.standby.internal.Clocks;
import io.millrace.standby.internal.Faults;
import io.millrace.standby.internal.Hooks;
import io.millrace.standby.internal.Sealer;
import io.millrace.standby.internal.SharedKey;
import io.millrace.standby.internal.SyncAgent;
import io.millrace.standby.internal.SyncThread;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * One side of a pair of engines on two machines. The active side forwards; the standby has its connections, and carries them
 * on once it is promoted.
 *
 * <pre>{@code
 * try (var sync = ConnectionSync.builder(engine, here, there, key)
 *         .onForwarding(workers::resume, workers::pause)
 *         .open()) {
 *     sync.start();
 *     election.onChange(master -> master ? sync.promote() : sync.demote());
 *     workers.runUntilStopped();
 * }
 * }</pre>
 *
 * <p>Workers must give the engine no packet, and must not poll it, except between the two callbacks. Any thread may call any
 * method. It has one thread, and takes one of the engine's workers, and a second while it grows the table to the peer's size.
 * Close it before the engine.
 */
public final class ConnectionSync implements AutoCloseable {
    /** What the other side is doing. */
    public enum Peer {
        /** It has not been heard for two seconds, or ever. */
        ABSENT,
        STANDBY,
        ACTIVE
    }

    /**
     * What a side has been told, and what it does. A promoted side does not forward while it waits for the peer's connections,
     * or while the peer's promotion is the later.
     *
     * @param promotion when it was promoted, in about microseconds since 1970; or 0 if it is not
     */
    public record Role(long promotion, boolean forwarding) {
        public static final Role STANDBY = new Role(0, false);

        /** Throws {@link IllegalArgumentException} for one that no side could have. */
        public Role {
            if (promotion >>> 62 != 0 || (forwarding && promotion == 0)) {
                throw new IllegalArgumentException("not a promotion's time: " + promotion);
            }
        }

        public boolean isPromoted() {
            return promotion != 0;
        }
    }

    private final AeronTransport transport;
    private final SyncAgent agent;
    private final SyncThread thread;
    private final Faults faults;
    private boolean closed;

    private ConnectionSync(AeronTransport transport, SyncAgent agent, Faults faults) {
        this.transport = transport;
        this.agent = agent;
        this.faults = faults;
        thread = new SyncThread(agent, transport, faults);
    }

    /**
     * Starts building one side.
     *
     * @param listen an address of this machine, and a UDP port
     * @param peer where the other side listens. Datagrams from any other address are ignored
     * @param key at least 32 secret bytes, the same on both sides
     * @throws IllegalArgumentException if the key is shorter, or the addresses cannot work
     */
    public static Builder builder(Engine engine, InetSocketAddress listen, InetSocketAddress peer, byte[] key) {
        return new Builder(engine, listen, peer, key);
    }

    /**
     * Starts as a standby. Promotions and demotions that were asked for earlier take effect now.
     *
     * @throws IOException if the port is in use
     * @throws IllegalStateException if it was started before
     */
    public synchronized void start() throws IOException {
        if (!closed && !transport.isConnected()) {
            transport.connect();
        }
        thread.start(Role.STANDBY);
    }

    /**
     * Starts in the {@link #role} of a process on this machine whose connections the engine has just taken over. If that one
     * forwarded, this does when it returns. It takes the port as soon as the other has let it go.
     */
    public synchronized void startAs(Role predecessor) {
        thread.start(Objects.requireNonNull(predecessor, "predecessor"));
    }

    /**
     * Makes this side the active one. If the peer is heard, this side first takes all its connections, and the peer stops.
     *
     * @return completes once this side forwards. It fails with a {@link CancellationException} if a demotion, a later
     *     promotion of the peer or {@link #close} comes first
     */
    public CompletableFuture<Void> promote() {
        return thread.request(true);
    }

    /** Makes this side a standby, whatever the peer is doing. The result completes once forwarding has stopped. */
    public CompletableFuture<Void> demote() {
        return thread.request(false);
    }

    public Role role() {
        return agent.view().role();
    }

    public Peer peer() {
        return agent.view().peer();
    }

    /** Whether the standby, whichever side that is, has had all the connections and is getting their changes. */
    public boolean isInStep() {
        return agent.view().whole();
    }

    /** The age of the last moment up to which the standby is known to have every change. Zero while the peer is absent. */
    public Duration lag() {
        return Duration.ofNanos(agent.view().lagNanos());
    }

    /** The roles, the lag, the traffic and the faults. It allocates, and works once closed. */
    public List<Metric> metrics() {
        return agent.view().metrics(faults);
    }

    /** Completes after {@link #close}, or fails with an error that has ended its thread, such as a full heap. */
    public CompletableFuture<Void> stopped() {
        return thread.stopped();
    }

    /** Stops forwarding, and gives the peer up to a second to hear the last changes. It may be called twice. */
    @Override
    public void close() throws IOException {
        thread.stop();
        synchronized (this) {
            if (!closed) {
                closed = true;
                try (agent) {
                    transport.close();
                }
            }
        }
    }

    /** For one thread. Callbacks run on the sync's thread, or in {@link #startAs}, and must not wait for it. */
    public static final class Builder {
        private final Engine engine;
        private final InetSocketAddress listen;
        private final InetSocketAddress peer;
        private final SharedKey key;
        private LongSupplier clock = System::nanoTime;
        private Runnable startForwarding = () -> {};
        private Runnable stopForwarding = () -> {};
        private Runnable announce = () -> {};
        private Supplier<CompletableFuture<?>> beforeCopy = () -> CompletableFuture.completedFuture(null);
        private Consumer<String> events =
                line -> System.getLogger(ConnectionSync.class.getName()).log(System.Logger.Level.INFO, line);

        private Builder(Engine engine, InetSocketAddress listen, InetSocketAddress peer, byte[] key) {
            this.engine = Objects.requireNonNull(engine, "engine");
            this.listen = listen;
            this.peer = peer;
            this.key = new SharedKey(key);
            if (listen.isUnresolved() || peer.isUnresolved() || listen.getPort() == 0 || peer.getPort() == 0) {
                throw new IllegalArgumentException("each side needs an IP address, and a port other than 0");
            }
            if (peer.equals(listen) || peer.getAddress().isAnyLocalAddress()) {
                throw new IllegalArgumentException("the peer's address must be the other side's");
            }
            if (peer.getAddress().isMulticastAddress() || listen.getAddress().isMulticastAddress()) {
                throw new IllegalArgumentException("a side's address cannot be a multicast group");
            }
            if (peer.getAddress().getClass() != listen.getAddress().getClass()) {
                throw new IllegalArgumentException("the two sides' addresses must be of the same IP version");
            }
        }

        /**
         * How to start and stop the workers, which are stopped at first. When {@code stop} returns, none may be using the
         * engine. If one of them throws, it is called again.
         */
        public Builder onForwarding(Runnable start, Runnable stop) {
            startForwarding = Objects.requireNonNull(start, "start");
            stopForwarding = Objects.requireNonNull(stop, "stop");
            return this;
        }

        /** How to announce this side's addresses again, while it forwards, when the peer may have announced them too. */
        public Builder onAnnounce(Runnable action) {
            announce = Objects.requireNonNull(action, "action");
            return this;
        }

        /**
         * Starts what must be done before the peer's connections replace this side's own, such as exporting their last
         * counts. The copy waits until the result completes, in whatever way. The peer does not wait.
         */
        public Builder beforeCopy(Supplier<CompletableFuture<?>> action) {
            beforeCopy = Objects.requireNonNull(action, "action");
            return this;
        }

        /** Hears a line for a person when the peer comes or goes, and for the first fault of each kind. By default it is logged. */
        public Builder onEvent(Consumer<String> listener) {
            events = Objects.requireNonNull(listener, "listener");
            return this;
        }

        /** The workers' clock, in nanoseconds from any origin. By default {@link System#nanoTime}. */
        public Builder clock(LongSupplier nanos) {
            clock = Objects.requireNonNull(nanos, "nanos");
            return this;
        }

        /**
         * Starts the media driver. Nothing is sent or heard until it is started.
         *
         * @throws IOException if the address to listen on is not this machine's, or the driver has no room for its buffers
         * @throws IllegalStateException if the engine has no worker left
         */
        public ConnectionSync open() throws IOException {
            Sealer.warmUp(key);
            var faults = new Faults(events);
            var random = new SecureRandom();
            var transport = new AeronTransport(listen, peer, faults);
            try {
                var agent = new SyncAgent(
                        engine,
                        new Channel(transport, key, random, faults),
                        random.nextLong(),
                        Clocks.real(clock),
                        new Hooks(startForwarding, stopForwarding, announce, beforeCopy, events),
                        faults);
                return new ConnectionSync(transport, agent, faults);
            } catch (RuntimeException e) {
                transport.close();
                throw e;
            }
        }
    }
}
