package io.millrace.bench.race;

/** The dataplane of bench/c/reference.c. */
final class Reference {
    private Reference() {}

    /** Forwards the round that {@link Traffic} wrote last. */
    static native void forward(long nowNanos);

    /** How many connections were reset, or -1 if a segment was ever out of its window. */
    static native long resets();
}
