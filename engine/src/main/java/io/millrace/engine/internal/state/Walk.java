package io.millrace.engine.internal.state;

import org.jspecify.annotations.Nullable;

/** A place among all connections. It protects nothing, so it may be kept for any time. */
public class Walk {
    /** Null before the first step. */
    public @Nullable Connections table;

    public int position;
    public boolean done;
}
