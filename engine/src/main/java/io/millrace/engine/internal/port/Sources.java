package io.millrace.engine.internal.port;

import io.millrace.engine.Match;
import io.millrace.engine.Prefix;
import io.millrace.engine.internal.match.MatchContext;
import io.millrace.engine.internal.match.Rule;
import io.millrace.parser.internal.Tuple;

/** The addresses that a port may send from. Immutable. */
public final class Sources {
    private static final Prefix LINK_LOCAL = Prefix.of("fe80::/10");

    private final Rule allowed;

    Sources(Match allowed) {
        this.allowed = Rule.of(allowed);
    }

    /** A frame that is not IP has no source to check. */
    public boolean permit(Tuple packet, MatchContext context) {
        return packet.ipVersion == 0 || isDiscoveryOnLink(packet) || allowed.matches(packet, context);
    }

    /** Hosts probe their neighbours from a link-local address, and for duplicates from none. */
    private static boolean isDiscoveryOnLink(Tuple packet) {
        return packet.has(Tuple.DISCOVERY)
                && ((packet.srcHigh | packet.srcLow) == 0 || LINK_LOCAL.contains(6, packet.srcHigh, packet.srcLow));
    }
}
