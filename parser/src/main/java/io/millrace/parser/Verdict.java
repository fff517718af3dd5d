package io.millrace.parser;

/** What became of a packet. */
public enum Verdict {
    /** Not processed yet. */
    NONE,
    /** Send it, as it now is, on {@link Burst#egress}. */
    FORWARD,
    /** Discard it; {@link Burst#dropReason} says why. */
    DROP,
    /** The engine took a copy, which a later poll hands back, perhaps in fragments. */
    HOLD,
    /** A copy is in the exception queue, for a controller. */
    PUNT
}
