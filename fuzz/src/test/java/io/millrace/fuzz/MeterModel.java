package io.millrace.fuzz;

import io.millrace.qos.Colour;
import java.math.BigInteger;

/** Section 3 of RFC 2697 and of RFC 2698, with tokens as unbounded numbers of nanobits, and so exact. */
final class MeterModel {
    private final long rate;
    /** 0 for a single rate. */
    private final long peakRate;

    private final BigInteger burst;
    private final BigInteger secondBurst;
    private BigInteger committed;
    private BigInteger second;
    private long latest = Long.MIN_VALUE;

    MeterModel(long rate, long burstBytes, long peakRate, long secondBurstBytes) {
        this.rate = rate;
        this.peakRate = peakRate;
        committed = burst = nanobits(burstBytes);
        second = secondBurst = nanobits(secondBurstBytes);
    }

    static BigInteger nanobits(long bytes) {
        return BigInteger.valueOf(bytes).multiply(BigInteger.valueOf(8_000_000_000L));
    }

    static BigInteger earned(long rate, long from, long to) {
        return BigInteger.valueOf(to).subtract(BigInteger.valueOf(from)).multiply(BigInteger.valueOf(rate));
    }

    boolean wouldBeGreen(int bytes, long now) {
        refill(now);
        return committed.compareTo(nanobits(bytes)) >= 0 && (peakRate == 0 || second.compareTo(nanobits(bytes)) >= 0);
    }

    Colour colour(int bytes, Colour arriving, long now) {
        BigInteger size = nanobits(bytes);
        if (wouldBeGreen(bytes, now) && arriving == Colour.GREEN) {
            committed = committed.subtract(size);
            second = peakRate == 0 ? second : second.subtract(size);
            return Colour.GREEN;
        }
        if (arriving != Colour.RED && second.compareTo(size) >= 0) {
            second = second.subtract(size);
            return Colour.YELLOW;
        }
        return Colour.RED;
    }

    private void refill(long now) {
        if (now > latest) {
            BigInteger filled = committed.add(earned(rate, latest, now));
            committed = filled.min(burst);
            second = second.add(peakRate == 0 ? filled.subtract(committed) : earned(peakRate, latest, now))
                    .min(secondBurst);
            latest = now;
        }
    }
}
