package io.millrace.fuzz.simulation;

import io.millrace.engine.EndReason;
import io.millrace.engine.Timeouts;
import io.millrace.parser.DropReason;
import io.millrace.policy.Acl;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * What the manual promises, as two maps and linear scans. It has no cache, plan or sweep, and shares no logic with the
 * engine. Where the manual leaves a choice, it asks what the engine chose, and checks that this was permitted.
 */
final class Reference {
    final Map<Site, Rules> rules = new EnumMap<>(Site.class);
    final Map<Tuple, Connection> connections = new LinkedHashMap<>();
    /** Ends that the engine has yet to report. */
    final List<Ending> unreported = new ArrayList<>();

    Timeouts timeouts;
    int maxConnections;
    long now;
    /** Whether the engine may hold connections that are over, and so have other NAT ports free than these. */
    boolean unswept;

    private final Map<Tuple, Connection> byReply = new HashMap<>();
    /** Each outside endpoint that has been in use, with its inside host in place of a destination. */
    private final Set<Tuple> used = new HashSet<>();

    private final Choices choices;

    interface Choices {
        /** How the requests of a connection that was just opened or moved now leave. */
        Tuple leaving(Tuple request);

        /** The request of the connection that was next to make room. */
        Tuple gaveWay();
    }

    record Ending(Connection.Summary connection, EndReason why) {}

    /** {@code outcome} is the name of a port, a {@link DropReason} or {@code PUNT}. */
    record Fate(Object outcome, Tuple leavesAs) {}

    /** A refusal, or else a test for the translations that are permitted, and the only one if there is no choice. */
    private record Ruling(Object refusal, Predicate<Tuple> permits, Tuple only) {
        static Ruling refuse(Object why) {
            return new Ruling(why, null, null);
        }

        static Ruling exactly(Tuple leaving) {
            return new Ruling(null, leaving::equals, leaving);
        }
    }

    Reference(Choices choices) {
        this.choices = choices;
    }

    Fate process(Packet packet) {
        Connection connection = find(packet.tuple());
        boolean isRequest = connection == null || connection.request.equals(packet.tuple());
        if (connection == null || (connection.isClosed() && packet.flags() == Packet.SYN)) {
            return open(packet, connection);
        }
        if (isStale(connection)) {
            Ruling ruling = judge(connection);
            if (ruling.refusal != null) {
                end(connection, EndReason.REVOKED);
                return ruling.refusal == Acl.Action.PUNT ? process(packet) : new Fate(ruling.refusal, null);
            }
            Tuple before = connection.leaving;
            remove(connection);
            add(connection, ruling);
            if (!isRequest && !connection.leaving.equals(before)) {
                return new Fate(DropReason.CONNECTION_MOVED, null);
            }
        }
        return packet.stray() && connection.rules.strict()
                ? new Fate(DropReason.OUT_OF_WINDOW, null)
                : forward(packet, connection, isRequest);
    }

    Connection find(Tuple either) {
        Connection connection = connections.get(either);
        return connection != null ? connection : byReply.get(either);
    }

    @SuppressWarnings("ReferenceEquality") // equal rules that are loaded again also have it judged again
    boolean isStale(Connection connection) {
        return connection.rules != rules.get(connection.rules.site());
    }

    void expire() {
        endAll(connection -> connection.isOver(timeouts, now), EndReason.EXPIRED);
    }

    void endAll(Predicate<Connection> filter, EndReason why) {
        connections.values().stream().filter(filter).toList().forEach(connection -> end(connection, why));
    }

    /** Empties the table, and returns what it had. */
    Map<Tuple, Connection> save() {
        Map<Tuple, Connection> saved = new HashMap<>(connections);
        connections.clear();
        byReply.clear();
        return saved;
    }

    /** Whether a saved connection comes back. It keeps a NAT port that is still permitted, or is lost with it. */
    boolean restore(Connection saved) {
        Ruling ruling = judge(saved);
        boolean fits = ruling.refusal == null && makeRoom(saved.rules.site(), false) == null;
        if (fits) {
            saved.forgetOrder();
            add(saved, ruling);
        }
        return fits;
    }

    long count(Site site) {
        return connections.values().stream()
                .filter(connection -> connection.rules.site() == site)
                .count();
    }

