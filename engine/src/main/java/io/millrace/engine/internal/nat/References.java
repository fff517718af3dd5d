package io.millrace.engine.internal.nat;

import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.flowtable.internal.Access;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;

/** One worker's access to {@link MappingRecord}s, by id. Each lasts while something refers to it. */
final class References {
    /** Another worker got in the way: search again. */
    static final int AGAIN = -3;

    private static final int HELD = Access.FIRST_HAZARD;

    private final Tiers tiers;
    private final int thread;
    private boolean holding;

    References(Tiers tiers, int thread) {
        this.tiers = tiers;
        this.thread = thread;
    }

    /** Where new records go. */
    Table table() {
        return tiers.newest().table;
    }

    long record(int id) {
        Tier tier = tiers.newest().of(id);
        return tier.table.record(id - tier.firstId);
    }

    /** Whether a number is the id of some record, in use or not. */
    boolean isId(int id) {
        Tier tier = tiers.newest();
        return id < tier.firstId + tier.table.slots;
    }

    void copyKey(int id, long to) {
        Tier tier = tiers.newest().of(id);
        int words = MappingRecord.keyWords(record(id));
        for (int word = 0; word < words; word++) {
            Memory.putLong(to + 8L * word, Memory.getLong(tier.table.keyWord(id - tier.firstId, word)));
        }
    }

    int listLines(int id, long[] lines, int size) {
        Tier tier = tiers.newest().of(id);
        return tier.table.listLines(id - tier.firstId, lines, size);
    }

    int source(int id) {
        Tier tier = tiers.newest().of(id);
        return MappingRecord.source(tier.table, id - tier.firstId);
    }

    boolean addSource(int id, int source) {
        Tier tier = tiers.newest().of(id);
        return MappingRecord.addSource(tier.table, id - tier.firstId, source);
    }

    int find(long key) {
        for (Tier tier = tiers.newest(); tier != null; tier = tier.older) {
            int slot = hold(tier).find(key, MappingRecord.keyWords(key), HELD);
            if (slot != NONE) {
                return tier.firstId + slot;
            }
        }
        return NONE;
    }

    /** Keeps a record from reuse, if something still refers to it when the caller next checks. */
    void protect(int id) {
        Tier tier = tiers.newest().of(id);
        hold(tier).protect(id - tier.firstId, HELD);
    }

    /** Adds a reference to the record just found or protected. Returns its id, or a negative code. */
    int share(int id, int limit) {
        int references = MappingRecord.addReference(record(id), limit);
        if (references == 0) {
            retire(id); // for its last holder, who may be paused
            return AGAIN;
        }
        return references >= limit ? Mappings.OVER_SOURCE_LIMIT : id;
    }

    /** Makes a record with one reference. Returns its id, or a negative code. */
    int insert(long key, int outside, int source) {
        Tier tier = tiers.newest();
        if (!tiers.entries.take(tier.maxEntries)) {
            return tiers.overflow(tier) ? AGAIN : Mappings.EXHAUSTED;
        }
        int words = MappingRecord.keyWords(key);
        int slot = hold(tier).claim(key, words);
        if (slot == NONE) {
            tiers.entries.giveBack();
            return Mappings.EXHAUSTED;
        }
        MappingRecord.init(tier.table, slot, outside, source);
        if (hold(tier).publish(slot, key, words, HELD)) {
            return tier.firstId + slot;
        }
        free(tier.firstId + slot);
        return AGAIN;
    }

    /** True for the last reference. The record can then be read until the caller calls {@link #free}. */
    boolean drop(int id) {
        boolean last = MappingRecord.dropReference(record(id));
        if (last) {
            retire(id);
        }
        return last;
    }

    void free(int id) {
        Tier tier = tiers.newest().of(id);
        tiers.entries.giveBack();
        tier.access(thread).freeLater(id - tier.firstId, MappingRecord.keyWords(record(id)));
    }

    void releaseHazards() {
        if (holding) {
            holding = false;
            for (Tier tier = tiers.newest(); tier != null; tier = tier.older) {
                tier.access(thread).release();
            }
        }
    }

    private Access hold(Tier tier) {
        holding = true;
        return tier.access(thread);
    }

    private void retire(int id) {
        Tier tier = tiers.newest().of(id);
        tier.table.retire(id - tier.firstId);
    }
}
