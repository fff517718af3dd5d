package io.millrace.policy.internal.qos;

import io.millrace.engine.Decision;
import io.millrace.engine.Match;
import org.jspecify.annotations.Nullable;

/**
 * A match that picks connections to limit in one direction. It takes one whose first packet matches, as other layers do. Where the
 * limited packets are the replies it also takes one whose replies match, or else a limit on what a host sends would not hold when
 * others call it.
 *
 * @param hash the match's, which is slow to work out and is wanted for every new connection
 */
public record Selector(Match match, int hash) {
    Selector(Match match) {
        this(match, match.hashCode());
    }

    boolean selects(Decision decision, boolean outbound) {
        return decision.matches(match) || (decision.isOutbound() != outbound && decision.replyMatches(match));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Selector that && hash == that.hash && match.equals(that.match);
    }

    @Override
    public int hashCode() {
        return hash;
    }
}
