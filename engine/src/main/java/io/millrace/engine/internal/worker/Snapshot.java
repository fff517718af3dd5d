package io.millrace.engine.internal.worker;

import io.millrace.engine.Connection;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Match;
import io.millrace.engine.Port;
import io.millrace.engine.internal.Endpoints;
import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.tcp.TcpState;
import io.millrace.tcp.internal.Tracker;
import org.jspecify.annotations.Nullable;

/** A connection's values, copied to the heap, so that no use of it can reach native memory. */
@SuppressWarnings("NullAway.Init") // never shown before it is filled
public final class Snapshot implements Connection {
    private final Ports ports;
    private final Scratch key = new Scratch(Keys.MAX_WORDS * Long.BYTES);
    private final TupleStack request = new TupleStack();
    private final TupleStack reply = new TupleStack();
    private final Tuple packet = new Tuple();
    /** By direction: the request's, then the reply's. */
    private final long[] packets = new long[2];

    private final long[] bytes = new long[2];
    private int index;
    private long handle;
    private Port port;
    private boolean outbound;
    private boolean requestIsServers;
    private long created;
    private long lastSeen;
    private @Nullable TcpState tcpState;
    private @Nullable DropReason lastDrop;
    private long lastDropTime;

    Snapshot(Ports ports) {
        this.ports = ports;
    }

    /** The connection is protected by a hazard. */
    Snapshot of(Connections table, int connectionIndex) {
        long connection = table.records.at(connectionIndex);
        index = connectionIndex;
        handle = ConnectionRecord.handle(connection, index);
        port = ports.require(ConnectionRecord.port(connection));
        outbound = Keys.ingress(FlowRecord.keyHead(table.flow(connection, false))) == port.id();
        created = ConnectionRecord.created(connection);
        lastSeen = table.lastSeen(connection);
        tcpState = table.tcpState(connection);
        requestIsServers = tcpState != null && Tracker.initiatorIsServer(ConnectionRecord.tcp(connection));
        lastDrop = ConnectionRecord.lastDrop(connection);
        lastDropTime = lastDrop == null ? Long.MIN_VALUE : ConnectionRecord.lastDropTime(connection);
        readDirection(table, connection, false, request);
        readDirection(table, connection, true, reply);
        reply.reverse();
        return this;
    }

    public int index() {
        return index;
    }

    private void readDirection(Connections table, long connection, boolean isReply, TupleStack stack) {
        FlowRecord.copyKey(table.flows, ConnectionRecord.flow(connection, isReply), key.address);
        stack.readKey(key.address);
        long flow = table.flow(connection, isReply);
        packets[isReply ? 1 : 0] = ConnectionRecord.packets(connection, isReply) + FlowRecord.packets(flow);
        bytes[isReply ? 1 : 0] = ConnectionRecord.bytes(connection, isReply) + FlowRecord.bytes(flow);
    }

    @Override
    public long handle() {
        return handle;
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
        return packets[requestIsServers ? 1 : 0];
    }

    @Override
    public long serverPackets() {
        return packets[requestIsServers ? 0 : 1];
    }

    @Override
    public long clientBytes() {
        return bytes[requestIsServers ? 1 : 0];
    }

    @Override
    public long serverBytes() {
        return bytes[requestIsServers ? 0 : 1];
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
        return source ? Endpoints.source(stack.innermost()) : Endpoints.destination(stack.innermost());
    }
}
