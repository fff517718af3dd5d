package io.millrace.engine;

import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import java.util.Objects;

/**
 * One direction of a connection as its packets arrive, for {@link Worker#find}. An echo's id stands as the asker's port, and a
 * port that does not exist is 0. Immutable; a value that no packet could have is an {@link IllegalArgumentException}.
 *
 * <pre>{@code
 * Flow.of(lan, 6, Endpoint.of("10.0.0.5:40000"), Endpoint.of("198.51.100.7:80")).inVlan(7)
 * }</pre>
 */
public final class Flow {
    final Port ingress;
    final TupleStack headers = new TupleStack();

    private Flow(Port ingress) {
        this.ingress = Objects.requireNonNull(ingress);
    }

    /** With the innermost protocol and endpoints. */
    public static Flow of(Port ingress, int protocol, Endpoint source, Endpoint destination) {
        require(protocol >>> 8 == 0, "a protocol is 0 to 255, not " + protocol);
        require(source.address().version() == destination.address().version(), "the endpoints are of two families");
        boolean icmp = protocol == Wire.ICMP || protocol == Wire.ICMPV6;
        int ports = Integer.signum(source.port()) + Integer.signum(destination.port());
        require(Wire.hasPorts(protocol) || ports <= (icmp ? 1 : 0), "a port that the protocol lacks must be 0");
        Flow flow = new Flow(ingress);
        Tuple inner = flow.headers.groups[flow.headers.depth++];
        inner.clearValues();
        inner.ipVersion = source.address().version();
        inner.srcHigh = source.address().high();
        inner.srcLow = source.address().low();
        inner.dstHigh = destination.address().high();
        inner.dstLow = destination.address().low();
        inner.proto = protocol;
        inner.srcPort = source.port();
        inner.dstPort = destination.port();
        if (icmp && ports != 0) {
            inner.echo = source.port() != 0 ? Tuple.ECHO_REQUEST : Tuple.ECHO_REPLY;
        }
        return flow;
    }

    /** With the VLAN tags of what is so far the outermost group, outermost first. */
    public Flow inVlan(int... ids) {
        require(ids.length <= Tuple.MAX_VLANS, "a header has at most 4 VLAN tags");
        Flow flow = copy();
        flow.headers.outermost().vlans = 0;
        for (int id : ids) {
            require(id >>> 12 == 0, "a VLAN id is 0 to 4095, not " + id);
            flow.headers.outermost().addInnerVlan(id);
        }
        return flow;
    }

    /** Inside one more tunnel, whose id is {@link Headers#ABSENT} if it has none. */
    public Flow inTunnel(TunnelType type, long id) {
        require(type != TunnelType.NONE && headers.depth < headers.groups.length, "a flow is in at most two tunnels");
        require(id >= Headers.ABSENT && id < 1L << 32, "a tunnel's id has 32 bits, unlike " + id);
        Tuple outer = new Tuple();
        outer.clearValues();
        outer.setTunnel(type);
        outer.tunnelId = id;
        Flow flow = copy();
        flow.headers.push(outer);
        return flow;
    }

    private Flow copy() {
        Flow flow = new Flow(ingress);
        flow.headers.copyFrom(headers.groups, headers.depth);
        return flow;
    }

    private static void require(boolean holds, String problem) {
        if (!holds) {
            throw new IllegalArgumentException(problem);
        }
    }
}
