package io.millrace.engine.internal.conntrack;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;
import java.lang.invoke.VarHandle;

/**
 * The fields that most connections leave at 0. They lie apart from the records, so their memory is touched only for the rest.
 *
 * <pre>
 *  0           8          16        24             32             40
 *  | user data | identity | unkeyed | dependencies | evaluated at |
 * </pre>
 */
public final class Extras {
    public static final int USER_DATA = 0;

    /** The serial of the connection's first record, if this record replaced another. */
    static final int IDENTITY = USER_DATA + Long.BYTES;

    /** The fields of the first packet that layers may read and that no key holds. */
    public static final int UNKEYED = IDENTITY + Long.BYTES;

    public static final int DEPENDENCIES = UNKEYED + Long.BYTES;
    public static final int EVALUATED_AT = DEPENDENCIES + Long.BYTES;
    private static final int BYTES = EVALUATED_AT + Long.BYTES;

    final RestoredCounts restored;

    private final BlockPool records;
    private final long first;

    Extras(Arena arena, BlockPool records) {
        this.records = records;
        first = arena.reserve((long) records.capacity * BYTES);
        restored = new RestoredCounts(arena, records);
    }

    public long get(int index, int field) {
        return ConnectionRecord.hasExtras(records.at(index)) ? Memory.getLong(at(index) + field) : 0;
    }

    /** For reading ahead. */
    public long addressOf(int index, int field) {
        return at(index) + field;
    }

    /** For a connection whose plan has dependencies, and which therefore has extras. It spares reading the record. */
    public long getKnown(int index, int field) {
        VarHandle.acquireFence(); // the plan was read first, and is written last
        return Memory.getLong(at(index) + field);
    }

    void set(int index, int field, long value) {
        if (value != get(index, field)) {
            if (!ConnectionRecord.hasExtras(records.at(index))) {
                for (int other = 0; other < BYTES; other += Long.BYTES) {
                    Memory.putLong(at(index) + other, 0);
                }
            }
            Memory.putLong(at(index) + field, value);
            ConnectionRecord.setHasExtras(records.at(index));
        }
    }

    /** For a record that replaces another, of this table or the last. */
    void inherit(int index, Connections table, int from) {
        for (int field = 0; field < BYTES; field += Long.BYTES) {
            set(index, field, field == IDENTITY ? table.identity(from) : table.extras.get(from, field));
        }
        restored.inherit(index, table.extras.restored, from);
    }

    private long at(int index) {
        return first + (long) index * BYTES;
    }
}
