package io.millrace.engine.internal.conntrack;

import io.millrace.engine.Address;
import io.millrace.engine.Connection;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Match;
import io.millrace.engine.Port;
import io.millrace.engine.internal.match.Rule;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.tcp.TcpState;
import io.millrace.tcp.internal.Side;
import io.millrace.tcp.internal.Tracker;
import org.jspecify.annotations.Nullable;

/** A connection's values, copied to the heap, so that no use of it can reach native memory. */
@SuppressWarnings("NullAway.Init") // never shown before it is filled
public final class Snapshot implements Connection {
    private final TupleStack request = new TupleStack();
    private final TupleStack reply = new TupleStack();
    private final Tuple packet = new Tuple();
    /** Each of {@link Counts}' totals, of the client and then of the server. */
    private final long[] totals = new long[6];

    private long restoredClientPackets;
    private long restoredServerPackets;
    private long restoredClientIpBytes;
    private long restoredServerIpBytes;
    private long timesRestored;
    private long id;
    private int clientFlags;
    private int serverFlags;
    private long userData;
    private long handle;
    private Port port;
    private boolean outbound;
    private boolean requestIsServers;
    private long created;
    private long lastSeen;
    private @Nullable TcpState tcpState;
    private @Nullable DropReason lastDrop;
    private long lastDropTime;

    /** The connection is protected by a hazard. */
    public Snapshot of(Connections table, int index) {
        long connection = table.record(index);
        handle = table.handle(index);
        id = table.identity(index);
        port = table.tables.ports.require(ConnectionRecord.port(connection));
        outbound = Keys.ingress(FlowRecord.keyHead(table.flow(connection, false))) == port.id();
        created = ConnectionRecord.created(connection);
        lastSeen = table.lastSeen(connection);
        tcpState = table.tcpState(connection);
        requestIsServers = tcpState != null && Tracker.initiatorIsServer(ConnectionRecord.tcp(connection));
        lastDrop = ConnectionRecord.lastDrop(connection);
        lastDropTime = lastDrop == null ? Long.MIN_VALUE : ConnectionRecord.lastDropTime(connection);
        userData = table.extras.get(index, Extras.USER_DATA);
        clientFlags = ConnectionRecord.tcpFlags(connection, requestIsServers);
        serverFlags = ConnectionRecord.tcpFlags(connection, !requestIsServers);
        for (int i = 0; i < totals.length; i++) {
            totals[i] = Counts.get(table, connection, i % 2 == 1 != requestIsServers, i / 2);
        }
        RestoredCounts restored = table.extras.restored;
        timesRestored = restored.times(index);
        restoredClientPackets = restored.packets(index, requestIsServers);
        restoredServerPackets = restored.packets(index, !requestIsServers);
        restoredClientIpBytes = restored.ipBytes(index, requestIsServers);
        restoredServerIpBytes = restored.ipBytes(index, !requestIsServers);
        table.readKey(connection, false, request);
        table.readKey(connection, true, reply);
        return this;
    }

    @Override
    public long userData() {
        return userData;
    }

    @Override
    public long handle() {
        return handle;
    }

    @Override
    public long id() {
        return id;
    }

    @Override
    public boolean clientSentFirst() {
        return !requestIsServers;
    }

    @Override
    public Port port() {
        return port;
    }

    @Override
    public boolean isOutbound() {
        return outbound;
    }

    @Override
    public int protocol() {
        return request.innermost().proto;
    }

    @Override
    public int vlan() {
        Tuple outer = (request.outermost().vlans != 0 ? request : reply).outermost();
        return outer.vlans == 0 ? Tuple.ABSENT : outer.vlan(0);
    }

    @Override
    public long tunnelId() {
        Tuple outer = (request.outermost().isTunnel() ? request : reply).outermost();
        return outer.isTunnel() ? outer.tunnelId : Tuple.ABSENT;
    }

    @Override
    public Endpoint client() {
        return end(request, !requestIsServers);
    }

