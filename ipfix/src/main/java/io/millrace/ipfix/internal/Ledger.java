package io.millrace.ipfix.internal;

import java.util.ArrayList;
import java.util.List;
import org.agrona.collections.IntArrayList;
import org.agrona.collections.Long2LongHashMap;

/**
 * What has been reported of each connection that goes on, by its id. A connection has an entry only from its first
 * periodic record, so short ones never need any. Entries are words in large arrays: a million objects would lengthen
 * every garbage collection, and those pause the workers.
 *
 * <pre>
 *  0                1               2                3               4           5       6
 *  | client packets | client octets | server packets | server octets | last seen | round | times restored |
 * </pre>
 */
final class Ledger {
    static final int NONE = -1;

    private static final int PACKETS = 0;
    private static final int OCTETS = PACKETS + 1;
    private static final int SIDE_WORDS = OCTETS + 1;
    private static final int LAST_SEEN = 2 * SIDE_WORDS;
    private static final int ROUND = LAST_SEEN + 1;
    private static final int TIMES_RESTORED = ROUND + 1;
    private static final int WORDS = TIMES_RESTORED + 1;
    private static final int ENTRIES_PER_PAGE = 1 << 12;

    private final Long2LongHashMap entries = new Long2LongHashMap(NONE);
    private final List<long[]> pages = new ArrayList<>();
    private final IntArrayList free = new IntArrayList();
    private long round;

    int size() {
        return entries.size();
    }

    /**
     * A connection's entry, or {@link #NONE}. Finding an entry keeps it from being {@linkplain #endRound dropped}. One
     * from before the connection was last restored is void, since the counts that it was about have been replaced.
     */
    int find(long id, long timesRestored) {
        int entry = (int) entries.get(id);
        if (entry != NONE && get(entry, TIMES_RESTORED) != timesRestored) {
            remove(id);
            return NONE;
        }
        if (entry != NONE) {
            set(entry, ROUND, round);
        }
        return entry;
    }

    /** The caller sets the new entry's values. */
    int add(long id, long timesRestored) {
        int entry = free.isEmpty() ? entries.size() : free.popInt();
        if (entry == pages.size() * ENTRIES_PER_PAGE) {
            pages.add(new long[ENTRIES_PER_PAGE * WORDS]);
        }
        entries.put(id, entry);
        set(entry, TIMES_RESTORED, timesRestored);
        set(entry, ROUND, round);
        return entry;
    }

    void remove(long id) {
        int entry = (int) entries.remove(id);
        if (entry != NONE) {
            free.pushInt(entry);
        }
    }

    /**
     * After a walk over all connections, drops the entries of those that ended unheard: the queue was full, or the
     * export was paused. An entry must have been missed twice, since the end of one that was missed once may still be
     * in the queue.
     */
    void endRound() {
        var iterator = entries.entrySet().iterator();
        while (iterator.hasNext()) {
            iterator.next();
            int entry = (int) iterator.getLongValue();
            if (get(entry, ROUND) < round - 1) {
                iterator.remove();
                free.pushInt(entry);
            }
        }
        round++;
    }

    long packets(int entry, boolean client) {
        return get(entry, side(client) + PACKETS);
    }

    long octets(int entry, boolean client) {
        return get(entry, side(client) + OCTETS);
    }

    void setCounts(int entry, boolean client, long packets, long octets) {
        set(entry, side(client) + PACKETS, packets);
        set(entry, side(client) + OCTETS, octets);
    }

    long lastSeenNanos(int entry) {
        return get(entry, LAST_SEEN);
    }

    void setLastSeenNanos(int entry, long nanos) {
        set(entry, LAST_SEEN, nanos);
    }

    private long get(int entry, int field) {
        return pages.get(entry / ENTRIES_PER_PAGE)[entry % ENTRIES_PER_PAGE * WORDS + field];
    }

    private void set(int entry, int field, long value) {
        pages.get(entry / ENTRIES_PER_PAGE)[entry % ENTRIES_PER_PAGE * WORDS + field] = value;
    }

    private static int side(boolean client) {
        return client ? 0 : SIDE_WORDS;
    }
}
