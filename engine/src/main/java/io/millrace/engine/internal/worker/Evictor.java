package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.state.Expendables.ANY;
import static io.millrace.engine.internal.state.Expendables.CLOSED;
import static io.millrace.engine.internal.state.Expendables.NONE;

import io.millrace.engine.EndReason;
import io.millrace.engine.internal.judge.Leases;
import io.millrace.engine.internal.nat.Shortage;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Expendables;
import java.util.function.LongPredicate;

/**
 * Makes room for a new connection. Expired connections give way first, then closed ones, and then the unconfirmed. A
 * confirmed one never does.
 *
 * <p>No list is kept in order of age, since every worker would have to write to it. A search goes round the table, looks at a
 * few candidates, and takes the one that has been idle longest. A new connection mostly gets the record of the last victim,
 * which the search has just passed.
 */
final class Evictor implements Leases.Reclaimer {
    /** Candidates of which the oldest is taken. */
    private static final int SAMPLE = 16;

    /** With no more connections than this, all are looked at, so the choice does not depend on where their records lie. */
    private static final int SMALL_TABLE = 256;

    /** The most candidates looked at to find one that will do. */
    static final int SEARCH_BUDGET = 4096;

    private final Lane lane;
    private final Visitor visitor;
    private final Closer closer;
    private final Sweeper sweeper;
    private final int[] ahead = new int[SAMPLE];
    private final OfPort ofPort = new OfPort();
    private final OfBusyPort ofBusyPort = new OfBusyPort();
    private final HoldsNatPort holdsNatPort = new HoldsNatPort();

    private int position;
    private int closedPosition;
    private int fetchedAhead;

    /** The longest that a victim of a full table has been idle, since there last was none half as old. */
    private long longestIdleNanos;

    Evictor(Lane lane, Visitor visitor, Closer closer, Sweeper sweeper) {
        this.lane = lane;
        this.visitor = visitor;
        this.closer = closer;
        this.sweeper = sweeper;
    }

    /** Ends one connection of any port, for one that {@code port} opens. False if none will give way. */
    boolean makeRoomInTable(PortState port, boolean mayEvict) {
        return (isSmall() ? end(find(connection -> true, CLOSED)) : reclaimLongClosed()) || (mayEvict && evict(port));
    }

    /** Connections that open together lie together, so a whole sample may be young. It looks among the older ones first. */
    private boolean evict(PortState port) {
        int index = victimInTable(port, Expendables.idleSince(lane.now - longestIdleNanos / 2));
        if (index == NONE) {
            longestIdleNanos = 0;
            index = victimInTable(port, ANY);
        }
        if (index != NONE) {
            longestIdleNanos = Math.max(
                    longestIdleNanos, lane.now - lane.connections.lastSeen(lane.connections.records.at(index)));
        }
        return end(index);
    }

    /** Ends one of the port's own connections. */
    boolean makeRoomOnPort(PortState port, boolean mayEvict) {
        return end(victimOnPort(port, mayEvict));
    }

    @Override
    public boolean freeNatPort(Shortage shortage) {
        return sweeper.expire(Sweeper.ROOM_BUDGET) > 0 || end(victimFor(shortage));
    }

    @Override
    public int leaseToBeFreed(Shortage shortage) {
        int start = position;
        int index = victimFor(shortage);
        if (index != NONE && !holdsNatPort.alone) {
            index = find(
                    connection -> holdsNatPort.test(connection) && onlyClosedHold(holdsNatPort.leaseOf(connection)),
                    CLOSED);
        }
        position = start;
        return index == NONE ? ConnectionRecord.NONE : holdsNatPort.leaseOf(lane.connections.records.at(index));
    }

