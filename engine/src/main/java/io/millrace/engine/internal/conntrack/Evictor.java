package io.millrace.engine.internal.conntrack;

import static io.millrace.engine.internal.conntrack.Connections.NONE;
import static io.millrace.engine.internal.conntrack.Evictable.ANY;
import static io.millrace.engine.internal.conntrack.Evictable.CLOSED;

import io.millrace.engine.EndReason;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.nat.Shortage;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import java.util.function.IntPredicate;
import java.util.function.LongPredicate;

/**
 * Makes room for a new connection, in the table, on a port or in a NAT pool. Expired connections give way first, then closed ones,
 * and then the unconfirmed. A confirmed one never does. Each method that makes room returns false if nothing will give way.
 */
public final class Evictor {
    private final Ports ports;
    private final Mappings mappings;
    private final Closer closer;
    private final Sweeper sweeper;
    private final VictimSearch search;
    private final OfPort ofPort = new OfPort();
    private final OfBusyPort ofBusyPort = new OfBusyPort();
    private final HoldsNatPort holdsNatPort = new HoldsNatPort();

    /** The longest that a victim of a full table has been idle, since there last was none half as old. */
    private long longestIdleNanos;

    public Evictor(Ports ports, Mappings mappings, Closer closer, Sweeper sweeper) {
        this.ports = ports;
        this.mappings = mappings;
        this.closer = closer;
        this.sweeper = sweeper;
        search = new VictimSearch(sweeper, mappings);
    }

    /** Takes room in the engine for a connection that {@code port} opens. */
    boolean takeRoomInTable(Connections table, PortState port, boolean mayEvict) {
        for (int seen = 0; !table.tables.open.take(table.shared.limit); seen++) {
            boolean freed = (seen < Sweeper.ROOM_BUDGET && sweeper.expire(table, 1) > 0)
                    || (seen <= Sweeper.ROOM_BUDGET && (reclaimClosed(table) || (mayEvict && evict(table, port))));
            if (!freed) {
                return false;
            }
        }
        return true;
    }

    /** After its limit was lowered, a port may have to give up several connections. */
    boolean takeRoomOnPort(Connections table, PortConfig config, boolean mayEvict) {
        for (int seen = 0; !config.port.connections.take(config.policy.maxConnections()); seen++) {
            ofPort.id = config.port.id();
            boolean freed = (seen == 0 && sweeper.expire(table, Sweeper.ROOM_BUDGET) > 0)
                    || (seen < Sweeper.ROOM_BUDGET
                            && (end(table, search.find(table, ofPort, CLOSED))
                                    || (mayEvict && end(table, search.find(table, ofPort, ANY)))));
            if (!freed) {
                return false;
            }
        }
        return true;
    }

    /** Ends connections that are over, or else a closed one that has such a port. */
    boolean freeNatPort(Connections table, Shortage shortage) {
        return sweeper.expire(table, Sweeper.ROOM_BUDGET) > 0
                || end(table, search.find(table, holdsNatPort.with(shortage, Holders.ONE), CLOSED))
                || end(table, search.find(table, holdsNatPort.with(shortage, Holders.ANY_NUMBER), CLOSED));
    }

    // The next three only foresee, for explanations, and do not affect the next search.

    /** The lease that {@link #freeNatPort} would come to free, or {@code NONE}. */
    int leaseToBeFreed(Connections table, Shortage shortage) {
        int start = search.position;
        int index = search.find(table, holdsNatPort.with(shortage, Holders.ONE), CLOSED);
        if (index == NONE) {
            holdsNatPort.with(shortage, Holders.ANY_NUMBER);
            index = search.find(
                    table,
                    record -> holdsNatPort.test(record) && onlyClosedHold(table, holdsNatPort.leaseOf(record)),
                    CLOSED);
        }
        search.position = start;
        return index == NONE ? NONE : holdsNatPort.leaseOf(table.record(index));
    }

    boolean couldTakeRoomInTable(Connections table, PortState port) {
        int start = search.position;
        boolean could = table.tables.open.used() < table.shared.limit
                || count(table, table.deadlines::next, table.clock.now, index -> table.isOver(table.record(index))) > 0
                || table.evictable.next(0, CLOSED) != NONE
                || victimInTable(table, port, ANY) != NONE;
        search.position = start;
        return could;
    }