    @Override
    public Endpoint server() {
        return end(request, requestIsServers);
    }

    @Override
    public Endpoint translatedClient() {
        return end(reply, !requestIsServers);
    }

    @Override
    public Endpoint translatedServer() {
        return end(reply, requestIsServers);
    }

    @Override
    public int ipVersion(Side side) {
        return groupOf(side).ipVersion;
    }

    @Override
    public long addressHigh(Side side) {
        return isSource(side) ? groupOf(side).srcHigh : groupOf(side).dstHigh;
    }

    @Override
    public long addressLow(Side side) {
        return isSource(side) ? groupOf(side).srcLow : groupOf(side).dstLow;
    }

    @Override
    public int portNumber(Side side) {
        return isSource(side) ? groupOf(side).srcPort : groupOf(side).dstPort;
    }

    private Tuple groupOf(Side side) {
        return (side == Side.CLIENT || side == Side.SERVER ? request : reply).innermost();
    }

    private boolean isSource(Side side) {
        return (side == Side.CLIENT || side == Side.TRANSLATED_CLIENT) != requestIsServers;
    }

    @Override
    public long clientPackets() {
        return totals[2 * Counts.PACKETS];
    }

    @Override
    public long serverPackets() {
        return totals[2 * Counts.PACKETS + 1];
    }

    @Override
    public long clientBytes() {
        return totals[2 * Counts.FRAME_BYTES];
    }

    @Override
    public long serverBytes() {
        return totals[2 * Counts.FRAME_BYTES + 1];
    }

    @Override
    public long clientIpBytes() {
        return totals[2 * Counts.IP_BYTES];
    }

    @Override
    public long serverIpBytes() {
        return totals[2 * Counts.IP_BYTES + 1];
    }

    @Override
    public long timesRestored() {
        return timesRestored;
    }

    @Override
    public long restoredClientPackets() {
        return restoredClientPackets;
    }

    @Override
    public long restoredServerPackets() {
        return restoredServerPackets;
    }

    @Override
    public long restoredClientIpBytes() {
        return restoredClientIpBytes;
    }

    @Override
    public long restoredServerIpBytes() {
        return restoredServerIpBytes;
    }

    @Override
    public int clientTcpFlags() {
        return clientFlags;
    }

    @Override
    public int serverTcpFlags() {
        return serverFlags;
    }

    @Override
    public long createdNanos() {
        return created;
    }

    @Override
    public long lastSeenNanos() {
        return lastSeen;
    }

    @Override
    public @Nullable TcpState tcpState() {
        return tcpState;
    }

    @Override
    public @Nullable DropReason lastDrop() {
        return lastDrop;
    }

    @Override
    public long lastDropNanos() {
        return lastDropTime;
    }

    @Override
    public boolean matches(Match match) {
        Rule rule = Rule.of(match);
        return fitsEitherWay(rule, request) || fitsEitherWay(rule, reply);
    }

    private boolean fitsEitherWay(Rule rule, TupleStack stack) {
        Tuple inner = stack.innermost();
        boolean fits = false;
        for (int way = 0; way < 2; way++) {
            fits |= rule.matches(rule.hasVni() ? packet.copyInside(inner, stack.outermost()) : inner);
            inner.reverse();
        }
        return fits;
    }

    @Override
    public String toString() {
        return "protocol " + protocol() + " " + client() + " > " + server()
                + (tcpState == null ? "" : " " + tcpState.label());
    }

    private static Endpoint end(TupleStack stack, boolean source) {
        return endOf(stack.innermost(), source);
    }

    /** One end of an IP header group, as users see it. */
    public static Endpoint endOf(Tuple group, boolean source) {
        return source
                ? new Endpoint(Address.of(group.ipVersion, group.srcHigh, group.srcLow), group.srcPort)
                : new Endpoint(Address.of(group.ipVersion, group.dstHigh, group.dstLow), group.dstPort);
    }
}
