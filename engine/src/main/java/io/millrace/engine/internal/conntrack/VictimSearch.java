package io.millrace.engine.internal.conntrack;

import static io.millrace.engine.internal.conntrack.Connections.NONE;

import io.millrace.engine.internal.nat.Mappings;
import io.millrace.hash.internal.Memory;
import java.util.function.LongPredicate;

/**
 * Finds a closed or unconfirmed connection that has been idle for long.
 *
 * <p>No list is kept in order of age, since every worker would have to write to it. A search goes round the table, looks at a few
 * candidates, and takes the one that has been idle longest. A new connection mostly gets the record of the last victim, which the
 * search has just passed.
 */
final class VictimSearch {
    /** The most candidates looked at to find one that will do. */
    static final int BUDGET = 4096;

    /** Candidates of which the oldest is taken. */
    private static final int SAMPLE = 16;

    /** With no more connections than this, all are looked at, so the choice does not depend on where their records lie. */
    private static final int SMALL_TABLE = 256;

    /** Where the next search begins. */
    int position;

    private final Sweeper sweeper;
    private final Mappings mappings;
    private final int[] ahead = new int[SAMPLE];
    private final long[] lines = new long[SAMPLE * Sweeper.LINES];
    private int closedPosition;
    private int fetchedAhead;

    @SuppressWarnings("UnusedVariable") // stored so that the loads that warm the cache are not optimised away
    private long touched;

    VictimSearch(Sweeper sweeper, Mappings mappings) {
        this.sweeper = sweeper;
        this.mappings = mappings;
    }

    /**
     * The index, protected, of a wanted connection whose rank is at most this; or {@code NONE}. The fast path does not keep the
     * ranks up to date, so the best of a sample may turn out to be busy. Then it looks again.
     */
    int find(Connections table, LongPredicate wanted, long maxRank) {
        int start = position;
        for (int attempt = 0; attempt <= SAMPLE; attempt++) {
            int index = sample(table, start, wanted, maxRank);
            if (index == NONE) {
                break;
            }
            sweeper.touch(table, index);
            if (table.visit(index)
                    && wanted.test(table.record(index))
                    && (!table.evictable.noteSeen(index, table.lastSeen(table.record(index))) || attempt == SAMPLE)) {
                return index;
            }
        }
        return NONE;
    }

    /** Any connection that closed a while ago. A large table takes no sample, since this is the usual way to make room. */
    int findClosed(Connections table) {
        if (isSmall(table)) {
            return find(table, connection -> true, Evictable.CLOSED);
        }
        for (int seen = 0, rounds = 0; seen < BUDGET && rounds < 4 && table.evictable.mayHaveClosed(); seen++) {
            int index = rounds < 2
                    ? table.evictable.nextLongClosed(closedPosition, table.clock.now)
                    : table.evictable.next(closedPosition, Evictable.CLOSED);
            closedPosition = index + 1;
            if (index == NONE) {
                rounds++;
                continue;
            }
            if (--fetchedAhead <= 0) {
                fetchAhead(table, index);
            }
            if (table.visit(index) && table.isClosed(table.record(index))) {
                return index;
            }
        }
        return NONE;
    }

    /** Whether the next {@link #findClosed} is likely to give a connection that is in the cache. */
    boolean hasFetchedMore(Connections table) {
        return fetchedAhead > 1 && !isSmall(table);
    }

    /** Reads the next few closed connections together, so that their cache misses overlap in the {@code connections} race. */
    private void fetchAhead(Connections table, int first) {
        int count = 0;
        for (int index = first;
                index != NONE && count < ahead.length;
                index = table.evictable.nextLongClosed(index + 1, table.clock.now)) {
            ahead[count++] = index;
        }
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += ConnectionRecord.touch(table.record(ahead[i]));
        }
        int listed = 0;
        for (int i = 0; i < count; i++) {
            listed = sweeper.listLines(table, ahead[i], lines, listed);
        }
        sum += Memory.touch(lines, listed);
        for (int i = 0; i < count; i++) {
            sum += mappings.touchPort(ConnectionRecord.lease(table.record(ahead[i]), 0));
        }
        touched = sum;
        fetchedAhead = count;
    }

    /** The predicate reads a record that nothing protects, so the caller asks it again. */
    private int sample(Connections table, int start, LongPredicate wanted, long maxRank) {
        boolean small = isSmall(table);
        int best = NONE;
        long bestRank = Long.MAX_VALUE;
        boolean wrapped = false;
        position = start;
        for (int left = BUDGET; left > 0; ) {
            int index = table.evictable.next(position, maxRank);
            if (wrapped && (index == NONE || index >= start)) {
                break;
            }
            position = index + 1;
            wrapped |= index == NONE;
            if (index != NONE) {
                long rank = table.evictable.rank(index);
                // The connections of one burst have one time, and their identities order them.
                boolean older = rank < bestRank
                        || (rank == bestRank && best != NONE && small && table.identity(index) < table.identity(best));
                if (older && wanted.test(table.record(index))) {
                    left = best == NONE && !small ? SAMPLE : left;
                    best = index;
                    bestRank = rank;
                }
                left--;
            }
        }
        return best;
    }

    private static boolean isSmall(Connections table) {
        return table.tables.open.used() <= SMALL_TABLE;
    }
}
