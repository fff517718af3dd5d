package io.millrace.ports.internal.plane;

import java.util.Locale;

/** What workers count for each link, outside the engine. */
enum DataplaneCounter {
    ANSWERED(Family.DISCOVERY),
    ANNOUNCED(Family.DISCOVERY),
    ASKED(Family.DISCOVERY),
    /** A discovery message that was relayed to other links, bypassing the policy. */
    RELAYED(Family.DISCOVERY),
    /** A valid discovery message that needed no reply. */
    HEARD(Family.DISCOVERY),

    PINGED(Family.ROUTING),
    FRAGMENTED(Family.ROUTING),

    /** Sent to another station's MAC, on a link where we are a router. */
    NOT_FOR_US(Family.DROPS),
    /** Sent to the gateway's own address, and not a ping. */
    NO_SERVICE(Family.DROPS),
    /** On a shared link, its tag is no port's, or would take it into another port's VLAN. */
    WRONG_VLAN(Family.DROPS),
    BAD_DISCOVERY(Family.DROPS),
    /** An ARP request, solicitation or ping that the rate limit left unanswered. */
    ANSWER_RATE(Family.DROPS),
    /** The MAC of its destination or next hop was not found in time, or there was no room to wait. */
    UNRESOLVED(Family.DROPS),
    /** A packet that exceeded this link's MTU and could not be fragmented. */
    OVER_MTU(Family.DROPS),
    /** It arrived here, for a port that has no link. */
    NO_LINK(Family.DROPS),
    /** It arrived on a link whose port the policy no longer has. */
    NO_PORT(Family.DROPS),
    /** It was punted, and nobody handles exceptions. */
    NO_CONTROLLER(Family.DROPS),

    /** A packet that queued up during a pause, while another process was forwarding. */
    DISCARDED(Family.ROUTING);

    enum Family {
        DISCOVERY("discovery_messages", "event", "ARP and neighbour discovery messages"),
        ROUTING("dataplane_packets", "event", "Packets that were dealt with outside the engine"),
        DROPS("dataplane_drops", "reason", "Packets dropped between the links and the engine");

        final String metric;
        final String label;
        final String help;

        Family(String metric, String label, String help) {
            this.metric = metric;
            this.label = label;
            this.help = help;
        }
    }

    final Family family;

    DataplaneCounter(Family family) {
        this.family = family;
    }

    String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