    /** Too slow for the packet path, which ends closed connections until a port is free or none is left. */
    private boolean onlyClosedHold(int lease) {
        int others = lane.mappings.holders(lease);
        int index = lane.connections.expendables.next(0, CLOSED);
        for (int seen = 0; index != NONE && seen < SEARCH_BUDGET; seen++) {
            for (int i = 0; i < ConnectionRecord.MAX_LEASES; i++) {
                others -= ConnectionRecord.lease(lane.connections.records.at(index), i) == lease ? 1 : 0;
            }
            index = lane.connections.expendables.next(index + 1, CLOSED);
        }
        return others <= 0;
    }

    /** Whether {@link #makeRoomInTable} would succeed. The next search is not affected. */
    boolean couldMakeRoomInTable(PortState port) {
        int start = position;
        boolean could = lane.connections.expendables.next(0, CLOSED) != NONE || victimInTable(port, ANY) != NONE;
        position = start;
        return could;
    }

    /**
     * The connection, protected, that would give way to one of this port's; or {@code NONE}. The ports with the most unconfirmed
     * connections pay, so a flood evicts its own.
     */
    private int victimInTable(PortState port, long maxRank) {
        int own = port.unconfirmed.get();
        int half = lane.core.ports.mostUnconfirmed() / 2;
        int index = half >= own ? find(ofBusyPort.with(port, half + 1), maxRank) : NONE;
        return index != NONE || (half >= own && maxRank != ANY) ? index : find(ofBusyPort.with(port, own), maxRank);
    }

    /** As {@link #victimInTable}, for a port that is at its own limit. */
    private int victimOnPort(PortState port, boolean mayEvict) {
        ofPort.id = port.id();
        int index = find(ofPort, CLOSED);
        return index != NONE || !mayEvict ? index : find(ofPort, ANY);
    }

    private int victimFor(Shortage shortage) {
        holdsNatPort.shortage = shortage;
        holdsNatPort.alone = true;
        int index = find(holdsNatPort, CLOSED);
        holdsNatPort.alone = index != NONE;
        return index != NONE ? index : find(holdsNatPort, CLOSED);
    }

    /** It takes no sample, since any closed connection will do and this is the usual way to make room. */
    private boolean reclaimLongClosed() {
        Expendables expendables = lane.connections.expendables;
        for (int seen = 0, rounds = 0; seen < SEARCH_BUDGET && rounds < 4 && expendables.mayHaveClosed(); seen++) {
            int index = rounds < 2
                    ? expendables.nextLongClosed(closedPosition, lane.now)
                    : expendables.next(closedPosition, CLOSED);
            closedPosition = index + 1;
            if (index == NONE) {
                rounds++;
                continue;
            }
            if (--fetchedAhead <= 0) {
                fetchAhead(index);
            }
            if (visitor.visit(index)
                    && lane.connections.isClosed(lane.connections.records.at(index))
                    && closer.end(index, EndReason.RECLAIMED)) {
                return true;
            }
        }
        return false;
    }

