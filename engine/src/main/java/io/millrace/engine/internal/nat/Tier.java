package io.millrace.engine.internal.nat;

import io.millrace.flowtable.internal.Access;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Arena;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * A table of {@link MappingRecord}s, and the smaller ones before it. Leases name their records, which therefore cannot
 * move when the engine grows: new ones go to the newest tier, and the older tiers drain. Each is at least twice the last.
 */
final class Tier {
    /** With the tiers before it, so many still have ids that fit an int. */
    static final int MAX_RECORDS = 1 << 29;

    final Table table;
    final @Nullable Tier older;
    /** A record's id is this plus its slot. */
    final int firstId;

    final int connections;
    final int maxEntries;

    /** By worker; each touches only its own. */
    private final @Nullable Access[] accesses;

    Tier(Arena arena, int connections, int workers, RandomGenerator random, @Nullable Tier older) {
        this.connections = connections;
        this.older = older;
        table = new Table(arena, MappingRecord.LAYOUT, connections, workers, random);
        firstId = older == null ? 0 : older.firstId + older.table.slots;
        // Second mappings use the table's slack.
        maxEntries = Math.max(connections, table.slots / 8 * 7 - workers * 64);
        accesses = new Access[workers];
    }

    /** The tier, this or an older one, that holds a record. */
    Tier of(int id) {
        return id >= firstId || older == null ? this : older.of(id);
    }

    Access access(int worker) {
        Access access = accesses[worker];
        if (access == null) {
            accesses[worker] = access = new Access(table, worker);
        }
        return access;
    }
}
