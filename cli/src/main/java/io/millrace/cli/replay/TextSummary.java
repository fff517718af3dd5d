package io.millrace.cli.replay;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The summary for a person. */
public final class TextSummary {
    private final StringBuilder text = new StringBuilder();

    private TextSummary() {}

    public static String of(Totals totals, ConnectionStats stats) {
        TextSummary summary = new TextSummary();
        summary.packets(totals);
        summary.lookups(totals);
        summary.connections(totals, stats);
        summary.heaviest(stats.heaviest());
        summary.speed(totals);
        return summary.text.toString();
    }

    /** With commas, whatever the locale. */
    static String number(long value) {
        return format("%,d", value);
    }

    static String format(String form, Object... values) {
        return String.format(Locale.ROOT, form, values);
    }

    private void packets(Totals totals) {
        long received = totals.received();
        row("Packets", received);
        row("  sent", totals.sent(), received);
        if (totals.generated() > 0) {
            row("    made by the engine", totals.generated(), received);
        }
        row("  dropped", totals.dropped(), received);
        totals.drops().entrySet().stream()
                .sorted(Map.Entry.comparingByValue(Comparator.reverseOrder()))
                .forEach(drop -> row("    " + drop.getKey(), drop.getValue(), received));
    }

    private void lookups(Totals totals) {
        long received = totals.received();
        text.append('\n');
        row("Fast path", totals.l1Hits() + totals.l2Hits(), received);
        row("  L1 hits", totals.l1Hits(), received);
        row("  L2 hits", totals.l2Hits(), received);
        row("Slow path", totals.slowPath(), received);
        row("SYN, FIN and RST copied", totals.duplicated());
    }

    private void connections(Totals totals, ConnectionStats stats) {
        text.append('\n');
        row("Connections", totals.connectionsCreated());
        stats.kinds().entrySet().stream()
                .map(kind -> Map.entry(
                        protocolOf(kind.getKey()) + " " + kind.getKey().state(), kind.getValue()))
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed().thenComparing(Map.Entry.comparingByKey()))
                .forEach(kind -> row("  " + kind.getKey(), kind.getValue(), totals.connectionsCreated()));
        row("In the table at the end", totals.connectionsOpen());
    }

    private void heaviest(List<ConnectionStats.TopConnection> connections) {
        if (connections.isEmpty()) {
            return;
        }
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of("Heaviest", "", "bytes", "packets", "state"));
        for (ConnectionStats.TopConnection top : connections) {
            rows.add(List.of(
                    "  " + protocolOf(top.kind()),
                    top.client() + " > " + top.server(),
                    number(top.bytes()),
                    number(top.packets()),
                    top.kind().state()));
        }
        String form = format(
                "%%-%ds %%-%ds  %%%ds  %%%ds  %%s\n", width(rows, 0), width(rows, 1), width(rows, 2), width(rows, 3));
        text.append('\n');
        rows.forEach(row -> text.append(format(form, row.toArray())));
    }

    private void speed(Totals totals) {
        double seconds = Math.max(1, totals.elapsedNanos()) / 1e9;
        text.append(format(
                "\nTook %.2f s: %s packets a second, with reading and JVM warm-up.\n",
                seconds, rate((double) totals.received() / seconds)));
    }

    private void row(String label, long count) {
        text.append(format("%-26s%14s\n", label, number(count)));
    }

    private void row(String label, long count, long whole) {
        text.append(format("%-26s%14s%8s\n", label, number(count), share(count, whole)));
    }

    /** Formats a percentage, without rounding a small share to 0% or a large one to 100%. */
    private static String share(long count, long whole) {
        double percent = whole == 0 ? 0 : 100.0 * (double) count / (double) whole;
        if (count > 0 && percent < 0.1) {
            return "<0.1%";
        }
        return count < whole && percent > 99.9 ? ">99.9%" : format("%.1f%%", percent);
    }

    private static String rate(double perSecond) {
        return perSecond >= 1e6 ? format("%.1f million", perSecond / 1e6) : number(Math.round(perSecond));
    }

    private static int width(List<List<String>> rows, int column) {
        return rows.stream().mapToInt(row -> row.get(column).length()).max().orElseThrow();
    }

    private static String protocolOf(ConnectionStats.Kind kind) {
        return switch (kind.protocol()) {
            case 1 -> "icmp";
            case 6 -> "tcp";
            case 17 -> "udp";
            case 58 -> "icmpv6";
            case 132 -> "sctp";
            default -> "proto " + kind.protocol();
        };
    }
}
