package io.millrace.engine.internal.nat;

import io.millrace.engine.Address;
import io.millrace.engine.internal.base.EndpointKey;
import io.millrace.hash.internal.Arena;
import io.millrace.parser.internal.Tuple;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The NAT state that workers share. It belongs to the engine and not to a layer, so that mappings outlive a change of
 * policy, and so that ports and layers that share an outside address never share a port of it.
 */
public final class NatTable {
    private static final int MAX_ADDRESSES = 1 << 15;
    private static final int REST_SECONDS = 120;

    /** Keys the choice of ports, which RFC 6056 wants hard to guess. */
    final long secret;
    /** The most mappings that any inside endpoint has had at once; see {@link Mappings}. */
    final AtomicInteger variants = new AtomicInteger(1);

    /** Each outside port that a host has used lately, with a hash of that host. */
    final RecentKeys rests;

    private final Tiers mappings;
    private final Supplier<Tiers> newTiers;
    private volatile @Nullable Tiers counts;
    private volatile @Nullable Tiers index;
    private final Map<Address, OutsideAddress> byAddress = new ConcurrentHashMap<>();
    private final Map<EndpointKey, OutsideAddress> byKey = new ConcurrentHashMap<>();
    private final AtomicReferenceArray<@Nullable OutsideAddress> byId = new AtomicReferenceArray<>(MAX_ADDRESSES);
    private final AtomicInteger nextId = new AtomicInteger();

    /** When a port last began to rest, to within a second. Until one has, nobody need look. */
    private volatile long lastRest = Long.MIN_VALUE;

    private volatile int connections;

    public NatTable(Arena arena, int connections, int workers, RandomGenerator random) {
        mappings = new Tiers(arena, connections, workers, random);
        this.connections = connections;
        rests = new RecentKeys(arena, connections);
        secret = random.nextLong() | 1;
        long seed = random.nextLong();
        newTiers = () -> new Tiers(arena, this.connections, workers, new SplittableRandom(seed));
    }

    /** One thread at a time. */
    public void grow(int connections) {
        mappings.grow(connections);
        this.connections = connections;
        List<Tiers> made;
        synchronized (this) {
            made = Stream.concat(Stream.ofNullable(counts), Stream.ofNullable(index))
                    .toList();
        }
        made.forEach(tiers -> tiers.grow(connections));
    }

    References mappings(int thread) {
        return new References(mappings, thread);
    }

    /** Most engines limit no source, so the table of counts is made at its first use. Each worker asks once. */
    synchronized References counts(int thread) {
        Tiers made = counts;
        if (made == null) {
            counts = made = newTiers.get();
        }
        return new References(made, thread);
    }

    /** Made at its first use, as the counts are. */
    synchronized References index(int thread) {
        Tiers made = index;
        if (made == null) {
            index = made = newTiers.get();
        }
        return new References(made, thread);
    }

    boolean hasIndex() {
        return index != null;
    }

    /** Frees the addresses that are unused, and has the others go with their last port. One that is still in a pool comes back. */
    public void retireAddresses() {
        for (OutsideAddress outside : byAddress.values()) {
            outside.retired = true;
            forgetIfUnused(outside);
        }
    }

    /** Takes a port, and allocates at an address's first use. Null if another worker got in the way, or every id is in use. */
    @Nullable
    OutsideAddress take(Address address, int proto, int port) {
        OutsideAddress outside = enter(address);
        if (outside != null && !outside.take(proto, port)) {
            leave(outside);
            return null;
        }
        return outside;
    }

    /** As {@link #take}, for a block. Its ports are still taken one by one. */
    @Nullable
    OutsideAddress takeBlock(Address address, int first, int last) {
        OutsideAddress outside = enter(address);
        if (outside != null && !outside.requireBlocks().take(first, last)) {
            leave(outside);
            return null;
        }
        return outside;
    }

    void freeBlock(OutsideAddress outside, int first, int last) {
        outside.requireBlocks().free(first, last);
        leave(outside);
    }

    private @Nullable OutsideAddress enter(Address address) {
        OutsideAddress outside = byAddress.get(address);
        outside = outside != null ? outside : add(address);
        if (outside == null) {
            return null;
        }
        if (!outside.enter()) {
            forgetIfUnused(outside); // for the thread that began to, which may be paused
            return null;
        }
        return outside;
    }

    void free(OutsideAddress outside, int proto, int port) {
        outside.free(proto, port);
        leave(outside);
    }

    void rest(long port, long host, long now) {
        rests.add(port, host, now);
        if (now >> 30 != lastRest >> 30) {
            lastRest = now;
        }
    }

    boolean mayBeResting(long now) {
        return (now >> 30) - (lastRest >> 30) < 2 * REST_SECONDS;
    }

    /** Whether a packet is for an address that some NAT uses. {@code scratch} is overwritten. */
    public boolean isForOutsideAddress(Tuple packet, EndpointKey scratch) {
        return byKey.containsKey(scratch.set(packet.ipVersion, packet.dstHigh, packet.dstLow, 0, 0));
    }

    /** Which ports of an address are taken, without making it known. */
    OutsideAddress peek(Address address) {
        return byAddress.getOrDefault(address, OutsideAddress.UNUSED);
    }

    /** The id of a mapping that has just ended may name another address, or none. */
    OutsideAddress outside(int id) {
        return Objects.requireNonNullElse(byId.get(id), OutsideAddress.UNUSED);
    }

    /** The records of every kind. */
    public int size() {
        return Stream.of(mappings, counts, index)
                .mapToInt(tiers -> tiers == null ? 0 : tiers.entries.used())
                .sum();
    }

    /** Ids go round. Once they have, an unused address gives up its own, though it may be in a pool. */
    private @Nullable OutsideAddress add(Address address) {
        for (int tries = 0; tries < MAX_ADDRESSES; tries++) {
            int id = nextId.getAndIncrement() & MAX_ADDRESSES - 1;
            OutsideAddress holder = byId.get(id);
            if (holder != null && !forgetIfUnused(holder)) {
                continue;
            }
            OutsideAddress fresh = new OutsideAddress(id, address);
            if (byId.compareAndSet(id, null, fresh)) {
                OutsideAddress rival = byAddress.putIfAbsent(address, fresh);
                if (rival != null) {
                    forgetIfUnused(fresh);
                } else {
                    byKey.put(new EndpointKey().set(address, 0, 0), fresh);
                }
                return rival != null ? rival : fresh;
            }
        }
        return null;
    }

    private void leave(OutsideAddress outside) {
        if (outside.leave() && outside.retired) {
            forgetIfUnused(outside);
        }
    }

    private boolean forgetIfUnused(OutsideAddress outside) {
        boolean unused = outside.tryKill();
        if (unused) {
            byKey.remove(new EndpointKey().set(outside.address, 0, 0), outside);
            byAddress.remove(outside.address, outside);
            byId.compareAndSet(outside.id, outside, null);
        }
        return unused;
    }
}
