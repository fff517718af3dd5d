package io.millrace.engine.internal.port;

import io.millrace.engine.Action;
import io.millrace.engine.Layer;
import io.millrace.engine.Port;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Step;
import io.millrace.engine.internal.base.Quota;
import io.millrace.parser.Link;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** What a port keeps from one policy to the next. */
public final class PortState implements Port {
    /** 1,000 a second, in bursts of up to 50, as Linux has it. */
    private static final long ERROR_INTERVAL_NANOS = 1_000_000;

    private static final long ERROR_BURST_NANOS = 50 * ERROR_INTERVAL_NANOS;

    private static final long WRONG_CLOCK_NANOS = 60_000_000_000L;

    private static final int MAX_REASONS = 256;
    private static final int MAX_REASON_CHARS = 64;

    public final Quota connections = new Quota();
    public final KnownBackends earlierBackends = new KnownBackends();
    public final Traffic traffic;

    /** Copies both directions of a connection to this port. */
    public final Step mirror;

    /** The drops that its layers have named. */
    public final Map<String, AtomicLong> namedDrops = new ConcurrentHashMap<>();

    /** How many of the connections that its policy decided first are unconfirmed. */
    public final AtomicInteger unconfirmed = new AtomicInteger();

    /** How much of the exception queue its packets fill. */
    public final AtomicInteger exceptionBytes = new AtomicInteger();
    /** The last that it had, once it is removed. */
    volatile PortPolicy policy;

    volatile boolean removed;

    private final AtomicLong errorsPaidUntil = new AtomicLong(Long.MIN_VALUE);
    private final Ports ports;
    private final int id;
    private final Link link;

    PortState(Ports ports, int id, PortPolicy policy) {
        this.ports = ports;
        this.id = id;
        this.policy = policy;
        link = policy.link();
        traffic = new Traffic(ports.maxWorkers);
        Action copy = call -> {
            call.mirror(name());
            return null;
        };
        mirror = Step.calling(copy, copy);
    }

    /** The counter of a layer's own drop reason. It allocates at a name's first use. */
    public AtomicLong namedDrop(String reason) {
        AtomicLong count = namedDrops.get(reason);
        if (count == null
                && (reason.isBlank() || reason.length() > MAX_REASON_CHARS || namedDrops.size() >= MAX_REASONS)) {
            throw new IllegalArgumentException(
                    "a port has at most %d drop reasons of its own, each of 1 to %d characters"
                            .formatted(MAX_REASONS, MAX_REASON_CHARS));
        }
        return count != null ? count : namedDrops.computeIfAbsent(reason, name -> new AtomicLong());
    }

    /** Whether the engine may answer one more of this port's packets with an error (RFC 1812, 4.3.2.8). */
    public boolean mayReport(long now) {
        long old = errorsPaidUntil.get();
        // No error is paid for so far ahead, unless a clock was wrong.
        long paid = (old > now && old - now < WRONG_CLOCK_NANOS ? old : now) + ERROR_INTERVAL_NANOS;
        return paid - now <= ERROR_BURST_NANOS && errorsPaidUntil.compareAndSet(old, paid);
    }

    @SuppressWarnings("ReferenceEquality")
    boolean isOf(Ports engine) {
        return ports == engine;
    }

    public boolean isRemoved() {
        return removed;
    }

    @Override
    public int id() {
        return id;
    }

    @Override
    public Link link() {
        return link;
    }

    @Override
    public String name() {
        return policy.name();
    }

    @Override
    public PortPolicy policy() {
        return policy;
    }

    @Override
    public void replace(Layer... layers) {
        ports.replace(this, old -> old.layers(layers));
    }

    @Override
    public void replace(PortPolicy next) {
        ports.replace(this, old -> next);
    }

    @Override
    public void remove() {
        ports.remove(this);
    }

    @Override
    public int connections() {
        return connections.used();
    }

    @Override
    public String toString() {
        return name();
    }
}
