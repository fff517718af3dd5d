package io.millrace.cli.replay;

import io.millrace.engine.Address;
import io.millrace.engine.Endpoint;
import io.millrace.parser.Fragment;
import io.millrace.parser.HeaderGroup;
import io.millrace.parser.TunnelType;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The fields of an IP packet that a NAT rewrites. An ICMP echo's id counts as the requester's port. */
record FiveTuple(int protocol, Address source, int sourcePort, Address destination, int destinationPort) {
    static final int NO_PORT = HeaderGroup.ABSENT;

    /** Stands for the ports of a non-first fragment, which only the first fragment carries. */
    private static final int HIDDEN_PORT = -2;

    private static final int ICMP = 1;
    private static final int TCP = 6;
    private static final int UDP = 17;
    private static final int ICMPV6 = 58;
    private static final int SCTP = 132;
    private static final int HOP_BY_HOP = 0;
    private static final int ROUTING = 43;
    private static final int FRAGMENT = 44;
    private static final int DESTINATION_OPTIONS = 60;

    static FiveTuple of(HeaderGroup ip) {
        FiveTuple hosts = new FiveTuple(
                ip.protocol(),
                Address.of(ip.ipVersion(), ip.srcHigh(), ip.srcLow()),
                NO_PORT,
                Address.of(ip.ipVersion(), ip.dstHigh(), ip.dstLow()),
                NO_PORT);
        if (ip.fragment() == Fragment.LATER) {
            return hosts.ofLaterFragments();
        }
        if (ip.tunnel() != TunnelType.NONE) {
            return hosts; // a tunnel's replies do not swap its ports
        }
        return ip.hasPorts() ? hosts.withPorts(ip.srcPort(), ip.dstPort()) : hosts.withEcho(ip.icmpType(), ip.echoId());
    }

    /** The tuple of a connection's packets from client to server. */
    static FiveTuple of(int protocol, Endpoint client, Endpoint server) {
        FiveTuple hosts = new FiveTuple(protocol, client.address(), NO_PORT, server.address(), NO_PORT);
        return switch (protocol) {
            case TCP, UDP, SCTP -> hosts.withPorts(client.port(), server.port());
            case ICMP, ICMPV6 -> hosts.withPorts(client.port(), NO_PORT);
            default -> hosts;
        };
    }

    /** RFC 792 and RFC 4443, 2.1. */
    static boolean isIcmpError(HeaderGroup ip) {
        int type = ip.icmpType();
        return ip.protocol() == ICMP ? type == 3 || type == 11 || type == 12 : type >= 1 && type <= 4;
    }

    /** The tuple of the packet that an ICMP error quotes, or null if the quote is too short. */
    static @Nullable FiveTuple quotedIn(HeaderGroup error, byte[] packet) {
        if (error.payloadOffset() == HeaderGroup.ABSENT) {
            return null;
        }
        try {
            ByteBuffer quote =
                    ByteBuffer.wrap(packet).slice(error.payloadOffset(), packet.length - error.payloadOffset());
            return error.ipVersion() == 4 ? ofIpv4(quote) : ofIpv6(quote);
        } catch (IndexOutOfBoundsException e) {
            return null;
        }
    }

    FiveTuple reversed() {
        return new FiveTuple(protocol, destination, destinationPort, source, sourcePort);
    }

    /** This tuple with other endpoints. A port that is absent here stays absent. */
    FiveTuple between(Endpoint from, Endpoint to) {
        return new FiveTuple(
                protocol,
                from.address(),
                sourcePort < 0 ? sourcePort : from.port(),
                to.address(),
                destinationPort < 0 ? destinationPort : to.port());
    }

    FiveTuple ofLaterFragments() {
        return withPorts(HIDDEN_PORT, HIDDEN_PORT);
    }

    private static FiveTuple ofIpv4(ByteBuffer ip) {
        return new FiveTuple(u8(ip, 9), Address.ipv4(ip.getInt(12)), NO_PORT, Address.ipv4(ip.getInt(16)), NO_PORT)
                .withTransport(ip, 4 * (ip.get(0) & 0xf));
    }

    private static FiveTuple ofIpv6(ByteBuffer ip) {
        int next = u8(ip, 6);
        int at = 40;
        while (next == HOP_BY_HOP || next == ROUTING || next == FRAGMENT || next == DESTINATION_OPTIONS) {
            next = u8(ip, at);
            at += 8 + 8 * u8(ip, at + 1); // in a fragment header that byte is 0
        }
        Address source = Address.of(6, ip.getLong(8), ip.getLong(16));
        Address destination = Address.of(6, ip.getLong(24), ip.getLong(32));
        return new FiveTuple(next, source, NO_PORT, destination, NO_PORT).withTransport(ip, at);
    }

    private FiveTuple withTransport(ByteBuffer ip, int at) {
        return switch (protocol) {
            case TCP, UDP, SCTP -> withPorts(ip.getChar(at), ip.getChar(at + 2));
            case ICMP, ICMPV6 -> withEcho(u8(ip, at), ip.getChar(at + 4));
            default -> this;
        };
    }

    private FiveTuple withEcho(int icmpType, int id) {
        if (icmpType == (protocol == ICMP ? 8 : 128)) {
            return withPorts(id, NO_PORT);
        }
        return icmpType == (protocol == ICMP ? 0 : 129) ? withPorts(NO_PORT, id) : this;
    }

    private FiveTuple withPorts(int from, int to) {
        return new FiveTuple(protocol, source, from, destination, to);
    }

    private static int u8(ByteBuffer bytes, int at) {
        return Byte.toUnsignedInt(bytes.get(at));
    }
}
