package io.millrace.policy.internal;

import io.millrace.engine.Step;

/** A step and its inverse, for connections that may begin on either side. */
public record TwoWay(Step forward, Step backward) {
    public static TwoWay of(Step forward) {
        return new TwoWay(forward, forward.inverse());
    }

    /** The step for a connection whose first packet goes forward, or does not. */
    public Step from(boolean goesForward) {
        return goesForward ? forward : backward;
    }
}
