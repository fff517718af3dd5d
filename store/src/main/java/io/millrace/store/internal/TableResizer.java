package io.millrace.store.internal;

import io.millrace.engine.Engine;

/**
 * Grows an engine's table for saved connections that do not fit. Their owner's table may have grown, and after a crash the
 * state also has connections whose ends were not yet written, which nothing tells from the living.
 */
final class TableResizer {
    /** Takes the table as it is. */
    static final int UNLIMITED = Integer.MAX_VALUE;

    private static final int LARGEST_TABLE = 1 << 28;

    private final Engine engine;
    private boolean mayGrow = true;

    TableResizer(Engine engine) {
        this.engine = engine;
    }

    /** How many to restore before growing. In a full table, they would make room by ending each other. */
    int freeSlots() {
        return mayGrow && engine.maxConnections() < LARGEST_TABLE
                ? engine.maxConnections() - engine.counters().connectionsOpen()
                : UNLIMITED;
    }

    /** With a quarter to spare, or no new connection could open. */
    void growFor(long saved) {
        long needed = saved + engine.counters().connectionsOpen();
        int size = (int) Math.min(LARGEST_TABLE, needed + (needed + 3) / 4);
        try {
            engine.grow(Math.max(size, engine.maxConnections()));
        } catch (IllegalStateException noMemoryOrWorkersSlot) {
            mayGrow = false; // the restoration counts those that are left out
        }
    }
}
