package io.millrace.qos.internal;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;

/**
 * A bounded buffer of equal cells, for one thread. Packets of any size leave in any order without fragmenting it, and
 * memory that was never needed is never touched. A cell is named by its address.
 */
final class Cells {
    static final int BYTES = 128;
    static final long NONE = 0;

    final int capacity;

    private final long first;
    private int touched;
    private int available;
    private long freed = NONE;

    Cells(Arena arena, long bytes) {
        capacity = Math.toIntExact(bytes / BYTES);
        first = arena.reserve((long) capacity * BYTES);
        available = capacity;
    }

    int available() {
        return available;
    }

    /** Only while one is available. */
    long take() {
        available--;
        if (freed == NONE) {
            return first + (long) touched++ * BYTES;
        }
        long cell = freed;
        freed = Memory.getLong(cell);
        return cell;
    }

    /** Overwrites the cell's first word. */
    void free(long cell) {
        available++;
        Memory.putLong(cell, freed);
        freed = cell;
    }

    void clear() {
        touched = 0;
        available = capacity;
        freed = NONE;
    }
}