    /** {@code replaced} is a connection that would have ended by then, or {@code NONE}. */
    boolean couldTakeRoomOnPort(Connections table, PortConfig config, int replaced) {
        ofPort.id = config.port.id();
        IntPredicate own = index -> index != replaced && ofPort.test(table.record(index));
        IntPredicate over = index -> table.isOver(table.record(index));
        long room = (long) config.policy.maxConnections()
                - config.port.connections()
                + (replaced != NONE && ofPort.test(table.record(replaced)) ? 1 : 0);
        return room > 0
                || room
                                + count(table, table.deadlines::next, table.clock.now, own.and(over))
                                + count(table, table.evictable::next, ANY, own.and(over.negate()))
                        > 0;
    }

    private interface Tree {
        int next(int from, long limit);
    }

    private static int count(Connections table, Tree tree, long limit, IntPredicate wanted) {
        int found = 0;
        int index = tree.next(0, Math.min(limit, ANY));
        for (int seen = 0; index != NONE && seen < VictimSearch.BUDGET; seen++) {
            found += table.visit(index) && wanted.test(index) ? 1 : 0;
            index = tree.next(index + 1, Math.min(limit, ANY));
        }
        return found;
    }

    /** Too slow for the packet path, which ends closed connections until a port is free or none is left. */
    private boolean onlyClosedHold(Connections table, int lease) {
        return mappings.holders(lease)
                <= count(
                        table,
                        table.evictable::next,
                        CLOSED,
                        index -> ConnectionRecord.hasLease(table.record(index), lease));
    }

    /** Ends all those that the search has fetched together, while they are in the cache. */
    private boolean reclaimClosed(Connections table) {
        boolean any = end(table, search.findClosed(table));
        for (boolean more = any; more && search.hasFetchedMore(table); ) {
            more = end(table, search.findClosed(table));
        }
        return any;
    }

    /** Connections that open together lie together, so a whole sample may be young. It looks among the older ones first. */
    private boolean evict(Connections table, PortState port) {
        int index = victimInTable(table, port, Evictable.idleSince(table.clock.now - longestIdleNanos / 2));
        if (index == NONE) {
            longestIdleNanos = 0;
            index = victimInTable(table, port, ANY);
        }
        if (index != NONE) {
            longestIdleNanos = Math.max(longestIdleNanos, table.clock.now - table.lastSeen(table.record(index)));
        }
        return end(table, index);
    }

    /** The ports with the most unconfirmed connections give way, so a flood evicts its own. */
    private int victimInTable(Connections table, PortState port, long maxRank) {
        int own = port.unconfirmed.get();
        int half = ports.mostUnconfirmed() / 2;
        int index = half >= own ? search.find(table, ofBusyPort.with(port, half + 1), maxRank) : NONE;
        return index != NONE || (half >= own && maxRank != ANY)
                ? index
                : search.find(table, ofBusyPort.with(port, own), maxRank);
    }

    /** A victim that has been confirmed or ended since the search is left, and the answer is still true, so the caller looks again. */
    private boolean end(Connections table, int victim) {
        if (victim != NONE && table.isClosed(table.record(victim))) {
            closer.end(table, victim, EndReason.RECLAIMED);
        } else if (victim != NONE && table.evictable.isUnconfirmed(victim)) {
            closer.end(table, victim, EndReason.EVICTED);
        }
        return victim != NONE;
    }

    // The predicates are objects that are set before each search, since a capturing lambda would allocate.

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
            PortState port = ports.find(ConnectionRecord.port(connection));
            return port != null && port.unconfirmed.get() >= (port.id() == asker ? leastOfAsker : leastOfOthers);
        }
    }

    /** How many connections may share a victim's NAT port. With one, a single end frees it. */
    private enum Holders {
        ONE,
        ANY_NUMBER
    }

    @SuppressWarnings("NullAway.Init")
    private final class HoldsNatPort implements LongPredicate {
        private Shortage shortage;
        private Holders holders;

        HoldsNatPort with(Shortage wanted, Holders allowed) {
            shortage = wanted;
            holders = allowed;
            return this;
        }

        @Override
        public boolean test(long connection) {
            return leaseOf(connection) != NONE;
        }

        int leaseOf(long connection) {
            for (int i = 0; i < Mappings.MAX_LEASES; i++) {
                int lease = ConnectionRecord.lease(connection, i);
                if (lease >= 0
                        && mappings.relieves(lease, shortage)
                        && (holders != Holders.ONE || mappings.holders(lease) <= 1)) {
                    return lease;
                }
            }
            return NONE;
        }
    }
}
