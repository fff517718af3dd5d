package io.millrace.policy.internal;

import io.millrace.engine.Action;

/** An action that only looks at the packet. */
@FunctionalInterface
public interface Check extends Action {
    @Override
    default boolean isCheck() {
        return true;
    }
}
