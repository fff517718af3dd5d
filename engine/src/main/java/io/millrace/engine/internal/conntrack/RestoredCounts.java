package io.millrace.engine.internal.conntrack;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;

/**
 * The counts that a restored connection brought from another engine. An export subtracts them, so it needs no walk over
 * the table before forwarding can begin. They are written only while no packet can reach the connection, and
 * their memory is touched only for restored connections.
 *
 * <pre>
 *  0                 8                  16              24               32      40
 *  | request packets | request IP bytes | reply packets | reply IP bytes | times |
 * </pre>
 */
final class RestoredCounts {
    private static final int PACKETS = 0;
    private static final int IP_BYTES = PACKETS + Long.BYTES;
    private static final int DIRECTION_BYTES = IP_BYTES + Long.BYTES;
    private static final int TIMES = 2 * DIRECTION_BYTES;
    private static final int BYTES = TIMES + Long.BYTES;

    private final BlockPool records;
    private final long first;

    RestoredCounts(Arena arena, BlockPool records) {
        this.records = records;
        first = arena.reserve((long) records.capacity * BYTES);
    }

    long packets(int index, boolean reply) {
        return get(index, reply, PACKETS);
    }

    long ipBytes(int index, boolean reply) {
        return get(index, reply, IP_BYTES);
    }

    long times(int index) {
        return get(index, false, TIMES);
    }

    /** A restore sets both directions, so only the requests' counts as a time. */
    void set(int index, boolean reply, long packets, long ipBytes) {
        Memory.putLong(at(index, false) + TIMES, times(index) + (reply ? 0 : 1));
        Memory.putLong(at(index, reply) + PACKETS, packets);
        Memory.putLong(at(index, reply) + IP_BYTES, ipBytes);
        ConnectionRecord.setRestored(records.at(index));
    }

    /** For a record that replaces another, of this table or the last. */
    void inherit(int index, RestoredCounts old, int from) {
        if (ConnectionRecord.isRestored(old.records.at(from))) {
            Memory.copyWords(old.at(from, false), at(index, false), BYTES / Long.BYTES);
            ConnectionRecord.setRestored(records.at(index));
        }
    }

    private long get(int index, boolean reply, int field) {
        return ConnectionRecord.isRestored(records.at(index)) ? Memory.getLong(at(index, reply) + field) : 0;
    }

    private long at(int index, boolean reply) {
        return first + (long) index * BYTES + (reply ? DIRECTION_BYTES : 0);
    }
}
