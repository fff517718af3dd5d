package io.millrace.engine.internal.nat;

import io.millrace.engine.internal.state.Quota;
import io.millrace.hash.internal.Arena;
import java.util.random.RandomGenerator;

/** The tiers of one kind of record, and how many records they hold together. */
final class Tiers {
    final Quota entries = new Quota();
    volatile Tier newest;

    private final Arena arena;
    private final int workers;
    private final RandomGenerator random;

    Tiers(Arena arena, int connections, int workers, RandomGenerator random) {
        this.arena = arena;
        this.workers = workers;
        this.random = random;
        newest = new Tier(arena, connections, workers, random, null);
    }

    void grow(int connections) {
        Tier last = newest;
        if (connections > last.connections) {
            newest = new Tier(arena.section(), Math.max(connections, 2 * last.connections), workers, random, last);
        }
    }
}
