package io.millrace.store.internal;

import io.millrace.engine.Engine;

/**
 * Grows an engine's table when the saved connections do not fit. The previous owner's table may have been larger. After
 * a crash, the state also has ended connections whose ends were not yet written, and they look the same as live ones.
 */
final class TableResizer {
    /** Sets no limit on restoring: the table keeps its size, and the engine decides what fits. */
    static final int UNLIMITED = Integer.MAX_VALUE;

    private static final int LARGEST_TABLE = 1 << 28;

    private final Engine engine;
    private boolean mayGrow = true;

    TableResizer(Engine engine) {
        this.engine = engine;
    }

    /** How many connections to restore before growing. Beyond that, restoring one could evict another. */
    int freeSlots() {
        return mayGrow && engine.maxConnections() < LARGEST_TABLE
                ? engine.maxConnections() - engine.counters().connectionsOpen()
                : UNLIMITED;
    }

    /** Grows the table to hold the saved connections and a quarter more, so that new connections can still open. */
    void growFor(long saved) {
        long needed = saved + engine.counters().connectionsOpen();
        int size = (int) Math.min(LARGEST_TABLE, needed + (needed + 3) / 4);
        try {
            engine.grow(Math.max(size, engine.maxConnections()));
        } catch (IllegalStateException noMemoryOrWorkersSlot) {
            // Carry on with the present table. The restoration counts the connections that are left out.
            mayGrow = false;
        }
    }
}
