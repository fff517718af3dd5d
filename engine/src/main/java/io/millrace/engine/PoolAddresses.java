package io.millrace.engine;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The distinct addresses of some prefixes, in order. Each is made at its first use, so an idle pool is small. */
final class PoolAddresses {
    private static final Comparator<Prefix> WIDER_FIRST = Comparator.<Prefix>comparingLong(
                    prefix -> prefix.address().high())
            .thenComparingLong(prefix -> prefix.address().low())
            .thenComparingInt(Prefix::length);

    final int ipVersion;
    final int size;

    private final Prefix[] prefixes;
    /** Workers race to fill it. Addresses are immutable, so the loser has only wasted one. */
    private @Nullable Address @Nullable [] made;

    PoolAddresses(List<Prefix> listed) {
        if (listed.isEmpty()) {
            throw new IllegalArgumentException("a pool needs an address");
        }
        ipVersion = listed.get(0).address().version();
        if (listed.stream().anyMatch(prefix -> prefix.address().version() != ipVersion)) {
            throw new IllegalArgumentException("a pool is IPv4 or IPv6, not both; use a layer for each");
        }
        List<Prefix> distinct = new ArrayList<>();
        int total = 0;
        for (Prefix prefix : listed.stream().sorted(WIDER_FIRST).toList()) {
            if (distinct.isEmpty() || !distinct.get(distinct.size() - 1).contains(prefix.address())) {
                distinct.add(prefix);
                total += sizeOf(prefix);
            }
            if (total > NatPool.MAX_ADDRESSES) {
                throw new IllegalArgumentException(
                        "%s takes the pool past %d addresses".formatted(prefix, NatPool.MAX_ADDRESSES));
            }
        }
        prefixes = distinct.toArray(Prefix[]::new);
        size = total;
    }

    boolean contains(int version, long high, long low) {
        for (Prefix prefix : prefixes) {
            if (prefix.contains(version, high, low)) {
                return true;
            }
        }
        return false;
    }

    Address get(int index) {
        var known = made;
        if (known == null) {
            made = known = new Address[size];
        }
        Address address = known[index];
        if (address == null) {
            known[index] = address = make(index);
        }
        return address;
    }

    private Address make(int index) {
        int prefix = 0;
        int host = index;
        while (host >= sizeOf(prefixes[prefix])) {
            host -= sizeOf(prefixes[prefix++]);
        }
        Address base = prefixes[prefix].address();
        return Address.of(ipVersion, base.high(), base.low() + host);
    }

    /** Exact for any that a pool may hold. */
    private static int sizeOf(Prefix prefix) {
        return 1 << Math.min((prefix.address().version() == 4 ? 32 : 128) - prefix.length(), 30);
    }
}
