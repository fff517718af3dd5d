package io.millrace.policy.internal.qos;

import io.millrace.engine.Match;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.match.Rule;
import io.millrace.parser.internal.Tuple;
import org.jspecify.annotations.Nullable;

/**
 * A match that picks connections to limit in one direction. It takes one whose first packet matches, as other layers do.
 * Where the limited packets are the replies it also takes one whose replies match, or else a limit on what a host sends
 * would not hold when others call it.
 */
public final class Selector {
    private static final int ECHO_REPLY_V4 = 0;
    private static final int ECHO_REPLY_V6 = 129;

    private final Match match;
    private final Rule rule;

    Selector(Match match) {
        this.match = match;
        rule = Rule.of(match);
    }

    boolean selects(Judgement judgement, boolean outbound) {
        return judgement.matches(rule) || (judgement.isOutbound() != outbound && matchesReply(judgement.view()));
    }

    /** Turns the view round and back, to spare a copy. A reply's queue pair cannot be foreseen. */
    private boolean matchesReply(Tuple packet) {
        int icmpType = packet.icmpType;
        int roceQp = packet.roceQp;
        int echoReply = packet.ipVersion == 4 ? ECHO_REPLY_V4 : ECHO_REPLY_V6;
        packet.reverse();
        packet.icmpType = packet.echo == Tuple.ECHO_REPLY ? echoReply : Tuple.ABSENT;
        packet.roceQp = Tuple.ABSENT;
        boolean matches = rule.matches(packet);
        packet.reverse();
        packet.icmpType = icmpType;
        packet.roceQp = roceQp;
        return matches;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Selector that && match.equals(that.match);
    }

    @Override
    public int hashCode() {
        return match.hashCode();
    }
}
