package io.millrace.policy;

import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.plan.Action;
import io.millrace.engine.internal.plan.Step;

/**
 * Copies both directions of a connection, as they are on this layer's port side, to another port. A copy crosses that
 * port's layers outward, so a tap can have its own filter and tunnel, and then leaves on it from {@link
 * io.millrace.engine.Worker#poll}. It makes no connection, draws no answer, and is never copied again. What becomes of
 * it does not affect the original. Immutable.
 */
public final class Mirror implements Layer {
    private final Step copying;
    private final Rule match;

    private Mirror(Step copying, Rule match) {
        this.copying = copying;
        this.match = match;
    }

    /**
     * Copies everything. The port is looked up for each copy; while there is none, the copies are dropped as
     * {@code unknown-port}.
     *
     * @throws IllegalArgumentException if the name is blank
     */
    public static Mirror to(String port) {
        if (port.isBlank()) {
            throw new IllegalArgumentException("a mirror needs the name of a port");
        }
        return new Mirror(copyingTo(port), Rule.of(Match.any()));
    }

    /** A copy for only those connections whose first packet matches, in whichever direction. */
    public Mirror match(Match packets) {
        return new Mirror(copying, Rule.of(packets));
    }

    @Override
    public void decide(Decision decision) {
        Judgement judgement = Judgement.of(decision);
        if (!judgement.isMirrored() && judgement.matches(match)) {
            judgement.add(copying);
        }
    }

    private static Step copyingTo(String port) {
        Action copy = (packet, passage) -> {
            passage.mirror(packet, port);
            return 0;
        };
        return Step.calling(copy, copy);
    }
}
