package io.millrace.policy;

/** Which packets share a bucket of a {@link Meter} or a {@link Shaper}. Ports never share one. */
public enum Per {
    /** All that the layer applies to. */
    LAYER,
    /** Those with one source address, as the layer sees the packets that it limits. */
    SOURCE,
    /** Those of one connection. Packets that have none share a bucket. */
    CONNECTION
}
