package io.millrace.policy.internal.qos;

import io.millrace.engine.Action;
import io.millrace.engine.Decision;
import io.millrace.engine.Match;
import io.millrace.engine.Traits;
import io.millrace.policy.Per;
import java.util.Objects;

/**
 * Which packets a layer limits, and which of them share a bucket. A layer is known by it from one policy to the next.
 *
 * @param keyed whether the user's key for each connection names its bucket, whatever {@code per} says
 */
public record Scope(boolean outbound, Selector selector, Per per, boolean keyed) {
    private static final long IPV4_MAPPED = 0xffffL << Integer.SIZE;

    public static Scope of(boolean outbound) {
        return new Scope(outbound, new Selector(Match.any()), Per.LAYER, false);
    }

    public Scope with(Match match) {
        return new Scope(outbound, new Selector(match), per, keyed);
    }

    public Scope with(Per sharing) {
        return new Scope(outbound, selector, Objects.requireNonNull(sharing), keyed);
    }

    public Scope byKey() {
        return new Scope(outbound, selector, per, true);
    }

    boolean hasOneBucket() {
        return per == Per.LAYER && !keyed;
    }

    boolean includes(Decision decision) {
        decision.declare(Traits.TRANSPARENT);
        return decision.hasIp() && selector.selects(decision, outbound);
    }

    boolean isPerConnection() {
        return per == Per.CONNECTION && !keyed;
    }

    /** With {@link #keyLow}, the name of an IP packet's bucket. */
    long keyHigh(Action.PacketInfo packet) {
        return per == Per.SOURCE && !keyed ? packet.srcHigh() : 0;
    }

    long keyLow(Action.PacketInfo packet) {
        if (isPerConnection()) {
            return packet.connection();
        }
        return per == Per.SOURCE && !keyed
                ? packet.srcLow() | (packet.ipVersion() == 4 ? IPV4_MAPPED : 0)
                : packet.key();
    }
}
