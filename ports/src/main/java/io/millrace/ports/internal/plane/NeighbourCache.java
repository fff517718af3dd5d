package io.millrace.ports.internal.plane;

import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The neighbour cache. All workers share it, because a reply may arrive on a different worker from the one that sent
 * the request.
 *
 * <p>It is set-associative and lock-free. A new entry evicts an unresolved entry in preference to a resolved one, so a
 * scan of a subnet evicts at most one known host from each set, and never a next hop. Inserting allocates, so callers
 * limit its rate.
 */
final class NeighbourCache {
    private static final int SET_BITS = 13;
    private static final int WAYS = 8;

    private final AtomicReferenceArray<@Nullable Neighbour> entries = new AtomicReferenceArray<>(WAYS << SET_BITS);
    private final AtomicInteger resolutions = new AtomicInteger();
    private final long multiplier = ThreadLocalRandom.current().nextLong() | 1;

    @Nullable
    Neighbour find(int link, long tags, int ipVersion, long high, long low) {
        int set = setOf(link, tags, high, low);
        for (int way = set; way < set + WAYS; way++) {
            Neighbour entry = entries.getAcquire(way);
            if (entry == null) {
                return null;
            }
            if (entry.low == low
                    && entry.high == high
                    && entry.link == link
                    && entry.tags == tags
                    && entry.ipVersion == ipVersion) {
                return entry;
            }
        }
        return null;
    }

    /** Inserts a host that {@link #find} missed. If two threads race, both return the entry that later lookups find. */
    Neighbour insert(int link, long tags, int ipVersion, long high, long low) {
        Neighbour entry = new Neighbour(link, tags, ipVersion, high, low);
        entries.set(victim(setOf(link, tags, high, low)), entry);
        Neighbour first = find(link, tags, ipVersion, high, low);
        return first != null ? first : entry;
    }

    void confirm(Neighbour neighbour, long mac, long now) {
        boolean awaited = neighbour.mac() == Macs.NONE;
        neighbour.confirm(mac, now);
        if (awaited) {
            resolutions.incrementAndGet();
        }
    }

    /** Counts the hosts that have been resolved. A change tells workers to retry their waiting packets. */
    int resolutions() {
        return resolutions.get();
    }

    private int victim(int set) {
        int victim = set;
        Neighbour worst = null;
        for (int way = set; way < set + WAYS; way++) {
            Neighbour entry = entries.getAcquire(way);
            if (entry == null) {
                return way;
            }
            if (worst == null || isWorse(entry, worst)) {
                worst = entry;
                victim = way;
            }
        }
        return victim;
    }

    private static boolean isWorse(Neighbour one, Neighbour other) {
        if (one.isRouter != other.isRouter) {
            return other.isRouter;
        }
        boolean silent = one.mac() == Macs.NONE;
        return silent != (other.mac() == Macs.NONE) ? silent : one.nextRequestNanos() < other.nextRequestNanos();
    }

    private int setOf(int link, long tags, long high, long low) {
        long hash = ((high + link) * multiplier + tags) * multiplier + low;
        hash = (hash ^ hash >>> 32) * multiplier;
        return (int) (hash >>> (Long.SIZE - SET_BITS)) * WAYS;
    }
}
