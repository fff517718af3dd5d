package io.millrace.policy.internal.qos;

import io.millrace.engine.Action;
import io.millrace.engine.Decision;
import io.millrace.engine.Match;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.policy.Per;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Which packets a layer limits, and which of them share a bucket. A layer is known by it from one policy to the next.
 *
 * @param keyed whether the user's key for each connection names its bucket, whatever {@code per} says
 * @param branch the prefix under which the layer stands, if any, so that equal layers in two branches share nothing
 */
public record Scope(
        boolean outbound,
        Selector selector,
        Per per,
        boolean keyed,
        @Nullable Prefix branch) {
    private static final long IPV4_MAPPED = 0xffffL << Integer.SIZE;

    public static Scope of(boolean outbound) {
        return new Scope(outbound, new Selector(Match.any()), Per.LAYER, false, null);
    }

    public Scope with(Match match) {
        return new Scope(outbound, new Selector(match), per, keyed, branch);
    }

    public Scope with(Per sharing) {
        return new Scope(outbound, selector, Objects.requireNonNull(sharing), keyed, branch);
    }

    public Scope byKey() {
        return new Scope(outbound, selector, per, true, branch);
    }

    public Scope under(Prefix prefix) {
        return new Scope(outbound, selector, per, keyed, prefix);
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
