package io.millrace.engine;

import io.millrace.engine.internal.plan.Generations;

/**
 * Stands for data that many connections {@linkplain Decision#dependOn(Revision) depend on}, and that seldom changes.
 * Unlike a dependency key it costs their packets nothing, but a change revalidates them all, and connections with
 * different revisions share no plan. Safe for any thread, and for several engines.
 */
public sealed interface Revision permits Generations {
    static Revision create() {
        return new Generations();
    }

    /**
     * Has the layers asked again about each dependent connection, at its next packet. Call it after changing the data.
     * It takes no lock, so a layer or an action may call it.
     */
    void advance();
}
