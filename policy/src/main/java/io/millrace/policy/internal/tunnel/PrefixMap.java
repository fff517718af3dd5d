package io.millrace.policy.internal.tunnel;

import io.millrace.policy.internal.Hashes;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Prefixes and their values, changed one at a time. One thread writes at a time, and any may read without a lock.
 *
 * <p>It is one chained hash table, asked once for each length that is in use, longest first. Tables of hosts and subnets
 * have two or three. An entry is 40 bytes, and a change takes the same time however many there are, but for a doubling.
 */
final class PrefixMap<V> {
    static final class Entry<V> {
        final long high;
        final long low;

        /** See {@link #rank}. */
        final int rank;

        volatile V value;
        private volatile @Nullable Entry<V> next;

        private Entry(long high, long low, int rank, V value, @Nullable Entry<V> next) {
            this.high = high;
            this.low = low;
            this.rank = rank;
            this.value = value;
            this.next = next;
        }
    }

    private static final int IPV6 = 129;

    /** Tenants choose their addresses, and must not be able to make them collide. */
    private final long seed = ThreadLocalRandom.current().nextLong();

    private final int[] entriesByRank = new int[2 * IPV6];
    private volatile int[] ranksOfIpv4 = {};
    private volatile int[] ranksOfIpv6 = {};
    private volatile AtomicReferenceArray<@Nullable Entry<V>> chains = new AtomicReferenceArray<>(4);
    private volatile int size;

    /** A family and a number of host bits, as one number. Within a family, the longer prefix has the lower rank. */
    static int rank(int version, int hostBits) {
        return version == 4 ? hostBits : IPV6 + hostBits;
    }

    int size() {
        return size;
    }

    /** The longest prefix that holds an address, among those of some rank or more. */
    @Nullable
    Entry<V> longest(int version, long high, long low, int leastRank) {
        for (int rank : version == 4 ? ranksOfIpv4 : ranksOfIpv6) {
            int hostBits = rank % IPV6;
            Entry<V> entry =
                    rank < leastRank ? null : get(cleared(high, hostBits - Long.SIZE), cleared(low, hostBits), rank);
            if (entry != null) {
                return entry;
            }
        }
        return null;
    }

    @Nullable
    Entry<V> get(long high, long low, int rank) {
        AtomicReferenceArray<@Nullable Entry<V>> table = chains;
        Entry<V> entry = table.get(chainOf(table, high, low, rank));
        while (entry != null && (entry.low != low || entry.high != high || entry.rank != rank)) {
            entry = entry.next;
        }
        return entry;
    }

    /** Only for a prefix that it lacks. */
    void add(long high, long low, int rank, V value) {
        if (size == chains.length()) {
            grow();
        }
        link(chains, high, low, rank, value);
        count(rank, 1);
    }

    /** The entry keeps its own link, for a reader that is standing on it. */
    void remove(Entry<V> entry) {
        int chain = chainOf(chains, entry.high, entry.low, entry.rank);
        if (chains.get(chain) == entry) {
            chains.set(chain, entry.next);
        }
        for (Entry<V> before = chains.get(chain); before != null; before = before.next) {
            if (before.next == entry) {
                before.next = entry.next;
            }
        }
        count(entry.rank, -1);
    }

    /** Copies the entries, so that a reader in the old table still finds every one. */
    private void grow() {
        AtomicReferenceArray<@Nullable Entry<V>> larger = new AtomicReferenceArray<>(2 * chains.length());
        for (int chain = 0; chain < chains.length(); chain++) {
            for (Entry<V> entry = chains.get(chain); entry != null; entry = entry.next) {
                link(larger, entry.high, entry.low, entry.rank, entry.value);
            }
        }
        chains = larger;
    }

    private void link(AtomicReferenceArray<@Nullable Entry<V>> table, long high, long low, int rank, V value) {
        int chain = chainOf(table, high, low, rank);
        table.set(chain, new Entry<>(high, low, rank, value, table.get(chain)));
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // there is one writer at a time
    private void count(int rank, int change) {
        size += change;
        entriesByRank[rank] += change;
        if (entriesByRank[rank] == Math.max(change, 0)) {
            ranksOfIpv4 = ranksInUse(0);
            ranksOfIpv6 = ranksInUse(IPV6);
        }
    }

    private int[] ranksInUse(int first) {
        return IntStream.range(first, first + IPV6)
                .filter(rank -> entriesByRank[rank] > 0)
                .toArray();
    }

    private int chainOf(AtomicReferenceArray<?> table, long high, long low, int rank) {
        return (int) Hashes.of(high + seed, low, rank) & table.length() - 1;
    }

    private static long cleared(long bits, int lowest) {
        return lowest >= Long.SIZE ? 0 : bits & -1L << Math.max(0, lowest);
    }
}
