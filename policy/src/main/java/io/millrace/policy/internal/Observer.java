package io.millrace.policy.internal;

import io.millrace.engine.Action;
import io.millrace.parser.DropReason;
import org.jspecify.annotations.Nullable;

/** An action that takes note of a connection's packets, and lets them all pass: its {@link #tryConform} returns true. */
public interface Observer extends Check, Action.Policer {
    /** An explanation has no connection, and must leave no trace. */
    @Override
    default @Nullable DropReason run(Call call) {
        if (call.connection() != 0) {
            tryConform(call);
        }
        return null;
    }
}
