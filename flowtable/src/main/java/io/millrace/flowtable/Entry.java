package io.millrace.flowtable;

import io.millrace.hash.internal.Memory;
import java.util.Objects;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/**
 * A view of one entry, owned and reused by a {@link Handle}, for that handle's thread. It is valid until the handle's
 * next call, and throws {@link IllegalStateException} once the handle is closed or released.
 *
 * <p>The entry's memory is not reused while the view is valid, even if another thread removes it. Numbers are in the
 * machine's byte order, at offsets within the value that are multiples of their size, so none is ever read half
 * written; any other offset throws {@link IndexOutOfBoundsException}. For a value that several threads change, use
 * {@link #getAndAddLong} and {@link #compareAndSetLong}.
 */
public final class Entry {
    private final EntryRecord record;
    private final int valueOffset;
    private final int valueBytes;
    private long address;
    private boolean inserted;

    Entry(EntryRecord record) {
        this.record = record;
        valueOffset = record.valueOffset;
        valueBytes = record.valueBytes;
    }

    Entry show(long recordAddress, boolean justInserted) {
        address = recordAddress;
        inserted = justInserted;
        return this;
    }

    void hide() {
        address = 0;
    }

    /** Whether the call that returned this view made the entry. */
    public boolean isNew() {
        return inserted;
    }

    public void copyKeyTo(MutableDirectBuffer to, int offset) {
        EntryRecord.copy(address(), to, offset, record.keyBytes);
    }

    public long lastSeenNanos() {
        return Memory.getLong(address() + record.lastSeenOffset);
    }

    /** Restarts the idle time. A lookup alone does not, and an earlier time is ignored. */
    public Entry touch(long nowNanos) {
        if (nowNanos - lastSeenNanos() > 0) {
            Memory.putLong(address() + record.lastSeenOffset, nowNanos);
        }
        return this;
    }

    public int getInt(int offset) {
        return Memory.getInt(field(offset, Integer.BYTES));
    }

    public long getLong(int offset) {
        return Memory.getLong(field(offset, Long.BYTES));
    }

    public Entry putInt(int offset, int value) {
        Memory.putInt(field(offset, Integer.BYTES), value);
        return this;
    }

    public Entry putLong(int offset, long value) {
        Memory.putLong(field(offset, Long.BYTES), value);
        return this;
    }

    public long getAndAddLong(int offset, long delta) {
        return Memory.getAndAddLong(field(offset, Long.BYTES), delta);
    }

    public boolean compareAndSetLong(int offset, long expected, long value) {
        return Memory.casLong(field(offset, Long.BYTES), expected, value);
    }

    /** Copies part of the value out. The bytes need no alignment, and are not read as one step. */
    public void getBytes(int offset, MutableDirectBuffer to, int toOffset, int length) {
        EntryRecord.copy(value(offset, length), to, toOffset, length);
    }

    /** Overwrites part of the value. The bytes need no alignment, and are not written as one step. */
    public Entry putBytes(int offset, DirectBuffer from, int fromOffset, int length) {
        EntryRecord.copy(from, fromOffset, value(offset, length), length);
        return this;
    }

    private long field(int offset, int bytes) {
        if (offset < 0 || offset > valueBytes - bytes || (offset & (bytes - 1)) != 0) {
            throw new IndexOutOfBoundsException("offset %d is not a multiple of %d within a value of %d bytes"
                    .formatted(offset, bytes, valueBytes));
        }
        return address() + valueOffset + offset;
    }

    private long value(int offset, int length) {
        return address() + valueOffset + Objects.checkFromIndexSize(offset, length, valueBytes);
    }

    private long address() {
        long at = address;
        if (at == 0) {
            throw new IllegalStateException("this view has lapsed; look the entry up again");
        }
        return at;
    }
}
