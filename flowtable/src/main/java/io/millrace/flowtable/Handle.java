package io.millrace.flowtable;

import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.flowtable.internal.Access;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One thread's way into a {@link FlowTable}, with its own L1. Only {@link #close} takes a lock, and nothing allocates.
 *
 * <p>A handle is for one thread at a time. Its methods throw {@link IllegalStateException} once it or the table is
 * closed or while another thread is in one, and {@link IndexOutOfBoundsException} for a key or value that leaves its
 * buffer. {@link #found} and the views have no guard against another thread: close the handle only once its thread has
 * done with them, or they may read freed memory.
 */
public final class Handle implements AutoCloseable {
    /** The most keys in one {@link #lookUp}. */
    public static final int MAX_BURST = BurstLookup.CAPACITY;

    private static final int HELD = Access.FIRST_HAZARD;

    /** What outlives a handle, for the next one. */
    record State(Access access, BurstLookup burst, Arena.Gate gate) {}

    private final FlowTable owner;
    private final State state;
    private final Table table;
    private final EntryRecord record;
    private final Access access;
    private final BurstLookup burst;
    private final Entry entry;
    private final AtomicBoolean inCall = new AtomicBoolean();
    private long found;
    private int sweepSlot;
    private boolean closed;

    Handle(FlowTable owner, State state) {
        this.owner = owner;
        this.state = state;
        table = owner.table;
        record = owner.record;
        access = state.access();
        burst = state.burst();
        entry = new Entry(record);
        state.gate().enter(); // for the handle's whole life, since its views outlast a call
    }

    /** The entry with this key, or null. */
    public @Nullable Entry find(DirectBuffer key, int offset) {
        enter();
        try {
            int slot = access.find(words(key, offset), record.keyWords, HELD);
            return slot == NONE ? null : entry.show(table.record(slot), false);
        } finally {
            leave();
        }
    }

    /**
     * Looks up {@code count} keys that lie {@code stride} bytes apart. In a large table this is several times faster
     * than {@link #find}. Returns a mask with bit i set if key i was found; {@link #found} then gives its entry.
     */
    public long lookUp(DirectBuffer keys, int offset, int stride, int count) {
        enter();
        try {
            if (count < 0 || count > MAX_BURST) {
                throw new IndexOutOfBoundsException("count must be 0 to %d, not %d".formatted(MAX_BURST, count));
            }
            record.copyKeys(keys, offset, stride, count, burst);
            for (int i = 0; record.keyWords > 2 && i < count; i++) {
                BurstLookup.setWords(burst.key(i), record.keyWords);
            }
            found = burst.lookUp(count, record.keyWords > 2 ? BurstLookup.firstBits(count) : 0, 0);
            return found;
        } finally {
            leave();
        }
    }

    /**
     * The entry of a key that the last {@link #lookUp} found. These stay protected until the next lookup or {@link
     * #release}, so the misses among them can be inserted along the way.
     *
     * @throws IllegalArgumentException if it found no such key
     */
    public Entry found(int index) {
        begin();
        if (index >>> 6 != 0 || (found >>> index & 1) == 0) {
            throw new IllegalArgumentException("the last lookup did not find a key " + index);
        }
        return entry.show(BurstLookup.recordOf(burst.key(index)), false);
    }

    /** The entry with this key, touched, or else a new one with a value of zeros; null if the table is full. */
    public @Nullable Entry findOrInsert(DirectBuffer key, int offset, long nowNanos) {
        return findOrInsert(key, offset, null, 0, nowNanos);
    }

    /** As the other form, but a new entry starts with this value, and no thread sees it without. */
    public @Nullable Entry findOrInsert(
            DirectBuffer key, int offset, @Nullable DirectBuffer value, int valueOffset, long nowNanos) {
        if (value != null) {
            Objects.checkFromIndexSize(valueOffset, record.valueBytes, value.capacity());
        }
        enter();
        try {
            return findOrInsert(words(key, offset), value, valueOffset, nowNanos);
        } finally {
            leave();
        }
    }

    /** Removes the entry with this key, and returns a last view of it; null if there is none. */
    public @Nullable Entry remove(DirectBuffer key, int offset) {
        enter();
        try {
            int slot = access.find(words(key, offset), record.keyWords, HELD);
            if (slot == NONE || !table.retire(slot)) {
                return null;
            }
            discard(slot);
            return entry.show(table.record(slot), false);
        } finally {
            leave();
        }
    }

    /** The next entry of a walk, or null at its end. */
    public @Nullable Entry next(Cursor cursor) {
        enter();
        try {
            while ((cursor.slot = table.nextLive(cursor.slot, table.slots)) < table.slots) {
                int slot = cursor.slot++;
                if (access.protectLive(slot, HELD)) {
                    return entry.show(table.record(slot), false);
                }
            }
            return null;
        } finally {
            leave();
        }
    }

    /**
     * Examines the next {@code maxSlots} slots, going round the table from call to call, and removes the entries that
     * have been idle past the timeout. Whichever threads call this, one listener hears of each entry, once, and none
     * hears of one that {@link #remove} returned. A touch that races with the entry's expiry may be too late.
     *
     * @return how many were removed
     */
    public int expire(long nowNanos, int maxSlots, Consumer<Entry> listener) {
        int expired = 0;
        for (int budget = Math.min(maxSlots, table.slots); budget > 0; ) {
            int slot;
            boolean retired;
            enter(); // again each time, since the listener may use the handle, or close it
            try {
                int end = (int) Math.min(table.slots, (long) sweepSlot + budget);
                slot = table.nextLive(sweepSlot, end);
                int next = Math.min(slot + 1, end);
                budget -= next - sweepSlot;
                sweepSlot = next % table.slots;
                retired = slot < end && retireIfIdle(slot, nowNanos);
                if (retired) {
                    discard(slot);
                }
            } finally {
                leave();
            }
            if (retired) {
                expired++;
                listener.accept(entry.show(table.record(slot), false));
            }
        }
        return expired;
    }

    /** Ends all views. An idle handle otherwise keeps the few records that it last saw from being reused. */
    public void release() {
        release(false);
    }

    @Override
    public void close() {
        release(true);
    }

    private void release(boolean forGood) {
        occupy();
        try {
            if (!closed) {
                found = 0;
                entry.hide();
                access.release();
                access.freeRetired();
                closed = forGood;
                if (forGood) {
                    state.gate().leave();
                    owner.handles.giveBack(state);
                }
            }
        } finally {
            leave();
        }
    }

    private @Nullable Entry findOrInsert(long words, @Nullable DirectBuffer value, int valueOffset, long nowNanos) {
        while (true) { // goes round only when another thread has inserted the key
            int slot = access.find(words, record.keyWords, HELD);
            if (slot != NONE) {
                return entry.show(table.record(slot), false).touch(nowNanos);
            }
            slot = claim(words);
            if (slot == NONE) { // the last room may have gone to this very key
                slot = access.find(words, record.keyWords, HELD);
                return slot == NONE
                        ? null
                        : entry.show(table.record(slot), false).touch(nowNanos);
            }
            fill(table.record(slot), value, valueOffset, nowNanos);
            if (access.publish(slot, words, record.keyWords, HELD)) {
                return entry.show(table.record(slot), true);
            }
            discard(slot);
        }
    }

    private boolean retireIfIdle(int slot, long nowNanos) {
        // The first look needs no hazard: at worst it reads another entry's time, and the second corrects it.
        return isIdle(slot, nowNanos) && access.protectLive(slot, HELD) && isIdle(slot, nowNanos) && table.retire(slot);
    }

    private boolean isIdle(int slot, long nowNanos) {
        return nowNanos - Memory.getLong(table.record(slot) + record.lastSeenOffset) > owner.idleTimeoutNanos;
    }

    private int claim(long words) {
        if (!owner.takeRoom()) {
            return NONE;
        }
        int slot = access.claim(words, record.keyWords);
        if (slot == NONE) {
            owner.returnRoom();
        }
        return slot;
    }

    private void fill(long at, @Nullable DirectBuffer value, int valueOffset, long nowNanos) {
        Memory.putLong(at + record.lastSeenOffset, nowNanos);
        if (value != null) {
            EntryRecord.copy(value, valueOffset, at + record.valueOffset, record.valueBytes);
        } else {
            for (int word = 0; word < record.valueBytes; word += Long.BYTES) {
                Memory.putLong(at + record.valueOffset + word, 0);
            }
        }
    }

    private void discard(int slot) {
        owner.returnRoom();
        access.freeLater(slot, record.keyWords);
    }

    private long words(DirectBuffer key, int offset) {
        record.copyKey(key, offset, burst.keys);
        return burst.keys;
    }

    private void enter() {
        occupy();
        try {
            begin();
        } catch (IllegalStateException closedAlready) {
            leave();
            throw closedAlready;
        }
    }

    /** Two threads in one handle would share its hazards, and so could free a record twice. */
    private void occupy() {
        if (!inCall.compareAndSet(false, true)) {
            throw new IllegalStateException("this handle is in use; each thread needs its own");
        }
    }

    private void leave() {
        inCall.setRelease(false);
    }

    private void begin() {
        if (closed || owner.arena.isClosed()) {
            throw new IllegalStateException(closed ? "this handle is closed" : "the flow table is closed");
        }
        entry.hide();
    }
}
