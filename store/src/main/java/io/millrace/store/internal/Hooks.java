package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The embedder's callbacks.
 *
 * @param forwarding null if it does not hand over
 */
public record Hooks(
        Consumer<StateException> onError, @Nullable Forwarding forwarding, Runnable onPredecessorStopped) {
    public record Forwarding(Runnable stop, Runnable resume) {}
}
