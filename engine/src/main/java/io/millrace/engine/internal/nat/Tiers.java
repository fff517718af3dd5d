package io.millrace.engine.internal.nat;

import io.millrace.engine.internal.base.Quota;
import io.millrace.hash.internal.Arena;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.random.RandomGenerator;

/**
 * The tiers of one kind of record, and how many records they hold together.
 *
 * <p>Few engines have more mappings than connections, and a table that is larger than it need be is slower. So each size of the
 * engine has two tiers. The second has room for every lease that its connections could hold, and its memory stays untouched
 * until the first is full.
 */
final class Tiers {
    final Quota entries = new Quota();

    private final AtomicReference<Tier> newest;
    private final Arena arena;
    private final int workers;
    private final RandomGenerator random;
    private volatile Tier largest;

    Tiers(Arena arena, int connections, int workers, RandomGenerator random) {
        this.arena = arena;
        this.workers = workers;
        this.random = random;
        Tier first = new Tier(arena, connections, workers, random, null);
        largest = new Tier(arena, Mappings.MAX_LEASES * connections, workers, random, first);
        newest = new AtomicReference<>(first);
    }

    /** Where new records go. */
    Tier newest() {
        return Objects.requireNonNull(newest.get());
    }

    /** Moves on from a tier that is full. False if it is the last. */
    boolean overflow(Tier full) {
        Tier next = largest;
        return full != next && (newest.compareAndSet(full, next) || newest() != full);
    }

    /** One thread at a time. */
    void grow(int connections) {
        Tier last = largest;
        int leases = Mappings.MAX_LEASES * connections;
        if (leases > last.connections) {
            int size = (int) Math.min(Math.max(leases, 2L * last.connections), Tier.MAX_RECORDS);
            largest = new Tier(arena.section(), size, workers, random, last);
        }
    }
}
