package io.millrace.engine.internal.nat;

import io.millrace.engine.Address;
import io.millrace.engine.internal.state.Quota;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Arena;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * The NAT state that workers share. It belongs to the engine and not to a layer, so that mappings outlive a change of
 * policy, and so that ports and layers that share an outside address never share a port of it.
 */
public final class NatTable {
    private static final int MAX_ADDRESSES = 1 << 15;

    final Table table;
    /** Keys the choice of ports, which RFC 6056 wants hard to guess. */
    final long secret;
    /** The most mappings that any inside endpoint has had at once; see {@link Mappings}. */
    final AtomicInteger variants = new AtomicInteger(1);

    private final Quota mappings = new Quota();
    private final Quota counts = new Quota();
    private final int maxEntries;
    private final Supplier<Table> newCountTable;
    private @Nullable Table countTable;
    private final Map<Address, OutsideAddress> byAddress = new ConcurrentHashMap<>();
    private final AtomicReferenceArray<@Nullable OutsideAddress> byId = new AtomicReferenceArray<>(MAX_ADDRESSES);
    private final AtomicInteger nextId = new AtomicInteger();

    public NatTable(Arena arena, int connections, int workers, RandomGenerator random) {
        table = new Table(arena, MappingRecord.LAYOUT, connections, workers, random);
        // Second mappings use the table's slack.
        maxEntries = Math.max(connections, table.slots / 8 * 7 - workers * 64);
        secret = random.nextLong() | 1;
        long seed = random.nextLong();
        newCountTable = () -> new Table(arena, MappingRecord.LAYOUT, connections, workers, new SplittableRandom(seed));
    }

    References mappings(int thread) {
        return new References(table, mappings, maxEntries, thread);
    }

    /** Most engines limit no source, so the table of counts is made at its first use. Each worker asks once. */
    synchronized References counts(int thread) {
        if (countTable == null) {
            countTable = newCountTable.get();
        }
        return new References(countTable, counts, maxEntries, thread);
    }

    /** Allocates at an address's first use. Null if the engine has seen too many. */
    @Nullable
    OutsideAddress outside(Address address) {
        OutsideAddress known = byAddress.get(address);
        if (known != null || nextId.get() >= MAX_ADDRESSES - 128) {
            return known;
        }
        OutsideAddress fresh = new OutsideAddress(nextId.getAndIncrement(), address);
        byId.set(fresh.id, fresh);
        return Objects.requireNonNullElse(byAddress.putIfAbsent(address, fresh), fresh);
    }

    OutsideAddress outside(int id) {
        return Objects.requireNonNull(byId.get(id));
    }

    /** Mappings, and counts per source. */
    public int size() {
        return mappings.used() + counts.used();
    }
}
