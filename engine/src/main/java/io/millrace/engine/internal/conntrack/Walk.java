package io.millrace.engine.internal.conntrack;

import org.jspecify.annotations.Nullable;

/** A place among all connections. It protects nothing, so it may be kept for any time. */
public final class Walk {
    /** The index that it has reached. */
    public int index = -1;

    public boolean done;

    /** Null before the first step. */
    @Nullable
    ConnectionTable table;

    /** Goes to the start of a table, or with none to the end. */
    void begin(@Nullable ConnectionTable next) {
        table = next;
        index = -1;
        done = next == null;
    }
}
