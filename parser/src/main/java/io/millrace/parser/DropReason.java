package io.millrace.parser;

import java.util.Locale;

/** Why a packet was dropped. Later releases may add reasons. */
public enum DropReason {
    // Malformed: see the ParseStatus of the same name.
    TRUNCATED_ETHERNET,
    TOO_MANY_VLANS,
    TRUNCATED_IP,
    BAD_IP_HEADER,
    BAD_FRAGMENT,
    TRUNCATED_TRANSPORT,
    BAD_TRANSPORT_HEADER,
    TRUNCATED_TUNNEL,

    /** It arrived on a port that the engine does not have. */
    UNKNOWN_PORT,
    /** It came from the uplink and no port owns it. */
    NO_OWNER,
    /** A layer refused it. */
    DENIED,
    /** A layer refused it, and told the sender. */
    REJECTED,
    /** A layer threw an exception. */
    LAYER_FAILED,
    /** Its layers asked for more actions than a flow can hold. */
    TOO_MANY_ACTIONS,
    /** The engine has its maximum of connections. */
    TABLE_FULL,
    /** The port has its maximum of connections. */
    PORT_LIMIT,
    /** Its replies could not be told from another connection's. */
    REPLY_CLASH,
    /** Other workers kept changing its connection. */
    CONTENDED,
    /** A reply to an address and port that its connection no longer has. */
    CONNECTION_MOVED,
    /** An ICMP error, or a packet for a NAT pool, that belongs to no connection. */
    NO_CONNECTION,
    /** An ICMP error with a wrong checksum or an unusable quote. */
    BAD_ICMP_ERROR,
    /** A TCP segment outside the window, on a strict port. */
    OUT_OF_WINDOW,
    NAT_PORTS_EXHAUSTED,
    /** Its source address has as many NAT ports as it may. */
    NAT_SOURCE_LIMIT,
    NO_BACKEND,
    /** The exception queue, or the port's share of it, is full. */
    EXCEPTION_QUEUE_FULL,
    /** There is no room to hold or copy it. */
    BUFFER_FULL,
    /** It was waiting in a worker that was closed. */
    WORKER_CLOSED,
    /** The first fragment of its datagram did not come in time. */
    FRAGMENT_TIMEOUT,

    /** A program's {@code drop} instruction. */
    MICROCODE,
    /** A program needs a header that it lacks. */
    MISSING_HEADER,
    /** The rewrite needs bytes that the capture cut off. */
    INCOMPLETE,
    TTL_EXPIRED,
    NO_HEADROOM,
    /** Over the MTU, and it may not be fragmented. */
    TOO_BIG,
    /** It has no equivalent after translation. */
    UNTRANSLATABLE,
    /** No tunnel peer serves its destination. */
    NO_PEER,
    /** It is not in the port's tunnel: another type, id or endpoint, or none. */
    WRONG_TUNNEL,
    /** Its tunnel header is a control message, or has a critical option or version that is not understood. */
    TUNNEL_OPTION,
    /** Wrapping it would make more than three header groups. */
    TOO_DEEP,
    /** Congestion was marked outside a packet that cannot carry the mark (RFC 6040). */
    ECN_NOT_CAPABLE,
    /** Over a meter's rate. */
    METERED,
    SHAPER_QUEUE_FULL,
    /** It has an address that a router must not forward, such as a loopback or link-local one. */
    MARTIAN,
    /** It would open or change a connection, and its IPv4 header or TCP checksum is wrong. */
    BAD_CHECKSUM,
    /** Its source route would take it to another host than the one that a filter sees. */
    SOURCE_ROUTE,
    /** It would overwrite another fragment of its datagram, which a filter has passed. */
    FRAGMENT_OVERLAP,
    /**
     * Its source is not among its port's sources; or it came from the uplink, and another port of the network owns it.
     */
    SPOOFED,
    /** It is in the port's tunnel, but from an endpoint that the tunnel does not hear. */
    UNKNOWN_PEER,
    /** It would open a connection to an address that a NAT hides. */
    HIDDEN_ADDRESS,
    /** It is for a balancer's virtual address, and for none of its services. */
    NO_LISTENER,
    /** Its connection needs a new combination of programs, and the engine has its maximum in use. */
    TOO_MANY_PROGRAMS,
    /** No branch has a prefix that holds its far end. */
    NO_BRANCH,
    /** It lacks the VLAN tag of the port that it arrived on. */
    WRONG_VLAN,
    /** It ends here, and a layer has answered it, as a router answers a ping. */
    ANSWERED;

    private final String label = name().toLowerCase(Locale.ROOT).replace('_', '-');

    /** The name in reports and counters, such as {@code table-full}. */
    public String label() {
        return label;
    }
}
