package io.millrace.policy.internal;

import io.millrace.engine.internal.plan.Step;

/** A step and its inverse, for connections that may begin on either side. */
public record TwoWay(Step forward, Step backward) {
    public static TwoWay of(Step forward) {
        return new TwoWay(forward, forward.inverse());
    }
}
