package io.millrace.engine;

import io.millrace.engine.internal.Internals;
import io.millrace.engine.internal.conntrack.Walk;

/**
 * A place in a walk over connections, for {@link Worker#next} and {@link Worker#walk}. It holds nothing, so it may be kept
 * for any time and resumed under traffic, by one thread at a time. A connection that lives, with the same translation,
 * throughout the walk is seen exactly once; if the engine grows meanwhile, at least once.
 */
public final class ConnectionCursor {
    static {
        Internals.grantWalks(cursor -> cursor.walk);
    }

    final Walk walk = new Walk();
    long since = Long.MIN_VALUE;

    /** At the start. */
    public ConnectionCursor() {}

    /**
     * Skips the connections that have had no packet at or after this time. For a periodic export, give each walk the time
     * at which the last one began, less whatever a worker's clock may lag.
     */
    public ConnectionCursor changedSince(long nanos) {
        since = nanos;
        return this;
    }

    public boolean isDone() {
        return walk.done;
    }
}
