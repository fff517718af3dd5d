package io.millrace.bench;

/** Work that is set up once and then repeated, a burst at a time, on one thread. */
interface Workload extends AutoCloseable {
    int BURST = 32;

    /** Does {@link #BURST} operations, and throws if any of them goes wrong. */
    void burst();

    /** Throws if the run as a whole was not what it claims to be. */
    default void verify() {}

    @Override
    default void close() {}

    static void require(boolean condition, String failure) {
        if (!condition) {
            throw new IllegalStateException("the run is void: " + failure);
        }
    }
}
