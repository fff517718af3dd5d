package io.millrace.engine.internal.nat;

import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.internal.state.Quota;
import io.millrace.flowtable.internal.Access;
import io.millrace.flowtable.internal.Table;

/** One worker's access to a table of {@link MappingRecord}s, each of which lasts while something refers to it. */
final class References {
    /** Another worker got in the way: search again. */
    static final int AGAIN = -3;

    private static final int HELD = Access.FIRST_HAZARD;

    private final Table table;
    private final Quota entries;
    private final int maxEntries;
    private final Access access;

    References(Table table, Quota entries, int maxEntries, int thread) {
        this.table = table;
        this.entries = entries;
        this.maxEntries = maxEntries;
        access = new Access(table, thread);
    }

    int find(long key) {
        return access.find(key, MappingRecord.keyWords(key), HELD);
    }

    /** Adds a reference to the record just found. Returns its slot, or a negative code. */
    int share(int slot, int limit) {
        int references = MappingRecord.addReference(table.record(slot), limit);
        if (references == 0) {
            table.retire(slot); // for its last holder, who may be paused
            return AGAIN;
        }
        return references >= limit ? Mappings.OVER_SOURCE_LIMIT : slot;
    }

    /** Makes a record with one reference. Returns its slot, or a negative code. */
    int insert(long key, int outside, int source) {
        if (!entries.take(maxEntries)) {
            return Mappings.EXHAUSTED;
        }
        int words = MappingRecord.keyWords(key);
        int slot = access.claim(key, words);
        if (slot == NONE) {
            entries.giveBack();
            return Mappings.EXHAUSTED;
        }
        MappingRecord.init(table, slot, outside, source);
        if (access.publish(slot, key, words, HELD)) {
            return slot;
        }
        free(slot);
        return AGAIN;
    }

    /** True for the last reference. The record can then be read until the caller calls {@link #free}. */
    boolean drop(int slot) {
        boolean last = MappingRecord.dropReference(table.record(slot));
        if (last) {
            table.retire(slot);
        }
        return last;
    }

    void free(int slot) {
        entries.giveBack();
        access.freeLater(slot, MappingRecord.keyWords(table.record(slot)));
    }

    void releaseHazards() {
        access.release();
    }
}
