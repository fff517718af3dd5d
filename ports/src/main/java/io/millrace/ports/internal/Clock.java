package io.millrace.ports.internal;

import static io.millrace.ports.internal.Pcap.SECOND_NANOS;

import java.io.IOException;

/** Turns the timestamps of one pcapng interface into nanoseconds since the epoch. */
final class Clock {
    static final int MICROSECONDS = 6;

    private static final int BINARY = 0x80;
    private static final int MAX_DECIMAL_DIGITS = 18;
    private static final int MAX_BINARY_DIGITS = 62;
    /**
     * A bound on seconds. It is beyond pcap's range, so such a time is clamped, yet small enough that no sum overflows.
     */
    private static final long FAR_SECONDS = 1L << 33;

    private final boolean binary;
    private final int digits;
    private final long unitsPerSecond;
    private final long offsetSeconds;

    /** The unit is 10 to the minus {@code resolution} seconds; or 2 to the minus its low bits, if its top bit is set. */
    Clock(int resolution, long offsetSeconds) throws IOException {
        binary = (resolution & BINARY) != 0;
        digits = resolution & ~BINARY;
        if (digits > (binary ? MAX_BINARY_DIGITS : MAX_DECIMAL_DIGITS)) {
            throw new IOException(
                    "corrupt: an interface counts time in units of %d^-%d s".formatted(binary ? 2 : 10, digits));
        }
        long units = 1;
        for (int digit = 0; digit < digits; digit++) {
            units *= binary ? 2 : 10;
        }
        unitsPerSecond = units;
        this.offsetSeconds = Math.max(-FAR_SECONDS << 8, Math.min(offsetSeconds, FAR_SECONDS));
    }

    long nanos(long unsignedUnits) {
        long seconds = unsignedUnits >= 0
                ? unsignedUnits / unitsPerSecond
                : Long.divideUnsigned(unsignedUnits, unitsPerSecond);
        long fraction = unsignedUnits - seconds * unitsPerSecond;
        long shifted = Long.compareUnsigned(seconds, FAR_SECONDS << 9) > 0 ? FAR_SECONDS : seconds + offsetSeconds;
        return Pcap.clampTime(Math.max(-1, Math.min(shifted, FAR_SECONDS)) * SECOND_NANOS + fractionNanos(fraction));
    }

    private long fractionNanos(long fraction) {
        if (binary) {
            // Scaled to 63 bits, so that the high half of the 128-bit product is the answer.
            return Math.multiplyHigh(fraction << (63 - digits), 2 * SECOND_NANOS);
        }
        return unitsPerSecond <= SECOND_NANOS
                ? fraction * (SECOND_NANOS / unitsPerSecond)
                : fraction / (unitsPerSecond / SECOND_NANOS);
    }
}
