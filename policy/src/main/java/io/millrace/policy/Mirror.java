package io.millrace.policy;

import io.millrace.engine.Action;
import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.Step;
import io.millrace.engine.Traits;
import java.util.Objects;

/**
 * Copies both directions of a connection, as they are on this layer's port side, to another port. A copy crosses that
 * port's layers outward, so a tap can have its own filter and tunnel, and then leaves on it from {@link
 * io.millrace.engine.Worker#poll}. It makes no connection, draws no answer, and is never copied again. What becomes of
 * it does not affect the original. Immutable.
 */
public final class Mirror implements Layer {
    private final Step copying;
    private final Match match;

    private Mirror(Step copying, Match match) {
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
        return new Mirror(copyingTo(port), Match.any());
    }

    /** A copy for only those connections whose first packet matches, in whichever direction. */
    public Mirror match(Match packets) {
        return new Mirror(copying, Objects.requireNonNull(packets));
    }

    @Override
    public Traits traits() {
        return Traits.TRANSPARENT;
    }

    @Override
    public void decide(Decision decision) {
        decision.declare(Traits.TRANSPARENT);
        if (!decision.isMirrored() && decision.matches(match)) {
            decision.run(copying);
        }
    }

    private static Step copyingTo(String port) {
        Action copy = call -> {
            call.mirror(port);
            return null;
        };
        return Step.calling(copy, copy);
    }
}
