package io.millrace.engine.internal.observe;

import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** An engine's open captures. Workers read the array once a call, which is all that capturing costs while it is off. */
public final class Taps {
    private static final int MAX_OPEN = 4;

    private volatile Tap[] open = {};

    /** Never changed once it is published. */
    public Tap[] current() {
        return open;
    }

    public synchronized Tap open(Selection selection, LongSupplier stopwatch, int workers) {
        if (open.length == MAX_OPEN) {
            throw new IllegalStateException(MAX_OPEN + " captures are open already; close one");
        }
        Tap tap = new Tap(this, selection, stopwatch, workers);
        open = Stream.concat(Stream.of(open), Stream.of(tap)).toArray(Tap[]::new);
        return tap;
    }

    synchronized void remove(Tap tap) {
        open = Stream.of(open).filter(other -> other != tap).toArray(Tap[]::new);
    }
}
