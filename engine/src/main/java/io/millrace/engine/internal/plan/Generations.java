package io.millrace.engine.internal.plan;

import io.millrace.engine.Revision;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;

/** A {@link Revision} is a series of generations, each retired when the next begins. */
public final class Generations implements Revision {
    private final AtomicReference<Generation> current = new AtomicReference<>(new Generation());

    public Generation current() {
        return Objects.requireNonNull(current.get());
    }

    @Override
    public void advance() {
        Objects.requireNonNull(current.getAndSet(new Generation())).retire();
    }
}
