package io.millrace.engine;

/**
 * A place in a walk over connections, for {@link Worker#next}. It holds nothing, so it may be kept for any time and
 * resumed under traffic. A connection that lives, with the same translation, throughout the walk is seen exactly once.
 */
public final class ConnectionCursor {
    int position;

    /** At the start. */
    public ConnectionCursor() {}
}
