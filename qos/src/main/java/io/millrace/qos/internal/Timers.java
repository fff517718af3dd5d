package io.millrace.qos.internal;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;

/**
 * Values by the time that they are due: a binary heap. A wheel would round deadlines, and rates from a bit to a terabit a
 * second need too many levels of it.
 */
final class Timers {
    private static final int VALUE = Long.BYTES;
    private static final int ENTRY_BYTES = VALUE + Long.BYTES;

    private final long entries;
    private int size;

    /** The caller never adds more than the capacity. */
    Timers(Arena arena, int capacity) {
        entries = arena.reserve((long) capacity * ENTRY_BYTES);
    }

    /** {@link Long#MAX_VALUE} if it is empty. */
    long firstDue() {
        return size == 0 ? Long.MAX_VALUE : due(0);
    }

    boolean hasDue(long now) {
        return size > 0 && due(0) <= now;
    }

    void add(long due, long value) {
        int hole = size++;
        for (int parent = (hole - 1) / 2; hole > 0 && due(parent) > due; parent = (hole - 1) / 2) {
            put(hole, due(parent), value(parent));
            hole = parent;
        }
        put(hole, due, value);
    }

    long removeFirst() {
        long first = value(0);
        long last = due(--size);
        int hole = 0;
        for (int child = 1; child < size; child = 2 * hole + 1) {
            child += child + 1 < size && due(child + 1) < due(child) ? 1 : 0;
            if (due(child) > last) {
                break;
            }
            put(hole, due(child), value(child));
            hole = child;
        }
        put(hole, last, value(size));
        return first;
    }

    void clear() {
        size = 0;
    }

    private long due(int index) {
        return Memory.getLong(entries + (long) index * ENTRY_BYTES);
    }

    private long value(int index) {
        return Memory.getLong(entries + (long) index * ENTRY_BYTES + VALUE);
    }

    private void put(int index, long due, long value) {
        Memory.putLong(entries + (long) index * ENTRY_BYTES, due);
        Memory.putLong(entries + (long) index * ENTRY_BYTES + VALUE, value);
    }
}
