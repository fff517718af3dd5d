package io.millrace.fuzz.campaign;

import java.io.PrintStream;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;

/** What each property has done in this JVM. Properties run one at a time. */
public final class Totals {
    private static final Map<String, Row> ROWS = new TreeMap<>();
    private static long packets;

    private record Row(long tries, long packets, long nanos) {
        Row plus(Row other) {
            return new Row(tries + other.tries, packets + other.packets, nanos + other.nanos);
        }
    }

    private Totals() {}

    /** Counts generated packets, each once, however many engines or parsers are given it. */
    public static void countPackets(int count) {
        packets += count;
    }

    static long packets() {
        return packets;
    }

    static void add(String property, long tries, long itsPackets, long nanos) {
        ROWS.merge(property, new Row(tries, itsPackets, nanos), Row::plus);
    }

    static void print(PrintStream out) {
        out.printf("%13s %6s %11s %8s  %s%n", "packets", "share", "tries", "seconds", "property");
        ROWS.entrySet().stream()
                .sorted(Comparator.comparingLong(entry -> -entry.getValue().packets))
                .forEach(entry -> {
                    Row row = entry.getValue();
                    out.printf(
                            "%,13d %5.1f%% %,11d %8.1f  %s%n",
                            row.packets,
                            100.0 * row.packets / Math.max(packets, 1),
                            row.tries,
                            row.nanos / 1e9,
                            entry.getKey());
                });
    }
}