    private Fate open(Packet packet, Connection closed) {
        boolean outbound = !packet.port().equals(Site.UPLINK);
        Site site =
                outbound ? Site.valueOf(packet.port()) : Site.of(packet.tuple().destination());
        var connection = new Connection(packet.tuple(), outbound, rules.get(site));
        Ruling ruling = judge(connection);
        if (ruling.refusal != null) {
            return new Fate(ruling.refusal, null);
        }
        if (closed != null) {
            end(closed, EndReason.REUSED);
        }
        DropReason shortage = makeRoom(site, true);
        if (shortage != null) {
            return new Fate(shortage, null);
        }
        add(connection, ruling);
        return forward(packet, connection, true);
    }

    private Fate forward(Packet packet, Connection connection, boolean isRequest) {
        connection.note(packet, isRequest, now);
        return new Fate(
                isRequest == connection.outbound
                        ? Site.UPLINK
                        : connection.rules.site().name(),
                isRequest ? connection.leaving : connection.request.reversed());
    }

    private Ruling judge(Connection connection) {
        Rules today = rules.get(connection.rules.site());
        Tuple request = connection.request;
        if (connection.outbound) {
            Object refusal = isIn(Site.CLIENTS, request.destination())
                    ? DropReason.DENIED
                    : filter(today, true, request.protocol(), request.sourcePort());
            return refusal != null
                    ? Ruling.refuse(refusal)
                    : today.nat() == null ? Ruling.exactly(request) : translate(connection, today);
        }
        if (today.nat() != null && request.destination() == today.natAddress()) {
            return Ruling.refuse(DropReason.NO_CONNECTION);
        }
        boolean balanced = today.backends() != null
                && request.destination() == today.site().virtual();
        if (balanced && today.backends().isEmpty() && !isDraining(connection)) {
            return Ruling.refuse(DropReason.NO_BACKEND);
        }
        Object refusal = isIn(Site.SERVERS, request.source())
                ? DropReason.DENIED
                : filter(today, false, request.protocol(), balanced ? Site.BACKEND_PORT : Site.SERVICE_PORT);
        if (refusal == null && !balanced && today.nat() != null && !isAllowed(today, request)) {
            return Ruling.refuse(DropReason.HIDDEN_ADDRESS);
        }
        return refusal != null
                ? Ruling.refuse(refusal)
                : balanced ? balance(connection, today) : Ruling.exactly(request);
    }

    private static boolean isDraining(Connection connection) {
        return connection.request.protocol() == Tuple.TCP
                && connection.leaving != null
                && !connection.leaving.equals(connection.request);
    }

    /** For an inbound request that no rule refuses. */
    private static boolean isAllowed(Rules today, Tuple request) {
        return today.filter().stream()
                .anyMatch(rule -> !rule.outbound()
                        && rule.protocol() == request.protocol()
                        && rule.port() == request.destinationPort());
    }

    private static Object filter(Rules today, boolean outbound, int protocol, int port) {
        for (Rules.Rule rule : today.filter()) {
            if (rule.outbound() == outbound && rule.protocol() == protocol && rule.port() == port) {
                return rule.action() == Acl.Action.ALLOW
                        ? null
                        : rule.action() == Acl.Action.DENY ? DropReason.DENIED : Acl.Action.PUNT;
            }
        }
        return null;
    }

    private static Ruling balance(Connection connection, Rules today) {
        List<Tuple> listed = today.backends().stream()
                .map(number -> connection.request.to(today.site().backend(number), Site.BACKEND_PORT))
                .toList();
        return isDraining(connection) || listed.stream().anyMatch(each -> each.equals(connection.leaving))
                ? Ruling.exactly(connection.leaving)
                : new Ruling(null, listed::contains, null);
    }

