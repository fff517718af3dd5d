package io.millrace.engine.internal.plan;

import io.millrace.parser.internal.Packet;

/** What a step does to each packet besides editing it: metering, shaping, copying. Workers call it, several at once. */
public interface Action {
    /** Gets the packet, parsed, as its step meets it. Returns 0 to go on, or a descriptor's result. */
    int run(Packet packet, Passage passage);
}
