package io.millrace.engine.internal.conntrack;

import java.util.concurrent.atomic.AtomicLongArray;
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
    private volatile @Nullable AtomicLongArray changedAt;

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
        AtomicLongArray times = changedAt;
        if (times == null) {
            changedAt = times = new AtomicLongArray(PLACE + 1);
        }
        long next = changes + 1;
        times.set(placeOf(key), next);
        changes = next;
    }

    boolean areUnchanged(long set, long since) {
        AtomicLongArray times = changedAt;
        for (long rest = set; times != null && rest != 0; rest >>>= PLACE_BITS) {
            if (times.get((int) rest & PLACE) > since) {
                return false;
            }
        }
        return true;
    }

    /** Never 0. Consecutive keys, as session numbers are, get places far apart and do not collide. */
    private static int placeOf(long key) {
        return Math.max(1, (int) ((key ^ key >>> 32) * 0x9e3779b97f4a7c15L >>> Long.SIZE - PLACE_BITS));
    }
}
