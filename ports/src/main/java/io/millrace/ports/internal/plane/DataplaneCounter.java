package io.millrace.ports.internal.plane;

import java.util.Locale;

/** What workers count for each link, outside the engine. */
enum DataplaneCounter {
    ANSWERED(Family.DISCOVERY),
    ANNOUNCED(Family.DISCOVERY),
    ASKED(Family.DISCOVERY),
    /** Passed to other links without meeting the policy. */
    RELAYED(Family.DISCOVERY),
    /** Valid, and needing no answer. */
    HEARD(Family.DISCOVERY),

    PINGED(Family.ROUTING),
    FRAGMENTED(Family.ROUTING),

    /** Sent to another station's MAC, on a link where we are a router. */
    NOT_FOR_US(Family.DROPS),
    /** Sent to the gateway's own address, and not a ping. */
    NO_SERVICE(Family.DROPS),
    BAD_DISCOVERY(Family.DROPS),
    /** A question or a ping that was left unanswered to keep within the rate. */
    ANSWER_RATE(Family.DROPS),
    /** Its destination's MAC was not found in time, or there was no room to wait. */
    UNRESOLVED(Family.DROPS),
    /** Too long to leave here, and not to be split. */
    OVER_MTU(Family.DROPS),
    /** It arrived here, for a port that has no link. */
    NO_LINK(Family.DROPS),
    /** It arrived on a link whose port the policy no longer has. */
    NO_PORT(Family.DROPS),
    /** It was punted, and nobody handles exceptions. */
    NO_CONTROLLER(Family.DROPS),

    /** It had gathered during a pause, and was another process's to forward. */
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
