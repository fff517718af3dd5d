package io.millrace.engine.internal.match;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An immutable set of values, as ranges that are sorted and have gaps between them. */
public final class Ranges {
    /** Stands for a field that is not tested, so it also holds the value of a field that is absent. */
    static final Ranges ANY = new Ranges(new long[] {0, 0, -1, -1});

    static final Ranges NONE = new Ranges(new long[0]);

    /** The longs of a {@link Range}. */
    private static final int STRIDE = 4;

    private static final long GOLDEN_RATIO = 0x9e37_79b9_7f4a_7c15L;

    private final long[] bounds;
    // The usual set, one range of numbers or IPv4 addresses, is tested without reading the array.
    private final boolean simple;
    private final long first;
    private final long last;

    private Ranges(long[] bounds) {
        this.bounds = bounds;
        simple = size() == 1 && lastHigh(0) == 0 && lastLow(0) >= 0;
        first = simple ? firstLow(0) : 0;
        last = simple ? lastLow(0) : 0;
    }

    /** Sorts the list. */
    static Ranges of(List<Range> ranges) {
        ranges.sort((a, b) -> Range.compare(a.firstHigh(), a.firstLow(), b.firstHigh(), b.firstLow()));
        long[] bounds = new long[STRIDE * ranges.size()];
        int end = 0;
        for (int next = 0; next < ranges.size(); ) {
            Range run = ranges.get(next++);
            while (next < ranges.size() && run.reaches(ranges.get(next))) {
                run = run.extendedBy(ranges.get(next++));
            }
            bounds[end++] = run.firstHigh();
            bounds[end++] = run.firstLow();
            bounds[end++] = run.lastHigh();
            bounds[end++] = run.lastLow();
        }
        return end == 0 ? NONE : new Ranges(end == bounds.length ? bounds : Arrays.copyOf(bounds, end));
    }

    static Ranges union(List<Ranges> sets) {
        List<Range> all = new ArrayList<>();
        for (Ranges set : sets) {
            if (set.isAny()) {
                return ANY;
            }
            for (int index = 0; index < set.size(); index++) {
                all.add(new Range(set.firstHigh(index), set.firstLow(index), set.lastHigh(index), set.lastLow(index)));
            }
        }
        return of(all);
    }

    @SuppressWarnings("ReferenceEquality") // ::/0 is equal to it, but is a test
    boolean isAny() {
        return this == ANY;
    }

    boolean isEmpty() {
        return bounds.length == 0;
    }

    int size() {
        return bounds.length / STRIDE;
    }

    long firstHigh(int index) {
        return bounds[STRIDE * index];
    }

    long firstLow(int index) {
        return bounds[STRIDE * index + 1];
    }

    long lastHigh(int index) {
        return bounds[STRIDE * index + 2];
    }

    long lastLow(int index) {
        return bounds[STRIDE * index + 3];
    }

    boolean contains(long value) {
        return contains(0, value);
    }

    boolean contains(long high, long low) {
        return isAny() || (simple ? high == 0 && (low - first | last - low | low) >= 0 : indexOf(high, low) >= 0);
    }

    boolean containsAll(Ranges other) {
        if (isAny()) {
            return true;
        }
        for (int index = 0; index < other.size(); index++) {
            int at = indexOf(other.firstHigh(index), other.firstLow(index));
            if (at < 0 || Range.compare(other.lastHigh(index), other.lastLow(index), lastHigh(at), lastLow(at)) > 0) {
                return false;
            }
        }
        return true;
    }

    /** Orders sets by their first value, and then by the rest. Only equal sets tie. */
    int compareStarts(Ranges other) {
        return Arrays.compareUnsigned(bounds, other.bounds);
    }

    /** Orders sets by their last value, the empty set first. */
    int compareEnds(Ranges other) {
        if (isEmpty() || other.isEmpty()) {
            return Integer.compare(size(), other.size());
        }
        return Range.compare(
                lastHigh(size() - 1),
                lastLow(size() - 1),
                other.lastHigh(other.size() - 1),
                other.lastLow(other.size() - 1));
    }

    /** What this set has in common with a few single numbers. */
    Ranges among(Ranges few) {
        if (few.containsAll(this)) {
            return this;
        }
        if (containsAll(few)) {
            return few;
        }
        List<Range> common = new ArrayList<>();
        for (int index = 0; index < few.size(); index++) {
            if (contains(few.firstLow(index))) {
                common.add(Range.of(few.firstLow(index), few.firstLow(index)));
            }
        }
        return of(common);
    }

    /** This set of numbers without one of them. */
    Ranges without(long number) {
        if (!contains(number)) {
            return this;
        }
        List<Range> rest = new ArrayList<>();
        for (int index = 0; index < size(); index++) {
            if (firstLow(index) < number) {
                rest.add(Range.of(firstLow(index), Math.min(lastLow(index), number - 1)));
            }
            if (lastLow(index) > number) {
                rest.add(Range.of(Math.max(firstLow(index), number + 1), lastLow(index)));
            }
        }
        return of(rest);
    }

    private int indexOf(long high, long low) {
        for (int from = 0, to = size(); from < to; ) {
            int middle = (from + to) >>> 1;
            if (Range.compare(high, low, firstHigh(middle), firstLow(middle)) < 0) {
                to = middle;
            } else if (Range.compare(high, low, lastHigh(middle), lastLow(middle)) > 0) {
                from = middle + 1;
            } else {
                return middle;
            }
        }
        return -1;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Ranges that && Arrays.equals(bounds, that.bounds);
    }

    /** Well mixed, since matches are keys of maps, and neighbouring addresses and ports would cancel in a plain sum. */
    @Override
    public int hashCode() {
        long hash = 0;
        for (long bound : bounds) {
            hash = (hash + bound) * GOLDEN_RATIO;
            hash ^= hash >>> Integer.SIZE;
        }
        return (int) hash;
    }
}