    /** Reads the next few closed connections together, so that their cache misses overlap ({@code connections}). */
    private void fetchAhead(int first) {
        int count = 0;
        for (int index = first;
                index != NONE && count < ahead.length;
                index = lane.connections.expendables.nextLongClosed(index + 1, lane.now)) {
            ahead[count++] = index;
        }
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += ConnectionRecord.identity(lane.connections.records.at(ahead[i]))
                    + ConnectionRecord.created(lane.connections.records.at(ahead[i]));
        }
        for (int i = 0; i < count; i++) {
            sum += sweeper.touch(ahead[i]);
        }
        for (int i = 0; i < count; i++) {
            sum += lane.mappings.touchPort(ConnectionRecord.lease(lane.connections.records.at(ahead[i]), 0));
        }
        lane.touched = sum;
        fetchedAhead = count;
    }

    /**
     * The index is {@code NONE} or protected. A connection that has been confirmed or ended since the search is left, and the answer
     * is still true, so that the caller looks again.
     */
    private boolean end(int index) {
        if (index != NONE && lane.connections.isClosed(lane.connections.records.at(index))) {
            closer.end(index, EndReason.RECLAIMED);
        } else if (index != NONE && lane.connections.expendables.isUnconfirmed(index)) {
            closer.end(index, EndReason.EVICTED);
        }
        return index != NONE;
    }

    /** The fast path does not keep the ranks up to date, so the best of a sample may turn out to be busy. Then it looks again. */
    private int find(LongPredicate wanted, long maxRank) {
        int start = position;
        for (int attempt = 0; attempt <= SAMPLE; attempt++) {
            int index = sample(start, wanted, maxRank);
            if (index == NONE) {
                break;
            }
            long connection = lane.connections.records.at(index);
            lane.touched = sweeper.touch(index);
            if (visitor.visit(index)
                    && wanted.test(connection)
                    && (!lane.connections.expendables.noteSeen(index, lane.connections.lastSeen(connection))
                            || attempt == SAMPLE)) {
                return index;
            }
        }
        return NONE;
    }

    /** The predicate reads a record that nothing protects, so the caller asks it again. */
    private int sample(int start, LongPredicate wanted, long maxRank) {
        Expendables expendables = lane.connections.expendables;
        int best = NONE;
        long bestRank = Long.MAX_VALUE;
        boolean wrapped = false;
        position = start;
        for (int left = SEARCH_BUDGET; left > 0; ) {
            int index = expendables.next(position, maxRank);
            if (wrapped && (index == NONE || index >= start)) {
                break;
            }
            position = index + 1;
            wrapped |= index == NONE;
            if (index != NONE) {
                long rank = expendables.rank(index);
                boolean older = rank < bestRank
                        || (rank == bestRank && best != NONE && isSmall() && identity(index) < identity(best));
                if (older && wanted.test(lane.connections.records.at(index))) {
                    left = best == NONE && !isSmall() ? SAMPLE : left;
                    best = index;
                    bestRank = rank;
                }
                left--;
            }
        }
        return best;
    }

    private boolean isSmall() {
        return lane.connections.open.used() <= SMALL_TABLE;
    }

    /** It rises with each connection that a worker opens, and so orders those of one burst. */
    private long identity(int index) {
        return ConnectionRecord.identity(lane.connections.records.at(index));
    }

    private static final class OfPort implements LongPredicate {
        int id;

        @Override
        public boolean test(long connection) {
            return ConnectionRecord.port(connection) == id || ConnectionRecord.peerPort(connection) == id;
        }
    }

    /** Of a port with at least so many unconfirmed connections. Another port must be left with no fewer than the asker has. */
    private final class OfBusyPort implements LongPredicate {
        private int asker;
        private int leastOfAsker;
        private int leastOfOthers;

        OfBusyPort with(PortState port, int least) {
            asker = port.id();
            leastOfAsker = least;
            leastOfOthers = Math.max(least, port.unconfirmed.get() + 2);
            return this;
        }

        @Override
        public boolean test(long connection) {
            PortState port = lane.core.ports.find(ConnectionRecord.port(connection));
            return port != null && port.unconfirmed.get() >= (port.id() == asker ? leastOfAsker : leastOfOthers);
        }
    }

    private final class HoldsNatPort implements LongPredicate {
        @SuppressWarnings("NullAway.Init") // set before each search
        Shortage shortage;

        /** Whether no other connection may have the port, so that one end frees it. */
        boolean alone;

        @Override
        public boolean test(long connection) {
            return leaseOf(connection) != ConnectionRecord.NONE;
        }

        int leaseOf(long connection) {
            for (int i = 0; i < ConnectionRecord.MAX_LEASES; i++) {
                int lease = ConnectionRecord.lease(connection, i);
                if (lease >= 0
                        && lane.mappings.relieves(lease, shortage)
                        && !(alone && lane.mappings.holders(lease) > 1)) {
                    return lease;
                }
            }
            return ConnectionRecord.NONE;
        }
    }
}
