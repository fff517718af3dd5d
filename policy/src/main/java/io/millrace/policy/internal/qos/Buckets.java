package io.millrace.policy.internal.qos;

import static io.millrace.flowtable.internal.Table.NONE;
import static io.millrace.policy.internal.qos.BucketTable.FULL_AT;
import static io.millrace.policy.internal.qos.BucketTable.KEY_WORDS;
import static io.millrace.policy.internal.qos.BucketTable.STATE;

import io.millrace.flowtable.internal.Access;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.qos.internal.Marker;
import java.util.concurrent.atomic.AtomicInteger;

/** One worker's way into the {@link BucketTable}. Each new bucket pays for reclaiming a few, so nothing else need. */
final class Buckets {
    private static final int IN_USE = Access.FIRST_HAZARD;
    private static final int VISITED = IN_USE + 1;

    /** In <i>full at</i>: the record is on its way out, and nobody may charge it. */
    private static final long RECLAIMED = Long.MIN_VALUE;
    /** Added to <i>full at</i>, so that a busy bucket moves it only now and then. */
    private static final long SLACK_NANOS = 10_000_000;

    private static final int MAX_ATTEMPTS = 8;
    private static final int SWEEP_RECORDS = 4;
    private static final int SWEEP_RECORDS_WHEN_FULL = 64;
    private static final int SWEEP_SLOTS = 512;

    private final Table table;
    private final AtomicInteger room;
    private final Access access;
    private final Scratch key = new Scratch(KEY_WORDS * Long.BYTES);
    private int cursor;

    Buckets(BucketTable shared, int worker) {
        table = shared.table;
        room = shared.room;
        access = new Access(table, worker);
    }

    /**
     * The address of a bucket's state, to be charged these bytes before {@link #release}. When the table has no room it is
     * the account's common bucket, so that a flood of new sources gains nothing.
     */
    long open(Account account, long high, long low, int ipBytes, long now) {
        Memory.putLong(key.address + Long.BYTES, high);
        Memory.putLong(key.address + 2 * Long.BYTES, low);
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            int slot = find(account.id, IN_USE);
            if (slot == NONE) {
                if (!makeRoom(now)) {
                    break;
                }
                slot = insert(account, now);
            }
            if (slot != NONE && keep(slot, account.marker, ipBytes, now)) {
                return table.record(slot) + STATE;
            }
        }
        return account.common;
    }

    void release() {
        access.release();
    }

    private int find(long accountId, int hazard) {
        Memory.putLong(key.address, accountId);
        return access.find(key.address, KEY_WORDS, hazard);
    }

    /** Moves <i>full at</i> past the coming charge. That and reclaiming are a CAS on one word, so only one succeeds. */
    private boolean keep(int slot, Marker marker, int ipBytes, long now) {
        long record = table.record(slot);
        long fullAt = Memory.getLongVolatile(record + FULL_AT);
        while (fullAt != RECLAIMED) {
            long needed = marker.fullAt(record + STATE, ipBytes, now);
            if (needed <= fullAt || Memory.casLong(record + FULL_AT, fullAt, Marker.after(needed, SLACK_NANOS))) {
                return true;
            }
            fullAt = Memory.getLongVolatile(record + FULL_AT);
        }
        remove(slot); // in case its reclaimer has been suspended
        return false;
    }

    private boolean makeRoom(long now) {
        sweep(room.get() > 0 ? SWEEP_RECORDS : SWEEP_RECORDS_WHEN_FULL, now);
        if (room.getAndDecrement() > 0) {
            return true;
        }
        room.incrementAndGet();
        return false;
    }

    private int insert(Account account, long now) {
        int slot = access.claim(key.address, KEY_WORDS);
        if (slot != NONE) {
            long record = table.record(slot);
            Memory.putLong(record + FULL_AT, Marker.after(now, SLACK_NANOS));
            Memory.fill(record + STATE, Marker.STATE_BYTES, 0);
            inherit(account, record + STATE);
            if (access.publish(slot, key.address, KEY_WORDS, IN_USE)) {
                return slot;
            }
            access.freeLater(slot, KEY_WORDS);
        }
        room.incrementAndGet();
        return NONE;
    }

    private void inherit(Account account, long state) {
        for (int i = 0; i < account.earlier.size(); i++) {
            Account.Terms terms = account.earlier.get(i);
            int slot = find(terms.id(), VISITED);
            if (slot != NONE) {
                account.marker.inherit(state, terms.marker(), table.record(slot) + STATE);
                break;
            }
        }
        Memory.putLong(key.address, account.id);
    }

    private void sweep(int records, long now) {
        int end = Math.min(table.slots, cursor + SWEEP_SLOTS);
        for (int seen = 0; seen < records && cursor < end; seen++) {
            int slot = table.nextLive(cursor, end);
            cursor = Math.min(slot + 1, end);
            if (slot < end && access.protectLive(slot, VISITED)) {
                long word = table.record(slot) + FULL_AT;
                long fullAt = Memory.getLongVolatile(word);
                if (fullAt <= now && Memory.casLong(word, fullAt, RECLAIMED)) {
                    remove(slot);
                }
            }
        }
        cursor = cursor == table.slots ? 0 : cursor;
    }

    private void remove(int slot) {
        if (table.retire(slot)) {
            access.freeLater(slot, KEY_WORDS);
            room.incrementAndGet();
        }
    }
}
