package io.millrace.engine.internal.nat;

import io.millrace.engine.Address;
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

    /** Keys the choice of ports, which RFC 6056 wants hard to guess. */
    final long secret;
    /** The most mappings that any inside endpoint has had at once; see {@link Mappings}. */
    final AtomicInteger variants = new AtomicInteger(1);

    private final Tiers mappings;
    private final Supplier<Tiers> newCounts;
    private volatile @Nullable Tiers counts;
    private final Map<Address, OutsideAddress> byAddress = new ConcurrentHashMap<>();
    private final AtomicReferenceArray<@Nullable OutsideAddress> byId = new AtomicReferenceArray<>(MAX_ADDRESSES);
    private final AtomicInteger nextId = new AtomicInteger();

    public NatTable(Arena arena, int connections, int workers, RandomGenerator random) {
        mappings = new Tiers(arena, connections, workers, random);
        secret = random.nextLong() | 1;
        long seed = random.nextLong();
        newCounts = () -> new Tiers(arena, mappings.newest.connections, workers, new SplittableRandom(seed));
    }

    /** One thread at a time. */
    public void grow(int connections) {
        mappings.grow(connections);
        Tiers made;
        synchronized (this) {
            made = counts;
        }
        if (made != null) {
            made.grow(connections);
        }
    }

    References mappings(int thread) {
        return new References(mappings, thread);
    }

    /** Most engines limit no source, so the table of counts is made at its first use. Each worker asks once. */
    synchronized References counts(int thread) {
        Tiers made = counts;
        if (made == null) {
            counts = made = newCounts.get();
        }
        return new References(made, thread);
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

    /** Which ports of an address are taken, without making it known. */
    OutsideAddress peek(Address address) {
        return byAddress.getOrDefault(address, OutsideAddress.UNUSED);
    }

    OutsideAddress outside(int id) {
        return Objects.requireNonNull(byId.get(id));
    }

    /** Mappings, and counts per source. */
    public int size() {
        Tiers made = counts;
        return mappings.entries.used() + (made == null ? 0 : made.entries.used());
    }
}
