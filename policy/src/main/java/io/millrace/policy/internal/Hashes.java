package io.millrace.policy.internal;

/** Hashes of addresses. Engines of different releases choose a backend by them, so they must never change. */
public final class Hashes {
    private Hashes() {}

    public static long of(long high, long low, int port) {
        return mix(mix(mix(high) + low) + port);
    }

    /** The finaliser of SplitMix64. */
    public static long mix(long value) {
        long mixed = (value ^ value >>> 30) * 0xbf58476d1ce4e5b9L;
        mixed = (mixed ^ mixed >>> 27) * 0x94d049bb133111ebL;
        return mixed ^ mixed >>> 31;
    }
}
