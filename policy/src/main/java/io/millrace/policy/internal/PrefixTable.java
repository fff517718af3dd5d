package io.millrace.policy.internal;

import io.millrace.engine.Prefix;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Finds the value of the longest prefix that holds an address. Immutable.
 *
 * <p>Prefixes nest or are apart, so n of them cut the address space into at most 2n + 1 runs, each with one answer.
 * Building is a sort and a sweep. Finding is a binary search, whatever their lengths, which a direct index narrows to a
 * few runs where prefixes are spread evenly. The benchmark {@code branches} earns the index.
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
        ipv4 = new Runs<>(entries, 4);
        ipv6 = new Runs<>(entries, 6);
    }

    public @Nullable V find(int version, long high, long low) {
        return (version == 4 ? ipv4 : ipv6).find(high, low);
    }

    private static int compare(long high, long low, long otherHigh, long otherLow) {
        return high != otherHigh ? Long.compareUnsigned(high, otherHigh) : Long.compareUnsigned(low, otherLow);
    }

    /**
     * One family's runs, packed so that a lookup in a large table reads one line of them. A value is a number, since
     * values mostly repeat, and the few distinct ones then stay in the cache.
     *
     * <pre>
     *  IPv4: | start (32), value (32) |        IPv6: | start, high | start, low | value |
     * </pre>
     */
    private static final class Runs<V> {
        /**
         * The index leaves out so small a share of the runs at each end, where a default route or a stray prefix would
         * stretch it.
         */
        private static final int OUTLIERS_ONE_IN = 64;
        /** About so many runs share an entry of the index, which is then small enough to stay in the cache. */
        private static final int RUNS_PER_PART = 8;

        private final boolean ipv4;
        /** In order. Of runs that start together, the last counts. */
        private final long[] words;

        private final List<@Nullable V> values = new ArrayList<>();
        private int size;

        // The index covers the addresses from the start of one run up to that of another.
        private final int lowRun;
        private final int highRun;
        /** How many leading bits all those addresses share, up to 64. */
        private final int sharedBits;

        private final long firstKey;
        private final int keyShift;
        /** For each equal part of those addresses, the last run that starts before it; and then the last of all. */
        private final int[] index;

        Runs(Map<Prefix, V> entries, int version) {
            ipv4 = version == 4;
            List<Prefix> prefixes = entries.keySet().stream()
                    .filter(prefix -> prefix.address().version() == version)
                    .sorted(OUTER_FIRST)
                    .toList();
            words = new long[(ipv4 ? 1 : 3) * (2 * prefixes.size() + 1)];
            sweep(prefixes, entries);
            lowRun = size / OUTLIERS_ONE_IN;
            highRun = size - 1 - lowRun;
            sharedBits = Long.numberOfLeadingZeros(high(lowRun) ^ high(highRun));
            firstKey = keyOf(lowRun);
            long span = keyOf(highRun) - firstKey;
            keyShift =
                    Math.max(0, Long.numberOfLeadingZeros(size / RUNS_PER_PART + 1) - Long.numberOfLeadingZeros(span));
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
            if (startsAfter(lowRun, high, low)) {
                return search(0, lowRun, high, low);
            }
            if (!startsAfter(highRun, high, low)) {
                return search(highRun, size - 1, high, low);
            }
            int part = partOf(keyOf(high, low));
            return search(index[part], index[part + 1], high, low);
        }

        private @Nullable V search(int from, int to, long high, long low) {
            int first = from;
            int last = to;
            while (first < last) {
                int middle = (first + last + 1) >>> 1;
                if (startsAfter(middle, high, low)) {
                    last = middle - 1;
                } else {
                    first = middle;
                }
            }
            return values.get((int) words[ipv4 ? first : 3 * first + 2]);
        }

        private boolean startsAfter(int run, long high, long low) {
            return compare(high(run), low(run), high, low) > 0;
        }

        private long high(int run) {
            return ipv4 ? 0 : words[3 * run];
        }

        private long low(int run) {
            return ipv4 ? words[run] >>> Integer.SIZE : words[3 * run + 1];
        }

        private long keyOf(int run) {
            return keyOf(high(run), low(run));
        }

        /** The 64 bits after those that are shared, which keep the addresses' order. */
        private long keyOf(long high, long low) {
            return sharedBits == Long.SIZE ? low : sharedBits == 0 ? high : high << sharedBits | low >>> -sharedBits;
        }

        private int partOf(long key) {
            return (int) (key - firstKey >>> keyShift);
        }

        private void sweep(List<Prefix> prefixes, Map<Prefix, V> entries) {
            IdentityHashMap<V, Integer> numbers = new IdentityHashMap<>();
            values.add(null);
            ToIntFunction<Prefix> numberOf = prefix -> numbers.computeIfAbsent(entries.get(prefix), value -> {
                values.add(value);
                return values.size() - 1;
            });
            begin(0, 0, 0);
            Deque<Prefix> open = new ArrayDeque<>();
            for (Prefix prefix : prefixes) {
                while (!open.isEmpty() && !open.peek().contains(prefix.address())) {
                    beginAfter(open.pop(), open.isEmpty() ? 0 : numberOf.applyAsInt(open.peek()));
                }
                open.push(prefix);
                begin(prefix.address().high(), prefix.address().low(), numberOf.applyAsInt(prefix));
            }
            while (!open.isEmpty()) {
                beginAfter(open.pop(), open.isEmpty() ? 0 : numberOf.applyAsInt(open.peek()));
            }
        }

        private void beginAfter(Prefix prefix, int value) {
            int hostBits = (ipv4 ? 32 : 128) - prefix.length();
            long high = prefix.address().high() | ones(hostBits - Long.SIZE);
            long low = prefix.address().low() | ones(hostBits);
            if (ipv4 ? low != ones(32) : (high & low) != -1) { // nothing follows the last address
                begin(low == -1 ? high + 1 : high, low + 1, value);
            }
        }

        private void begin(long high, long low, int value) {
            if (ipv4) {
                words[size] = low << Integer.SIZE | value;
            } else {
                words[3 * size] = high;
                words[3 * size + 1] = low;
                words[3 * size + 2] = value;
            }
            size++;
        }

        private static long ones(int count) {
            return count >= Long.SIZE ? -1 : (1L << Math.max(0, count)) - 1;
        }
    }
}
