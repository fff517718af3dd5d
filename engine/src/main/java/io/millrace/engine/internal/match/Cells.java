package io.millrace.engine.internal.match;

import io.millrace.parser.internal.Tuple;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * One field's values, cut wherever a rule's range starts or ends. A value's cell is the number of cuts at or below it, so
 * an absent field is in cell 0. With too many cuts, evenly spaced ones are kept and a cell holds several ranges.
 */
final class Cells {
    static final int BITS = 16;
    static final int MAX = 1 << BITS;

    private final Field field;
    /** Whether values have 128 bits, and a cut two longs. Otherwise they have at most 32, and a cut one. */
    private final boolean wide;

    private final long[] cuts;
    /** Shortens a narrow search: the last cut at or before each of as many equal stretches as there are cuts. */
    private final char[] guide;

    private final int guideShift;

    private record WideCut(long high, long low) {}

    Cells(Field field, int ipVersion, Ranges[] sets) {
        this.field = field;
        wide = field.isAddress() && ipVersion == 6;
        cuts = wide ? thin(wideCuts(sets), 2) : thin(narrowCuts(sets), 1);
        guideShift = wide ? 0 : Long.SIZE - Long.numberOfLeadingZeros((cuts[cuts.length - 1] - cuts[0]) / cuts.length);
        guide = wide ? new char[0] : makeGuide();
    }

    int count() {
        return (wide ? cuts.length / 2 : cuts.length) + 1;
    }

    int of(Tuple tuple) {
        return wide ? ofWide(field.high(tuple), field.low(tuple)) : ofNarrow(field.low(tuple));
    }

    int of(long high, long low) {
        return wide ? ofWide(high, low) : ofNarrow(low);
    }

    private int ofNarrow(long value) {
        int stretch = (int) Math.max(0, Math.min(guide.length - 2, value - cuts[0] >> guideShift));
        int at = guide[stretch];
        // Subtracts instead of branching: no processor can predict a binary search.
        for (int left = guide[stretch + 1] - at + 1; left > 1; left -= left >>> 1) {
            at += (left >>> 1) & (int) ~(value - cuts[at + (left >>> 1)] >> 63);
        }
        return at + (int) (~(value - cuts[at]) >>> 63);
    }

    private char[] makeGuide() {
        char[] lastCuts = new char[(int) (cuts[cuts.length - 1] - cuts[0] >> guideShift) + 2];
        for (int stretch = 0, at = 0; stretch < lastCuts.length; stretch++) {
            while (at + 1 < cuts.length && cuts[at + 1] <= cuts[0] + ((long) stretch << guideShift)) {
                at++;
            }
            lastCuts[stretch] = (char) at;
        }
        return lastCuts;
    }

    private int ofWide(long high, long low) {
        int from = 0;
        for (int to = cuts.length / 2; from < to; ) {
            int middle = (from + to) >>> 1;
            if (Range.compare(cuts[2 * middle], cuts[2 * middle + 1], high, low) <= 0) {
                from = middle + 1;
            } else {
                to = middle;
            }
        }
        return from;
    }

    private static long[] narrowCuts(Ranges[] sets) {
        long[] cuts = new long[2 * Arrays.stream(sets).mapToInt(Ranges::size).sum()];
        int count = 0;
        for (Ranges set : sets) {
            for (int index = 0; !set.isAny() && index < set.size(); index++) {
                cuts[count++] = set.firstLow(index);
                cuts[count++] = set.lastLow(index) + 1;
            }
        }
        Arrays.sort(cuts, 0, count);
        return distinct(cuts, count, 1);
    }

    private static long[] wideCuts(Ranges[] sets) {
        List<WideCut> sorted = new ArrayList<>();
        for (Ranges set : sets) {
            for (int index = 0; !set.isAny() && index < set.size(); index++) {
                long low = set.lastLow(index) + 1;
                sorted.add(new WideCut(set.firstHigh(index), set.firstLow(index)));
                // Past the last address this wraps round to the first, where a cut does no harm.
                sorted.add(new WideCut(set.lastHigh(index) + (low == 0 ? 1 : 0), low));
            }
        }
        sorted.sort((a, b) -> Range.compare(a.high, a.low, b.high, b.low));
        long[] cuts = new long[2 * sorted.size()];
        Arrays.setAll(cuts, at -> at % 2 == 0 ? sorted.get(at / 2).high : sorted.get(at / 2).low);
        return distinct(cuts, cuts.length, 2);
    }

    private static long[] distinct(long[] cuts, int length, int stride) {
        int end = stride;
        for (int at = stride; at < length; at += stride) {
            if (cuts[at] != cuts[end - stride] || cuts[at + stride - 1] != cuts[end - 1]) {
                cuts[end] = cuts[at];
                cuts[end + stride - 1] = cuts[at + stride - 1];
                end += stride;
            }
        }
        return Arrays.copyOf(cuts, end);
    }

    private static long[] thin(long[] cuts, int stride) {
        long count = cuts.length / stride;
        if (count < MAX) {
            return cuts;
        }
        long[] kept = new long[(MAX - 1) * stride];
        Arrays.setAll(kept, at -> cuts[(int) (at / stride * count / (MAX - 1)) * stride + at % stride]);
        return kept;
    }
}
