package io.millrace.flowtable;

/**
 * A place in a walk over a table, for {@link Handle#next}. It holds nothing, so it may be kept for any time, and resumed
 * through any handle, by one thread at a time. Records never move: an entry that is present throughout the walk is seen exactly once, and one
 * that comes or goes meanwhile at most once for each time that it is inserted.
 */
public final class Cursor {
    int slot;

    /** At the start. */
    public Cursor() {}

    public void rewind() {
        slot = 0;
    }
}