    /** Sets of ports are bits. */
    private Ruling translate(Connection connection, Rules today) {
        Tuple request = connection.request;
        int address = today.natAddress();
        long range = 2 * bit(today.nat().lastPort()) - bit(today.nat().firstPort());
        long free = range;
        long own = 0;
        for (Connection other : connections.values()) {
            if (other.leaving.source() == address && other.request.protocol() == request.protocol()) {
                boolean sameEndpoint = other.request.source() == request.source()
                        && other.request.sourcePort() == request.sourcePort();
                own |= sameEndpoint ? bit(other.leaving.sourcePort()) & range : 0;
                free &= sameEndpoint ? -1 : ~bit(other.leaving.sourcePort());
            }
        }
        Tuple before = connection.leaving;
        if (before != null && before.source() == address && (bit(before.sourcePort()) & range) != 0) {
            boolean kept = (bit(before.sourcePort()) & free) != 0;
            return kept ? Ruling.exactly(before) : Ruling.refuse(DropReason.NAT_PORTS_EXHAUSTED);
        }
        if (free == 0
                && reclaim(each -> each.isClosed()
                        && each.leaving.source() == address
                        && request.protocol() == Tuple.TCP
                        && (bit(each.leaving.sourcePort()) & range) != 0)) {
            return translate(connection, today);
        }
        long preferred = own != 0 ? own : free & bit(request.sourcePort()) & ~restingFor(request, address);
        long permitted = preferred == 0 || unswept ? free : preferred;
        return free == 0
                ? Ruling.refuse(DropReason.NAT_PORTS_EXHAUSTED)
                : new Ruling(
                        null,
                        leaving -> leaving.equals(request.from(address, leaving.sourcePort()))
                                && (bit(leaving.sourcePort()) & permitted) != 0,
                        null);
    }

    /** The ports that another host has had, which may be resting. */
    private long restingFor(Tuple request, int address) {
        return used.stream()
                .filter(each -> each.source() == address
                        && each.protocol() == request.protocol()
                        && each.destination() != request.source())
                .mapToLong(each -> bit(each.sourcePort()))
                .reduce(0, (one, other) -> one | other);
    }

    /** Null once there is room. A closed connection gives way, or else an unconfirmed one. */
    private DropReason makeRoom(Site site, boolean mayEvict) {
        int limit = rules.get(site).maxConnections();
        while (limit != Integer.MAX_VALUE && count(site) >= limit) {
            if (!reclaim(each -> each.isClosed() && each.rules.site() == site)
                    && !(mayEvict && reclaim(each -> each.isUnconfirmed() && each.rules.site() == site))) {
                return DropReason.PORT_LIMIT;
            }
        }
        if (connections.size() < maxConnections || reclaim(Connection::isClosed)) {
            return null;
        }
        long[] unconfirmed = new long[2];
        connections.values().stream()
                .filter(Connection::isUnconfirmed)
                .forEach(each -> unconfirmed[each.rules.site() == site ? 0 : 1]++);
        return mayEvict
                        && reclaim(each -> each.isUnconfirmed()
                                && (each.rules.site() == site || unconfirmed[1] >= unconfirmed[0] + 2))
                ? null
                : DropReason.TABLE_FULL;
    }

    private boolean reclaim(Predicate<Connection> mayGo) {
        if (connections.values().stream().noneMatch(mayGo)) {
            return false;
        }
        Tuple request = choices.gaveWay();
        Connection chosen = connections.get(request);
        if (chosen == null || !mayGo.test(chosen)) {
            throw new AssertionError(request + " was ended to make room, and may not be");
        }
        end(chosen, chosen.isClosed() ? EndReason.RECLAIMED : EndReason.EVICTED);
        return true;
    }

    private void add(Connection connection, Ruling ruling) {
        connection.leaving = ruling.only != null ? ruling.only : choices.leaving(connection.request);
        if (!ruling.permits.test(connection.leaving)) {
            throw new AssertionError(connection.request + " may not leave as " + connection.leaving);
        }
        connection.rules = rules.get(connection.rules.site());
        connections.put(connection.request, connection);
        used.add(connection.leaving.to(connection.request.source(), 0));
        byReply.put(connection.leaving.reversed(), connection);
    }

    private void end(Connection connection, EndReason why) {
        remove(connection);
        unreported.add(new Ending(connection.summary(), why));
    }

    private void remove(Connection connection) {
        connections.remove(connection.request);
        byReply.remove(connection.leaving.reversed());
    }

    private static long bit(int port) {
        return port >= Site.FIRST_PORT && port < Site.FIRST_PORT + Long.SIZE ? 1L << port - Site.FIRST_PORT : 0;
    }

    private static boolean isIn(int network, int address) {
        return (address & 0xffff_0000) == network;
    }
}
