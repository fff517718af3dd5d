package io.millrace.bench.race;

/** The hosts of bench/c/traffic.c. Each side of the race has its own, and the two share one round of packets. */
final class Traffic {
    // The phases.
    static final int OPEN = 0;
    static final int RUN = 1;
    static final int RESET = 2;

    /** In a round of the phase {@link #RESET}, this many RSTs are exact, and as many again are near. */
    static final int EXACT_RESETS = 32;

    private Traffic() {}

    /** Also opens the reference, with room for that many connections. Returns the address of the round's packets. */
    static native long open(int workload, int connections, int room);

    /** Writes a round, and returns how many packets it has: none once all connections are open. */
    static native int send(int side, int phase);

    /** Ends the process unless every packet of the round came out right. */
    static native void check(int side);
}
