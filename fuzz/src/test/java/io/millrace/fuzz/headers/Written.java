package io.millrace.fuzz.headers;

import static io.millrace.parser.HeaderGroup.ABSENT;

import io.millrace.parser.Fragment;
import io.millrace.parser.HeaderGroup;
import io.millrace.parser.TunnelType;

/** What was written in one header group, and so what the parser must find. */
@SuppressWarnings("EnumOrdinal") // only compared with each other
final class Written {
    static final String FIELDS = "offsets of Ethernet, IP, transport and tunnel; tags, version, length, protocol, TTL, "
            + "source, destination, fragment, ports, ICMP type, queue pair, tunnel, id";

    int ethernetAt = ABSENT;
    int ipAt = ABSENT;
    int transportAt = ABSENT;
    int tunnelAt = ABSENT;
    int vlans;
    int ipVersion = ABSENT;
    int ipLength = ABSENT;
    int protocol = ABSENT;
    int ttl = ABSENT;
    long source;
    long destination;
    Fragment fragment = Fragment.WHOLE;
    int sourcePort = ABSENT;
    int destinationPort = ABSENT;
    int icmpType = ABSENT;
    int queuePair = ABSENT;
    TunnelType tunnel = TunnelType.NONE;
    long tunnelId = ABSENT;

    long[] values() {
        return new long[] {
            ethernetAt,
            ipAt,
            transportAt,
            tunnelAt,
            vlans,
            ipVersion,
            ipLength,
            protocol,
            ttl,
            source,
            destination,
            fragment.ordinal(),
            sourcePort,
            destinationPort,
            icmpType,
            queuePair,
            tunnel.ordinal(),
            tunnelId
        };
    }

    static long[] valuesOf(HeaderGroup g) {
        return new long[] {
            g.ethernetOffset(),
            g.ipOffset(),
            g.transportOffset(),
            g.tunnelOffset(),
            g.vlanCount(),
            g.ipVersion(),
            g.ipLength(),
            g.protocol(),
            g.ttl(),
            g.srcLow(),
            g.dstLow(),
            g.fragment().ordinal(),
            g.srcPort(),
            g.dstPort(),
            g.icmpType(),
            g.roceQueuePair(),
            g.tunnel().ordinal(),
            g.tunnelId()
        };
    }
}
