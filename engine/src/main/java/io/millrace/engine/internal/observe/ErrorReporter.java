package io.millrace.engine.internal.observe;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Counts and passes on what layers and callbacks throw on one worker. */
public record ErrorReporter(
        WorkerCounters counters, @Nullable Consumer<Throwable> handler) implements Consumer<Throwable> {
    @Override
    public void accept(Throwable error) {
        counters.increment(Count.ERRORS);
        Throwable unhandled = error;
        if (handler != null) {
            try {
                handler.accept(error);
                return;
            } catch (Throwable e) {
                unhandled = e;
            }
        }
        long errors = counters.get(Count.ERRORS);
        if (Long.bitCount(errors) == 1) {
            System.getLogger("io.millrace.engine")
                    .log(System.Logger.Level.ERROR, "a layer or callback failed (" + errors + " so far)", unhandled);
        }
    }
}
