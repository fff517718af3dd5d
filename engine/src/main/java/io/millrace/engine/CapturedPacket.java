package io.millrace.engine;

import io.millrace.engine.internal.observe.CapturedCopy;
import io.millrace.parser.Link;

/** A copy of a packet, from a {@link Capture}. Immutable. */
public sealed interface CapturedPacket permits CapturedCopy {
    /** The most that is kept of a packet. */
    int MAX_BYTES = 9216;

    enum Point {
        /** As it arrived. */
        INGRESS,
        /** As it leaves. */
        EGRESS,
        /** As it arrived; or, if the engine had held or made it, as it was by then. */
        DROP
    }

    Point point();

    /** Where it arrived, or at {@link Point#EGRESS} where it leaves. */
    Port port();

    Link link();

    /** By the engine's clock. */
    long timeNanos();

    /** A copy. */
    byte[] bytes();

    int wireLength();

    /** For a person, in lines: its verdict, the cache level, the layers' rulings, the changes, and its burst's stage times. */
    String trace();
}
