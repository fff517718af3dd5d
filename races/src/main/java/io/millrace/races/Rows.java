package io.millrace.races;

import io.millrace.flowtable.Entry;
import io.millrace.flowtable.Handle;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** One thread's use of a flow table whose keys and values are numbers. A value is kept twice, to show a torn one. */
final class Rows {
    static final int KEY_BYTES = 16;
    static final int VALUE_BYTES = 24;
    /** The offset of a word that starts at 0, for counting. */
    static final int COUNT = 16;

    static final long ABSENT = -1;
    static final long TORN = -2;

    final Handle handle;
    private final UnsafeBuffer key = new UnsafeBuffer(new byte[KEY_BYTES]);
    private final UnsafeBuffer value = new UnsafeBuffer(new byte[VALUE_BYTES]);

    Rows(Handle handle) {
        this.handle = handle;
    }

    static long valueOf(@Nullable Entry entry) {
        if (entry == null) {
            return ABSENT;
        }
        long number = entry.getLong(0);
        return entry.getLong(8) == ~number ? number : TORN;
    }

    Entry insert(long keyNumber, long valueNumber) {
        value.putLong(0, valueNumber);
        value.putLong(8, ~valueNumber);
        Entry entry = handle.findOrInsert(key(keyNumber), 0, value, 0, 0);
        if (entry == null) {
            throw new IllegalStateException("the table is full");
        }
        return entry;
    }

    @Nullable
    Entry find(long keyNumber) {
        return handle.find(key(keyNumber), 0);
    }

    @Nullable
    Entry findInBurst(long keyNumber) {
        return handle.lookUp(key(keyNumber), 0, KEY_BYTES, 1) == 0 ? null : handle.found(0);
    }

    @Nullable
    Entry remove(long keyNumber) {
        return handle.remove(key(keyNumber), 0);
    }

    private UnsafeBuffer key(long number) {
        key.putLong(0, number);
        return key;
    }
}
