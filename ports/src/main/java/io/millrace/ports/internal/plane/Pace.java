package io.millrace.ports.internal.plane;

import java.util.Arrays;

/** One worker's limit on the messages of one kind that it makes for each link: 2,000 a second, in bursts of 256. */
final class Pace {
    private static final long INTERVAL_NANOS = 500_000;
    private static final long BURST_NANOS = 256 * INTERVAL_NANOS;

    private final long[] paidUntil;

    Pace(int links) {
        paidUntil = new long[links];
        Arrays.fill(paidUntil, Long.MIN_VALUE);
    }

    boolean allows(int link, long now) {
        long paid = Math.max(paidUntil[link], now) + INTERVAL_NANOS;
        if (paid - now > BURST_NANOS) {
            return false;
        }
        paidUntil[link] = paid;
        return true;
    }
}
