package io.millrace.engine;

import java.util.Objects;
import java.util.function.Supplier;

/**
 * Names something that layers keep in an engine, so that all ports share it and it outlives a change of policy. Make
 * one, as a constant, and give it to {@link Decision#state} and {@link Engine#state}. Each engine makes its own value
 * at the first use, which is the one time that this locks and allocates. A value must be thread-safe. If it is a {@link
 * Metric.Source}, its metrics are among the engine's.
 */
public final class LayerState<S> {
    private final Supplier<? extends S> factory;

    private LayerState(Supplier<? extends S> factory) {
        this.factory = factory;
    }

    public static <S> LayerState<S> of(Supplier<? extends S> factory) {
        return new LayerState<>(Objects.requireNonNull(factory));
    }

    /** A new value, which is no engine's. */
    public S create() {
        return Objects.requireNonNull(factory.get());
    }
}
