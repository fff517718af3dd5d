package io.millrace.qos.internal;

import static io.millrace.hash.internal.Memory.casLong;
import static io.millrace.hash.internal.Memory.getLongVolatile;

import io.millrace.hash.internal.Memory;
import io.millrace.qos.Colour;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The three-colour markers of RFC 2697 and RFC 2698, over a state that any thread may use. Immutable.
 *
 * <pre>
 *  0       8        16          24                 32
 *  | epoch | latest | committed | peak, or excess |
 * </pre>
 *
 * <p>A bucket is one word, its <i>mark</i>: the reading of its {@link Bucket#clock} at which it will be full again, as in
 * ATM's generic cell rate algorithm. The mark less the clock is its <i>debt</i>. Refilling is then no operation at all,
 * and taking tokens is one CAS. A CAS fails only because another succeeded.
 *
 * <p>The clock wraps, so a mark means something only near its own time. The <i>epoch</i> says when that was: no charge is
 * made more than one span after it, and a thread that is later than that first brings the marks up to date and then moves
 * the epoch. <i>Latest</i> is the latest time seen. It is written without a CAS, since a race leaves it at some time that
 * has been seen, and an early time only finds fewer tokens. Both are offset so that zero is the distant past.
 *
 * <p>RFC 2697's excess bucket has no clock, and its word is its debt. Whoever moves the committed mark past tokens that
 * overflowed pays them into it.
 *
 * <p>Letting each thread hold some tokens would save the CAS, but would refuse packets while tokens lie unused. Charging
 * a whole burst with one {@link #tryGreen} saves as much, and is exact.
 */
public final class Marker {
    public static final int STATE_BYTES = 32;

    private static final int EPOCH = 0;
    private static final int LATEST = EPOCH + Long.BYTES;
    private static final int COMMITTED = LATEST + Long.BYTES;
    private static final int PEAK = COMMITTED + Long.BYTES;
    private static final int EXCESS = PEAK;

    /** One span in which to charge and two of debt, so after four every bucket is surely full. */
    private static final int SPANS_TO_FILL = 4;

    private static final long WRONG_CLOCK_NANOS = 600_000_000_000L;
    private static final long MAX_DEBT = 2 * Bucket.MAX_UNITS;
    private static final long REFUSED = -1;

    public final Bucket committed;

    private final @Nullable Bucket peak;
    private final long excessBytes;
    private final long spanNanos;

    private Marker(Bucket committed, @Nullable Bucket peak, long excessBytes) {
        Memory.requireAccess();
        this.committed = committed;
        this.peak = peak;
        this.excessBytes = excessBytes;
        spanNanos = peak == null ? committed.spanNanos : Math.min(committed.spanNanos, peak.spanNanos);
    }

    public static Marker singleRate(Bucket committed, long excessBytes) {
        return new Marker(committed, null, Bucket.requireBurst(committed.bitsPerSecond, excessBytes, 0));
    }

    public static Marker twoRate(Bucket committed, Bucket peak) {
        if (peak.bitsPerSecond < committed.bitsPerSecond) {
            throw new IllegalArgumentException("the peak rate, " + peak.bitsPerSecond
                    + " bit/s, is below the committed rate, " + committed.bitsPerSecond + " bit/s; raise it");
        }
        return new Marker(committed, peak, 0);
    }

    public static Marker plain(long bitsPerSecond, long burstBytes) {
        return singleRate(Bucket.of(bitsPerSecond, burstBytes), 0);
    }

    public boolean isTwoRate() {
        return peak != null;
    }

    public boolean hasExcess() {
        return excessBytes != 0;
    }

    /** Section 3 of each RFC. Colour-blind is the same as every packet arriving green. */
    public Colour colour(long at, int bytes, Colour arriving, long now) {
        if (arriving == Colour.RED || (peak != null && !take(at, PEAK, peak, bytes, now))) {
            advance(at, now);
            return Colour.RED;
        }
        if (arriving == Colour.GREEN && take(at, COMMITTED, committed, bytes, now)) {
            return Colour.GREEN;
        }
        return peak != null || takeExcess(at, bytes, now) ? Colour.YELLOW : Colour.RED;
    }

    /** Charges bytes that are green, and no others. */
    public boolean tryGreen(long at, int bytes, long now) {
        return peak == null ? take(at, COMMITTED, committed, bytes, now) : takeBoth(at, peak, bytes, now);
    }

    /**
     * As {@link #tryGreen} for one bucket, at the very time that it last saw, which is how most of a burst's packets come. False, with
     * nothing charged, says nothing of the colour.
     */
    public boolean tryGreenAgain(long at, int bytes, long now) {
        // Worked out first, since the JIT compiler reads every field again after a volatile read.
        long clock = committed.clock(now);
        long room = peak == null && !hasExcess() ? committed.depth : -1;
        long cost = committed.cost(bytes);
        long span = spanNanos;
        long mark = getLongVolatile(at + COMMITTED); // before the times, as in charge
        long debt = Math.max(0, mark - clock) + cost;
        long epoch = timeAt(at + EPOCH);
        return debt <= room
                && timeAt(at + LATEST) == now
                && now >= epoch
                && Long.compareUnsigned(now - epoch, span) <= 0
                && casLong(at + COMMITTED, mark, clock + debt);
    }

    /** Whether the committed bucket has these tokens. */
    public boolean holds(long at, int bytes, long now) {
        long time = advance(at, now);
        return debt(at, COMMITTED, committed, time) + committed.cost(bytes) <= committed.depth;
    }

    /**
     * Takes committed tokens whether or not they have arrived, and returns the time by which they will have. So threads
     * that wait for one bucket are served in turn. A debt too large to count is waited out, and not added to.
     */
    public long reserve(long at, int bytes, long now) {
        long debt = charge(at, COMMITTED, committed, bytes * committed.unitsPerByte, MAX_DEBT, now);
        if (debt == REFUSED) {
            return after(advance(at, now), committed.nanosFor(MAX_DEBT));
        }
        return debt <= committed.depth ? now : after(advance(at, now), committed.nanosFor(debt - committed.depth));
    }

    /** A time by which every bucket will be full, and the state as good as zeros, even if it is first charged these bytes. */
    public long fullAt(long at, int bytes, long now) {
        long time = advance(at, now);
        long debt = debt(at, COMMITTED, committed, time) + bytes * committed.unitsPerByte;
        if (peak == null) {
            return after(time, committed.roughNanosFor(debt + getLongVolatile(at + EXCESS)));
        }
        long peakDebt = debt(at, PEAK, peak, time) + bytes * peak.unitsPerByte;
        return after(time, Math.max(committed.roughNanosFor(debt), peak.roughNanosFor(peakDebt)));
    }

    /** Starts again, full, if the latest time seen is so far ahead that it was wrong: nothing would refill until then. */
    public boolean forgetWrongTime(long at, long now) {
        long latest = timeAt(at + LATEST);
        boolean wrong = latest > now && Long.compareUnsigned(latest - now, WRONG_CLOCK_NANOS) > 0;
        for (int word = 0; wrong && word < STATE_BYTES; word += Long.BYTES) {
            Memory.putLongRelease(at + word, 0);
        }
        return wrong;
    }

    /** Gives a zeroed state, not yet shared, the tokens that another marker's had at its last packet, as far as they fit. */
    public void inherit(long at, Marker old, long from) {
        long time = old.advance(from, Long.MIN_VALUE);
        Memory.putLong(at + EPOCH, time - Long.MIN_VALUE);
        Memory.putLong(at + LATEST, time - Long.MIN_VALUE);
        Memory.putLong(at + COMMITTED, markLike(committed, old.committed, from, COMMITTED, time));
        if (peak != null) {
            Memory.putLong(at + PEAK, old.peak == null ? peak.clock(time) : markLike(peak, old.peak, from, PEAK, time));
        } else if (hasExcess() && old.hasExcess()) {
            long tokens = old.excessDepth() - getLongVolatile(from + EXCESS);
            Memory.putLong(at + EXCESS, excessDepth() - committed.convert(tokens, old.committed, excessDepth()));
        }
    }

    /** Saturates just short of {@link Long#MAX_VALUE}, which as a deadline means never. */
    public static long after(long time, long nanos) {
        return time < Long.MAX_VALUE - 1 - nanos ? time + nanos : Long.MAX_VALUE - 1;
    }

    private static long markLike(Bucket bucket, Bucket old, long from, int word, long time) {
        long debt = debt(from, word, old, time);
        return bucket.clock(time)
                + (debt == 0 ? 0 : bucket.depth - bucket.convert(old.depth - debt, old, bucket.depth));
    }

    private boolean take(long at, int word, Bucket bucket, int bytes, long now) {
        return charge(at, word, bucket, bucket.cost(bytes), bucket.depth, now) != REFUSED;
    }

    /** Returns the new debt, or {@link #REFUSED} if that would pass the limit. */
    private long charge(long at, int word, Bucket bucket, long cost, long limit, long now) {
        while (true) {
            // The mark is read before the times, so it is never of a later epoch than ours. If it is of an earlier one,
            // the CAS or the second read finds that out. Tested by SharedMeterTest.
            long mark = getLongVolatile(at + word);
            long clock = bucket.clock(advance(at, now));
            long debt = Math.max(0, mark - clock) + cost;
            if (debt > limit) {
                if (mark == getLongVolatile(at + word)) {
                    return REFUSED;
                }
            } else if (moveMark(at, word, mark, clock + debt, clock - mark)) {
                return debt;
            }
        }
    }

    private boolean moveMark(long at, int word, long from, long to, long overflow) {
        // Read first: what overflowed before the CAS must not pay for a yellow packet that comes after it.
        long payment = hasExcess() ? Math.min(overflow, getLongVolatile(at + EXCESS)) : 0;
        if (!casLong(at + word, from, to)) {
            return false;
        }
        if (payment > 0) {
            payExcess(at, payment);
        }
        return true;
    }

    private void payExcess(long at, long units) {
        long debt;
        do {
            debt = getLongVolatile(at + EXCESS);
        } while (!casLong(at + EXCESS, debt, Math.max(0, debt - units)));
    }

    private boolean takeExcess(long at, int bytes, long now) {
        long time = advance(at, now);
        if (bytes > excessBytes) {
            return false;
        }
        if (getLongVolatile(at + COMMITTED) - committed.clock(time) < 0) {
            charge(at, COMMITTED, committed, 0, Long.MAX_VALUE, time); // collects the overflow
        }
        long cost = bytes * committed.unitsPerByte;
        while (true) {
            long debt = getLongVolatile(at + EXCESS);
            if (debt + cost > excessDepth()) {
                return false;
            }
            if (casLong(at + EXCESS, debt, debt + cost)) {
                return true;
            }
        }
    }

    private boolean takeBoth(long at, Bucket peakBucket, int bytes, long now) {
        long time = advance(at, now);
        long cost = peakBucket.cost(bytes);
        long debt = holds(at, bytes, time) ? charge(at, PEAK, peakBucket, cost, peakBucket.depth, time) : REFUSED;
        if (debt == REFUSED) {
            return false;
        }
        if (take(at, COMMITTED, committed, bytes, time)) {
            return true;
        }
        // Another thread took the committed tokens. The peak ones go back, less any that would since have overflowed.
        long elapsed = advance(at, time) - time;
        if (Long.compareUnsigned(elapsed, spanNanos) < 0) {
            Memory.getAndAddLong(at + PEAK, -Math.max(0, Math.min(cost, debt - elapsed * peakBucket.unitsPerNano)));
        }
        return false;
    }

    /** Returns the time to go by, which is within a span of the epoch. */
    private long advance(long at, long now) {
        long latest = timeAt(at + LATEST);
        if (now > latest) {
            Memory.putLongRelease(at + LATEST, now - Long.MIN_VALUE);
            latest = now;
        }
        long epoch = timeAt(at + EPOCH);
        return Long.compareUnsigned(latest - epoch, spanNanos) <= 0 && latest >= epoch ? latest : renew(at, latest);
    }

    private long renew(long at, long now) {
        while (true) {
            // Nobody charges at a new time until the epoch has moved. So words that were read while it had not, and are
            // unchanged at the CAS, hold no such charge.
            long first = getLongVolatile(at + COMMITTED);
            long second = getLongVolatile(at + PEAK);
            long epoch = timeAt(at + EPOCH);
            long time = Math.max(Math.max(now, epoch), timeAt(at + LATEST));
            long elapsed = time - epoch;
            if (Long.compareUnsigned(elapsed, spanNanos) <= 0) {
                return time;
            }
            boolean settled = peak != null
                    ? settle(at, PEAK, peak, second, time, elapsed)
                    : !hasFilled(committed, elapsed) || casLong(at + EXCESS, second, 0);
            if (settled
                    && settle(at, COMMITTED, committed, first, time, elapsed)
                    && casLong(at + EPOCH, epoch - Long.MIN_VALUE, time - Long.MIN_VALUE)) {
                return time;
            }
        }
    }

    /** Brings the mark of a full bucket up to its clock. False if another thread moved it first. */
    private boolean settle(long at, int word, Bucket bucket, long mark, long time, long elapsed) {
        long clock = bucket.clock(time);
        if (hasFilled(bucket, elapsed)) {
            return casLong(at + word, mark, clock);
        }
        return mark - clock >= 0 || moveMark(at, word, mark, clock, clock - mark);
    }

    private static boolean hasFilled(Bucket bucket, long sinceEpoch) {
        return Long.compareUnsigned(sinceEpoch, SPANS_TO_FILL * bucket.spanNanos) > 0;
    }

    private static long debt(long at, int word, Bucket bucket, long time) {
        return Math.max(0, getLongVolatile(at + word) - bucket.clock(time));
    }

    private static long timeAt(long address) {
        return getLongVolatile(address) + Long.MIN_VALUE;
    }

    private long excessDepth() {
        return excessBytes * committed.unitsPerByte;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Marker that
                && committed.equals(that.committed)
                && Objects.equals(peak, that.peak)
                && excessBytes == that.excessBytes;
    }

    @Override
    public int hashCode() {
        return (31 * committed.hashCode() + Objects.hashCode(peak)) * 31
                + Long.hashCode(excessBytes); // Objects.hash would allocate
    }
}
