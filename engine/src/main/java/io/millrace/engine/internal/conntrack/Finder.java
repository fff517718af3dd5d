package io.millrace.engine.internal.conntrack;

import io.millrace.engine.internal.plan.Plan;
import org.jspecify.annotations.Nullable;

/** How the slow path reads the table. The real one tidies as it goes; an explanation's leaves everything as it is. */
public interface Finder {
    /** Tries of anything that only another worker's interference can undo. */
    int MAX_ATTEMPTS = 16;

    /** The slot, protected, of the live flow that has a key; or {@link Connections#NONE}. */
    int find(Connections table, FlowKey key, int hazard);

    /** Whether a protected slot that the burst's lookup found still has a live flow. */
    default boolean isUsable(Connections table, int slot) {
        return false;
    }

    /** As {@link Connections#currentPlan}. */
    default @Nullable Plan currentPlan(Connections table, int index) {
        return table.currentPlan(index);
    }
}
