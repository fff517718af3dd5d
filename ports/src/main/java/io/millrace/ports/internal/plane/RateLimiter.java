package io.millrace.ports.internal.plane;

import java.util.Arrays;

/** One worker's limit on the messages of one kind that it makes for each link: 2,000 a second, in bursts of 256. */
final class RateLimiter {
    private static final long INTERVAL_NANOS = 500_000;
    private static final long BURST_NANOS = 256 * INTERVAL_NANOS;

    private final long[] theoreticalArrival;

    RateLimiter(int links) {
        theoreticalArrival = new long[links];
        Arrays.fill(theoreticalArrival, Long.MIN_VALUE);
    }

    boolean allows(int link, long now) {
        long next = Math.max(theoreticalArrival[link], now) + INTERVAL_NANOS;
        if (next - now > BURST_NANOS) {
            return false;
        }
        theoreticalArrival[link] = next;
        return true;
    }
}
