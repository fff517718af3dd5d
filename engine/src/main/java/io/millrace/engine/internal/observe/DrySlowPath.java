package io.millrace.engine.internal.observe;

import io.millrace.engine.internal.slowpath.Demux;
import io.millrace.engine.internal.slowpath.Evaluator;
import io.millrace.engine.internal.slowpath.SlowPath;
import io.millrace.engine.internal.slowpath.Upcall;
import java.util.List;
import java.util.function.Supplier;

/**
 * A worker's slow path, wired so that it reserves nothing, counts nothing and leaves the table as it is.
 *
 * @param notes for a person: what a layer threw, and which connections were passed over
 */
public record DrySlowPath(
        Demux demux,
        SlowPath slowPath,
        Evaluator evaluator,
        DryFinder finder,
        Supplier<Upcall> upcalls,
        List<String> notes) {
    Upcall newUpcall() {
        return upcalls.get();
    }
}
