package io.millrace.engine.internal.match;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;

/** Unsigned 128-bit values from a first to a last, inclusive. Only IPv6 addresses use the high halves. */
record Range(long firstHigh, long firstLow, long lastHigh, long lastLow) {
    static Range of(long first, long last) {
        return new Range(0, first, 0, last);
    }

    static Range of(Prefix prefix) {
        Address first = prefix.address();
        int hostBits = (first.version() == 4 ? 32 : 128) - prefix.length();
        return new Range(
                first.high(), first.low(), first.high() | ones(hostBits - Long.SIZE), first.low() | ones(hostBits));
    }

    static int compare(long high, long low, long otherHigh, long otherLow) {
        return high != otherHigh ? Long.compareUnsigned(high, otherHigh) : Long.compareUnsigned(low, otherLow);
    }

    static long ones(int bits) {
        return bits >= Long.SIZE ? -1 : (1L << Math.max(0, bits)) - 1;
    }

    /** Whether {@code next}, which starts no earlier than this, overlaps it or follows without a gap. */
    boolean reaches(Range next) {
        return compare(next.firstHigh, next.firstLow, lastHigh, lastLow) <= 0
                || next.firstLow == lastLow + 1 && next.firstHigh == lastHigh + (lastLow == -1 ? 1 : 0);
    }

    Range extendedBy(Range next) {
        return compare(next.lastHigh, next.lastLow, lastHigh, lastLow) <= 0
                ? this
                : new Range(firstHigh, firstLow, next.lastHigh, next.lastLow);
    }
}
