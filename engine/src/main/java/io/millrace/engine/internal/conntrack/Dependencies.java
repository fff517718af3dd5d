package io.millrace.engine.internal.conntrack;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import org.jspecify.annotations.Nullable;

/**
 * When each of the keys that connections depend on last changed. Time here is a count of all changes. An evaluation reads it
 * before it asks the layers, so a change that the layers may have missed is always later.
 *
 * <p>Keys share 2^20 places by their hash, and a connection names up to three in one word. A change therefore costs the same
 * however many connections there are, and now and then revalidates one that it did not concern.
 */
public final class Dependencies {
    private static final int PLACE_BITS = 20;
    private static final int PLACE = (1 << PLACE_BITS) - 1;
    private static final int MAX_KEYS = Long.SIZE / PLACE_BITS;

    private volatile long changes;

    /** Off the heap, where it can have huge pages: on small ones, each packet's read missed the TLB ({@code peer-changes}). */
    private volatile @Nullable Scratch changedAt;

    /** Adds a key to a connection's set, which is at first 0. Returns 0 if the set is full. */
    public static long add(long set, long key) {
        for (long rest = set; rest != 0; rest >>>= PLACE_BITS) {
            if ((rest & PLACE) == placeOf(key)) {
                return set;
            }
        }
        return set >>> (MAX_KEYS - 1) * PLACE_BITS != 0 ? 0 : set << PLACE_BITS | placeOf(key);
    }

    public long now() {
        return changes;
    }

    /** The count rises last, so whoever reads the new count also sees that the key has changed. */
    public synchronized void change(long key) {
        Scratch times = changedAt;
        if (times == null) {
            changedAt = times = new Scratch((PLACE + 1) * Long.BYTES);
        }
        long next = changes + 1;
        Memory.putLongRelease(timeOf(times, placeOf(key)), next);
        changes = next;
    }

    boolean areUnchanged(long set, long since) {
        Scratch times = changedAt;
        for (long rest = set; times != null && rest != 0; rest >>>= PLACE_BITS) {
            if (Memory.getLongVolatile(timeOf(times, rest)) > since) {
                return false;
            }
        }
        return true;
    }

    /** Reads the times of several sets' keys, so that the cache misses overlap. Returns a sum for the caller to store. */
    long touch(long[] sets, int count) {
        Scratch times = changedAt;
        long sum = 0;
        for (int i = 0; times != null && i < count; i++) {
            long set = sets[i]; // an unused place is 0, which stays in the cache
            sum += Memory.getLong(timeOf(times, set))
                    + Memory.getLong(timeOf(times, set >>> PLACE_BITS))
                    + Memory.getLong(timeOf(times, set >>> 2 * PLACE_BITS));
        }
        return sum;
    }

    /** The address for the place in a set's lowest bits. */
    private static long timeOf(Scratch times, long set) {
        return times.address + (set & PLACE) * Long.BYTES;
    }

    /** Never 0. Consecutive keys, as session numbers are, get places far apart and do not collide. */
    private static int placeOf(long key) {
        return Math.max(1, (int) ((key ^ key >>> 32) * 0x9e3779b97f4a7c15L >>> Long.SIZE - PLACE_BITS));
    }
}
