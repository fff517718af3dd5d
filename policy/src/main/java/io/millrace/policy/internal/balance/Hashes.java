package io.millrace.policy.internal.balance;

/** The hashes by which a backend is chosen. Engines of different releases share a virtual address, so they never change. */
final class Hashes {
    private Hashes() {}

    static long of(long high, long low, int port) {
        return mix(mix(mix(high) + low) + port);
    }

    /** The finaliser of SplitMix64. */
    static long mix(long value) {
        long mixed = (value ^ value >>> 30) * 0xbf58476d1ce4e5b9L;
        mixed = (mixed ^ mixed >>> 27) * 0x94d049bb133111ebL;
        return mixed ^ mixed >>> 31;
    }
}
