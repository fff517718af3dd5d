package io.millrace.engine.internal.plan;

import io.millrace.hash.internal.Arena;
import java.util.BitSet;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.random.RandomGenerator;

/**
 * State that layers keep in the engine, so that it outlives a change of policy and is freed with the rest. Each kind is
 * made at its first use, which is the one time that it locks and allocates.
 */
public final class Services {
    /** Kinds are told apart by identity. */
    public interface Kind<S> {
        S create(Services services);
    }

    /** A service that keeps something for each port. */
    public interface PerPort {
        /** For ports that were removed, and have no connections left. */
        void forget(BitSet portIds);
    }

    public final Arena arena;
    public volatile int maxConnections;
    public final int maxWorkers;

    private final long seed;
    private final Map<Kind<?>, Object> made = new ConcurrentHashMap<>();

    public Services(Arena arena, int maxConnections, int maxWorkers, RandomGenerator random) {
        this.arena = arena;

        this.maxConnections = maxConnections;
        this.maxWorkers = maxWorkers;
        seed = random.nextLong();
    }

    public void forget(BitSet portIds) {
        for (Object service : made.values()) {
            if (service instanceof PerPort perPort) {
                perPort.forget(portIds);
            }
        }
    }

    public RandomGenerator random() {
        return new SplittableRandom(seed);
    }

    @SuppressWarnings("unchecked") // a kind maps only to what it made
    public <S> S get(Kind<S> kind) {
        Object service = made.get(kind);
        return (S) (service != null ? service : made.computeIfAbsent(kind, absent -> kind.create(this)));
    }
}
