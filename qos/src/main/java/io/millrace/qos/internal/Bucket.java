package io.millrace.qos.internal;

import java.math.BigInteger;
import org.jspecify.annotations.Nullable;

/**
 * A token bucket's rate and depth, in a unit that makes both a byte and a nanosecond whole numbers. Immutable.
 *
 * <p>A rate of R bit/s is R / 8e9 bytes a nanosecond. In lowest terms that fraction is {@link #unitsPerNano} over {@link
 * #unitsPerByte}, so tokens are counted with two multiplications, and nothing is ever rounded.
 */
public final class Bucket {
    public static final long MAX_BITS_PER_SECOND = 1_000_000_000_000_000L;

    /** The deepest bucket. A debt is at most two of these, which leaves a long's other bits for time to pass in. */
    static final long MAX_UNITS = 1L << 60;

    private static final long NANOBITS_PER_BYTE = 8_000_000_000L;
    /** The powers of two that fit {@link #MAX_UNITS} at 8e9 units a byte, and at 8e6. */
    private static final long MAX_BURST_AT_ANY_RATE = 128L << 20;

    private static final long MAX_BURST_AT_WHOLE_KILOBITS = 128L << 30;

    public final long bitsPerSecond;
    public final long burstBytes;

    final long unitsPerByte;
    final long unitsPerNano;
    final long depth;
    /** How long {@link #MAX_UNITS} take to arrive. */
    final long spanNanos;

    private final double nanosPerUnit;

    private Bucket(long bitsPerSecond, long burstBytes) {
        this.bitsPerSecond = bitsPerSecond;
        this.burstBytes = burstBytes;
        long common = BigInteger.valueOf(bitsPerSecond)
                .gcd(BigInteger.valueOf(NANOBITS_PER_BYTE))
                .longValue();
        unitsPerByte = NANOBITS_PER_BYTE / common;
        unitsPerNano = bitsPerSecond / common;
        depth = burstBytes * unitsPerByte;
        spanNanos = MAX_UNITS / unitsPerNano;
        nanosPerUnit = (1 + 1e-12) / unitsPerNano;
    }

    public static Bucket of(long bitsPerSecond, long burstBytes) {
        requireRate(bitsPerSecond);
        return new Bucket(bitsPerSecond, requireBurst(bitsPerSecond, burstBytes, 1));
    }

    public static long requireRate(long bitsPerSecond) {
        if (bitsPerSecond < 1 || bitsPerSecond > MAX_BITS_PER_SECOND) {
            throw new IllegalArgumentException(
                    "a rate must be from 1 bit/s to 1 Pbit/s, not " + bitsPerSecond + " bit/s");
        }
        return bitsPerSecond;
    }

    public static long maxBurstBytes(long bitsPerSecond) {
        return bitsPerSecond % 1000 == 0 ? MAX_BURST_AT_WHOLE_KILOBITS : MAX_BURST_AT_ANY_RATE;
    }

    static long requireBurst(long bitsPerSecond, long bytes, long least) {
        if (bytes < least || bytes > MAX_BURST_AT_WHOLE_KILOBITS) {
            throw new IllegalArgumentException("a burst must be from " + least + " to " + MAX_BURST_AT_WHOLE_KILOBITS
                    + " bytes (128 GiB), not " + bytes);
        }
        if (bytes > maxBurstBytes(bitsPerSecond)) {
            throw new IllegalArgumentException("a burst over 128 MiB needs a rate in whole kbit/s; round "
                    + bitsPerSecond + " bit/s, or lower the burst of " + bytes + " bytes");
        }
        return bytes;
    }

    /** The units that have arrived since the earliest time there is. It wraps, so only differences have meaning. */
    long clock(long nanos) {
        return (nanos - Long.MIN_VALUE) * unitsPerNano;
    }

    /** For what could never fit, a cost that does not, and does not overflow either. */
    long cost(int bytes) {
        return bytes <= burstBytes ? bytes * unitsPerByte : depth + 1;
    }

    long nanosFor(long units) {
        return (units + unitsPerNano - 1) / unitsPerNano;
    }

    /** No less than {@link #nanosFor}, and without its division. */
    long roughNanosFor(long units) {
        return (long) (units * nanosPerUnit) + 1;
    }

    /** Another bucket's tokens, which may be negative, in this one's units and no more than {@code most}. */
    long convert(long units, Bucket from, long most) {
        long bytes = Math.floorDiv(units, from.unitsPerByte);
        long limit = MAX_UNITS / unitsPerByte;
        long fraction = (long) ((double) Math.floorMod(units, from.unitsPerByte) * unitsPerByte / from.unitsPerByte);
        return Math.min(most, Math.max(-limit, Math.min(limit, bytes)) * unitsPerByte + fraction);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Bucket that && bitsPerSecond == that.bitsPerSecond && burstBytes == that.burstBytes;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(31 * bitsPerSecond + burstBytes);
    }
}
