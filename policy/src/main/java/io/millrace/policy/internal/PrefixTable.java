package io.millrace.policy.internal;

import io.millrace.engine.Prefix;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds the value of the longest prefix that holds an address. Immutable.
 *
 * <p>Prefixes nest or are apart, so n of them cut the address space into at most 2n + 1 runs, each with one answer.
 * Building is a sort and a sweep. Finding is a binary search, whatever their lengths, which a direct index narrows to a run or two
 * where prefixes are spread evenly. The benchmark {@code branches} earns the index.
 */
public final class PrefixTable<V> {
    private static final Comparator<Prefix> OUTER_FIRST = (one, other) -> {
        int order = compare(
                one.address().high(),
                one.address().low(),
                other.address().high(),
                other.address().low());
        return order != 0 ? order : Integer.compare(one.length(), other.length());
    };

    private final Runs<V> ipv4;
    private final Runs<V> ipv6;

    public PrefixTable(Map<Prefix, V> entries) {
        ipv4 = new Runs<>(entries, 4, 32);
        ipv6 = new Runs<>(entries, 6, 128);
    }

    public @Nullable V find(int version, long high, long low) {
        return (version == 4 ? ipv4 : ipv6).find(high, low);
    }

    private static int compare(long high, long low, long otherHigh, long otherLow) {
        return high != otherHigh ? Long.compareUnsigned(high, otherHigh) : Long.compareUnsigned(low, otherLow);
    }

    private static final class Runs<V> {
        /** The index leaves out so small a share of the runs at each end, where a default route or a stray prefix would stretch it. */
        private static final int OUTLIERS_ONE_IN = 64;

        /** Where each run starts: the high half, then the low. Of runs that start together, the last counts. */
        private final long[] starts;

        private final List<@Nullable V> values = new ArrayList<>();

        // The index covers the addresses from the start of one run up to that of another.
        private final int lowRun;
        private final int highRun;
        /** How many leading bits all those addresses share. */
        private final int sharedBits;

        private final long firstKey;
        private final int keyShift;
        /** For each equal part of those addresses, the last run that starts before it; and then the last of all. */
        private final int[] index;

        Runs(Map<Prefix, V> entries, int version, int bits) {
            List<Prefix> prefixes = entries.keySet().stream()
                    .filter(prefix -> prefix.address().version() == version)
                    .sorted(OUTER_FIRST)
                    .toList();
            starts = new long[2 * (2 * prefixes.size() + 1)];
            begin(0, 0, null);
            Deque<Prefix> open = new ArrayDeque<>();
            for (Prefix prefix : prefixes) {
                while (!open.isEmpty() && !open.peek().contains(prefix.address())) {
                    beginAfter(open.pop(), bits, open.isEmpty() ? null : entries.get(open.peek()));
                }
                open.push(prefix);
                begin(prefix.address().high(), prefix.address().low(), entries.get(prefix));
            }
            while (!open.isEmpty()) {
                beginAfter(open.pop(), bits, open.isEmpty() ? null : entries.get(open.peek()));
            }
            lowRun = values.size() / OUTLIERS_ONE_IN;
            highRun = values.size() - 1 - lowRun;
            long differing = starts[2 * lowRun] ^ starts[2 * highRun];
            sharedBits = differing != 0 ? Long.numberOfLeadingZeros(differing) : Long.SIZE;
            firstKey = keyOf(lowRun);
            long span = keyOf(highRun) - firstKey;
            keyShift = Math.max(0, Long.numberOfLeadingZeros(values.size()) - Long.numberOfLeadingZeros(span));
            index = new int[(int) (span >>> keyShift) + 2];
            for (int part = 0, run = lowRun; part < index.length; part++) {
                while (run < highRun && partOf(keyOf(run + 1)) < part) {
                    run++;
                }
                index[part] = run;
            }
        }

        @Nullable
        V find(long high, long low) {
            if (compare(high, low, starts[2 * lowRun], starts[2 * lowRun + 1]) < 0) {
                return search(0, lowRun, high, low);
            }
            if (compare(high, low, starts[2 * highRun], starts[2 * highRun + 1]) >= 0) {
                return search(highRun, values.size() - 1, high, low);
            }
            int part = partOf(keyOf(high, low));
            return search(index[part], index[part + 1], high, low);
        }

        private long keyOf(int run) {
            return keyOf(starts[2 * run], starts[2 * run + 1]);
        }

        /** The 64 bits after those that are shared, which keep the addresses' order. */
        private long keyOf(long high, long low) {
            return sharedBits == Long.SIZE ? low : sharedBits == 0 ? high : high << sharedBits | low >>> -sharedBits;
        }

        private int partOf(long key) {
            return (int) (key - firstKey >>> keyShift);
        }

        private @Nullable V search(int from, int to, long high, long low) {
            int first = from;
            int last = to;
            while (first < last) {
                int middle = (first + last + 1) >>> 1;
                if (compare(starts[2 * middle], starts[2 * middle + 1], high, low) <= 0) {
                    first = middle;
                } else {
                    last = middle - 1;
                }
            }
            return values.get(first);
        }

        private void beginAfter(Prefix prefix, int bits, @Nullable V value) {
            int hostBits = bits - prefix.length();
            long high = prefix.address().high() | ones(hostBits - Long.SIZE);
            long low = prefix.address().low() | ones(hostBits);
            if ((high & low) != -1) { // nothing follows the last address
                begin(low == -1 ? high + 1 : high, low + 1, value);
            }
        }

        private void begin(long high, long low, @Nullable V value) {
            starts[2 * values.size()] = high;
            starts[2 * values.size() + 1] = low;
            values.add(value);
        }

        private static long ones(int count) {
            return count >= Long.SIZE ? -1 : (1L << Math.max(0, count)) - 1;
        }
    }
}
