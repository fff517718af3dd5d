package io.millrace.cli.report;

import io.millrace.parser.DropReason;
import java.util.Arrays;

/** What each drop reason means to an operator, and how to fix it. */
public final class DropAdvice {
    private DropAdvice() {}

    /** The advice for a drop reason of the engine or of a link, or an empty string for an unknown one. */
    public static String of(String label) {
        return Arrays.stream(DropReason.values())
                .filter(reason -> reason.label().equals(label))
                .findFirst()
                .map(DropAdvice::of)
                .orElseGet(() -> outsideTheEngine(label));
    }

    public static String of(DropReason reason) {
        return switch (reason) {
            case TRUNCATED_ETHERNET, TRUNCATED_IP, TRUNCATED_TRANSPORT, TRUNCATED_TUNNEL ->
                "the packet is shorter than its headers say";
            case BAD_IP_HEADER, BAD_FRAGMENT, BAD_TRANSPORT_HEADER -> "a header is malformed";
            case TOO_MANY_VLANS -> "more than 4 VLAN tags";
            case UNKNOWN_PORT -> "the policy has no such port";
            case NO_OWNER -> "no port's 'owns' matches it";
            case DENIED -> "a rule denies it, and the sender is not told";
            case REJECTED -> "a rule rejects it, and the sender is told";
            case LAYER_FAILED -> "a layer failed; see the process's log";
            case TOO_MANY_ACTIONS -> "its layers ask for more than a flow can hold";
            case TOO_MANY_PROGRAMS -> "the engine has its maximum of different programs in use";
            case TABLE_FULL -> "the table is full; 'millrace service grow N' makes room";
            case PORT_LIMIT -> "the port is at its 'max_connections'";
            case REPLY_CLASH -> "its replies would look like another connection's";
            case CONTENDED -> "other workers kept changing its connection";
            case CONNECTION_MOVED -> "a reply to a translation that a reload changed";
            case NO_CONNECTION -> "it answers nothing; its connection may have timed out";
            case BAD_ICMP_ERROR -> "an ICMP error with a bad checksum or quote";
            case OUT_OF_WINDOW -> "outside the TCP window, and the port has 'tcp: strict'";
            case NAT_PORTS_EXHAUSTED ->
                "the NAT has no free port, or the host's address no free 'block'; widen 'pool' or 'ports'";
            case NAT_SOURCE_LIMIT -> "the host has used its 'ports_per_source'";
            case NO_BACKEND -> "the service has no backend that is up and has a weight";
            case EXCEPTION_QUEUE_FULL -> "punted faster than the controller reads";
            case BUFFER_FULL -> "no room to hold or copy it";
            case WORKER_CLOSED -> "it was being held when forwarding stopped";
            case FRAGMENT_TIMEOUT -> "its first fragment never came";
            case MICROCODE -> "a 'microcode' layer dropped it";
            case MISSING_HEADER -> "a layer needs a header that it lacks";
            case INCOMPLETE -> "the capture cut off bytes that the rewrite needs";
            case TTL_EXPIRED -> "a routing loop, or traceroute";
            case NO_HEADROOM -> "no room in front of it for new headers";
            case TOO_BIG -> "over the MTU; see the tunnel's or the route's 'mtu' and 'clamp_mss'";
            case WRONG_VLAN -> "its tag is not the 'vlan' of a port on its link";
            case ANSWERED -> "it was for the gateway itself, which has answered it";
            case UNTRANSLATABLE -> "it has no equivalent in the other IP family, or no port that a NAT can map";
            case NO_BRANCH -> "no prefix of the 'branch' holds its far end; 0.0.0.0/0 and ::/0 take the rest";
            case NO_PEER -> "none of the tunnel's 'peers' covers its destination";
            case WRONG_TUNNEL -> "not of the tunnel's 'type', 'vni' and 'local'";
            case TUNNEL_OPTION -> "a tunnel option or version that is not understood";
            case TOO_DEEP -> "wrapping it would nest too many tunnels";
            case ECN_NOT_CAPABLE -> "congestion was marked on a packet that cannot carry it";
            case METERED -> "over a meter's 'rate'";
            case SHAPER_QUEUE_FULL -> "over a shaper's 'rate' for longer than its 'queue' holds";
            case MARTIAN -> "a router must not forward its source or destination";
            case BAD_CHECKSUM -> "it was corrupted on its way here";
            case SOURCE_ROUTE -> "a filter passes no source-routed packet";
            case FRAGMENT_OVERLAP -> "a filter passes no fragment that overlaps another";
            case SPOOFED ->
                "its source is not in its port's 'sources', or is from the uplink and owned by a port of the network";
            case UNKNOWN_PEER -> "its sender is not in the tunnel's 'peers', 'flood' or 'accept'";
            case HIDDEN_ADDRESS -> "the NAT hides its destination; add a forward or an 'allow' rule";
            case NO_LISTENER -> "it is for a balancer's address, but not for a 'vip' port";
        };
    }

    private static String outsideTheEngine(String label) {
        return switch (label) {
            case "rx-kernel-drops" -> "packets come faster than they are read; try more --workers";
            case "rx-too-long" -> "longer than the port's buffers; check the sender's MTU and offloads";
            case "rx-bad-offload" -> "an offloaded frame that could not be segmented or checksummed";
            case "rx-abandoned" -> "still unread when the interface went";
            case "tx-full" -> "the interface sends more slowly than packets come";
            case "tx-too-long", "over-mtu" -> "longer than this link's MTU";
            case "tx-link-down" -> "the link was down or gone";
            case "tx-refused" -> "too short, of the wrong link type, or refused by the kernel";
            case "not-for-us" -> "sent to another MAC, or to a group";
            case "no-service" -> "sent to the gateway itself, which answers only pings";
            case "unresolved" -> "its host or next hop does not answer ARP or neighbour discovery";
            case "bad-discovery" -> "malformed ARP or neighbour discovery";
            case "answer-rate" -> "questions or pings came faster than they are answered";
            case "no-port" -> "a reload removed its port";
            case "no-link" -> "bound for a port that has no --port";
            case "no-controller" -> "a rule punts it, and there is no controller";
            default -> "";
        };
    }
}
