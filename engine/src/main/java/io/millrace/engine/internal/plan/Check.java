package io.millrace.engine.internal.plan;

import io.millrace.parser.internal.Packet;

/** An action that only looks at the packet, and so runs for an explanation too. */
public interface Check extends Action {
    /** 0 to go on, or a descriptor's result. */
    int test(Packet packet);

    @Override
    default int run(Packet packet, Passage passage) {
        return test(packet);
    }
}
