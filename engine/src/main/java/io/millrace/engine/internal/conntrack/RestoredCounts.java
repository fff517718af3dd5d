package io.millrace.engine.internal.conntrack;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;

/**
 * The counts that a restored connection brought from another engine. An export subtracts them, so it needs no walk over
 * the table before forwarding can begin. They are written before the connection is published and never change, and
 * their memory is touched only for restored connections.
 *
 * <pre>
 *  0                 8                  16              24               32
 *  | request packets | request IP bytes | reply packets | reply IP bytes |
 * </pre>
 */
final class RestoredCounts {
    private static final int PACKETS = 0;
    private static final int IP_BYTES = PACKETS + Long.BYTES;
    private static final int DIRECTION_BYTES = IP_BYTES + Long.BYTES;
    private static final int BYTES = 2 * DIRECTION_BYTES;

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

    /** Takes all that a connection has counted so far to be another engine's. */
    void note(Connections table, int index) {
        long connection = records.at(index);
        for (int direction = 0; direction < 2; direction++) {
            boolean reply = direction == 1;
            Memory.putLong(at(index, reply) + PACKETS, Counts.get(table, connection, reply, Counts.PACKETS));
            Memory.putLong(at(index, reply) + IP_BYTES, Counts.get(table, connection, reply, Counts.IP_BYTES));
        }
        ConnectionRecord.setRestored(connection);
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
