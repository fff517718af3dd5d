package io.millrace.cli.report;

import static java.util.stream.Collectors.joining;

import io.millrace.engine.Metric;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Stream;

/** A process's counters for a person, with what is wrong at the top. */
public final class Dashboard {
    private static final int MAX_ROWS = 12;
    private static final int NEARLY_FULL_PERCENT = 90;
    private static final Comparator<Metric> POLICY_ORDER = Comparator.<Metric, String>comparing(
                    metric -> label(metric, "port"))
            .thenComparing(metric -> label(metric, "direction"))
            .thenComparingInt(metric -> Integer.parseInt(label(metric, "layer")));

    private final Sample sample;
    private final StringJoiner sections = new StringJoiner("\n");

    private Dashboard(Sample sample) {
        this.sample = sample;
    }

    public static String of(Sample sample) {
        var board = new Dashboard(sample);
        board.warnings();
        board.pair();
        board.drops();
        board.ports();
        board.engine();
        board.layers();
        board.backends();
        return board.sections.toString();
    }

    /** Every counter, a line each. */
    public static String inFull(Sample sample) {
        Table table = new Table("llrr").add("COUNTER", "OF", "VALUE", "/S");
        for (Metric metric : sample.all()) {
            table.add(
                    metric.name(),
                    metric.labels().entrySet().stream().map(Object::toString).collect(joining(" ")),
                    Formats.number(metric.value()),
                    metric.kind() == Metric.Kind.COUNTER ? sample.rateText(List.of(metric)) : "");
        }
        return table.take();
    }

    private void warnings() {
        var table = new Table("ll");
        warnOfEach(table, "link_up", 0, port -> "the link of " + port + " is down");
        warnOfEach(table, "link_fallen_back", 1, port -> port + " has lost its fast half, and is using the plain one");
        sample.named("next_hop_resolved").stream()
                .filter(metric -> metric.value() == 0)
                .limit(MAX_ROWS)
                .forEach(metric -> table.add(
                        "!",
                        "the next hop %s on %s is unresolved: it does not answer ARP or neighbour discovery"
                                .formatted(label(metric, "address"), label(metric, "port"))));
        warnOfEach(table, "standing_by", 1, port -> "it is not forwarding yet");
        warnOfEach(
                table,
                "policy_last_reload_successful",
                0,
                port -> "the last reload was refused; 'millrace reload' says why");
        warnOfEach(table, "fast_path", 0, port -> "the fast path is off; 'millrace service fast-path on' turns it on");
        warnOfEach(table, "state_saving", 0, port -> "connections are not being saved; see the process's log");
        if (Sample.total(sample.named("sync_peer", "state", "absent")) == 1) {
            table.add("!", "the peer is absent; see the process's log");
        }
        if (value("sync_left_out") > 0) {
            table.add(
                    "!",
                    "this side lacks " + Formats.count(value("sync_left_out"), "connection")
                            + " of the peer's; give both the same policy and limits");
        }
        List<Metric> down = sample.named("backend_down");
        if (!down.isEmpty()) {
            table.add(
                    "!",
                    down.size() == 1
                            ? "the backend " + label(down.get(0), "backend") + " is marked down"
                            : Formats.count(down.size(), "backend") + " are marked down; see 'millrace backend list'");
        }
        long limit = value("connections_limit");
        if (limit > 0 && 100 * value("connections_open") >= NEARLY_FULL_PERCENT * limit) {
            table.add(
                    "!",
                    "the table is " + 100 * value("connections_open") / limit
                            + "% full; 'millrace service grow N' makes room");
        }
        if (value("connection_ends_lost") > 0) {
            table.add(
                    "!",
                    "--connections lacks the ends of " + Formats.count(value("connection_ends_lost"), "connection")
                            + ", which came faster than they could be written");
        }
        if (value("ipfix_records_lost") + value("ipfix_events_lost") > 0) {
            table.add("!", "--ipfix has lost records; see the process's log, and 'millrace stat --all'");
        }
        if (value("errors") > 0) {
            table.add("!", Formats.count(value("errors"), "internal error") + "; see the process's log");
        }
        if (table.size() > 0) {
            sections.add(table.take());
        }
    }

    private void pair() {
        for (Metric peer : sample.named("sync_peer")) {
            if (peer.value() == 1) {
                String role = value("sync_active") == 1
                        ? "active"
                        : value("sync_promoted") == 1 ? "standby, promoted" : "standby";
                String copy = value("sync_in_step") == 1
                        ? "in step, lag " + Formats.number(value("sync_lag_microseconds") / 1000) + " ms"
                        : label(peer, "state").equals("absent") ? "none" : "not in step";
                sections.add(new Table("lll")
                        .add("THIS SIDE", "PEER", "COPY")
                        .add(role, label(peer, "state"), copy)
                        .take());
            }
        }
    }

    private void warnOfEach(Table table, String gauge, long bad, Function<String, String> warning) {
        sample.named(gauge).stream()
                .filter(metric -> metric.value() == bad)
                .forEach(metric -> table.add("!", warning.apply(label(metric, "port"))));
    }

    /** Lists drops, with the highest current rate first. */
    private void drops() {
        List<Metric> drops = new ArrayList<>(
                sample.all().stream().filter(Dashboard::isDropAtPort).toList());
        for (Metric all : sample.named("drops")) { // adds drops that belong to no current port
            if (sample.named("port_drops", "reason", label(all, "reason")).isEmpty()) {
                drops.add(all);
            }
        }
        drops.removeIf(metric -> metric.value() == 0);
        Table table = new Table("llrrl").add("DROPPED", "PORT", "PACKETS", "/S", "");
        sections.add(
                drops.isEmpty()
                        ? "Nothing has been dropped.\n"
                        : tabulate(drops, table, metric -> new String[] {
                            label(metric, "reason"),
                            label(metric, "port"),
                            Formats.number(metric.value()),
                            sample.rateText(List.of(metric)),
                            adviceOn(metric)
                        }));
    }

    /** A layer may choose any name, even one of the engine's reasons, whose advice would then mislead. */
    private static String adviceOn(Metric drops) {
        return drops.name().equals("layer_drops")
                ? "a layer's own reason; also counted as denied"
                : DropAdvice.of(label(drops, "reason"));
    }

    private void ports() {
        Table table =
                new Table("lrrrrrrr").add("PORT", "RECEIVED", "/S", "MBIT/S", "SENT", "/S", "MBIT/S", "CONNECTIONS");
        sections.add(tabulate(sample.named("packets_received"), table, received -> {
            String port = label(received, "port");
            List<Metric> sent = sample.named("packets_sent", "port", port);
            List<Metric> connections = sample.named("port_connections", "port", port);
            return new String[] {
                port,
                Formats.number(received.value()),
                sample.rateText(List.of(received)),
                megabits(sample.named("bytes_received", "port", port)),
                Formats.number(Sample.total(sent)),
                sample.rateText(sent),
                megabits(sample.named("bytes_sent", "port", port)),
                connections.isEmpty() ? "" : Formats.number(Sample.total(connections))
            };
        }));
    }

    private void engine() {
        Table table = new Table("lrrl").add("ENGINE", "COUNT", "/S");
        counter(table, "L1 hits", sample.named("lookups", "level", "l1"));
        counter(table, "L2 hits", sample.named("lookups", "level", "l2"));
        counter(table, "slow path", sample.named("lookups", "level", "miss"));
        counter(table, "connections opened", sample.named("connections_opened"));
        if (value("punted") > 0) {
            counter(table, "punted", sample.named("punted"));
        }
        table.add(
                "connections open",
                Formats.number(value("connections_open")),
                "",
                "of " + Formats.number(value("connections_limit")));
        sections.add(table.take());
    }

    /** In the policy's order, with each layer's rules after it. */
    private void layers() {
        List<Metric> decisions = Stream.concat(
                        sample.named("layer_decisions").stream(), sample.named("rule_matches").stream())
                .filter(metric -> metric.value() > 0)
                .toList();
        Table table = new Table("lllrr").add("POLICY", "LAYER", "", "DECISIONS", "/S");
        Set<Metric> shown = Set.copyOf(busiest(decisions));
        decisions.stream()
                .filter(shown::contains)
                .sorted(POLICY_ORDER)
                .forEach(metric -> table.add(
                        label(metric, "port") + " " + label(metric, "direction"),
                        label(metric, "layer") + " " + label(metric, "name"),
                        metric.labels().containsKey("rule")
                                ? "rule " + label(metric, "rule")
                                : label(metric, "outcome"),
                        Formats.number(metric.value()),
                        sample.rateText(List.of(metric))));
        if (!decisions.isEmpty()) {
            sections.add(table.take() + rest(decisions));
        }
    }

    /** The backends to which clients send the most. */
    private void backends() {
        List<Metric> received = sample.named("backend_packets", "direction", "in");
        Table table = new Table("lllrrrr").add("PORT", "SERVICE", "BACKEND", "CONNECTIONS", "/S", "PACKETS IN", "/S");
        if (!received.isEmpty()) {
            sections.add(tabulate(received, table, packets -> {
                List<Metric> opened = sample.named("backend_connections").stream()
                        .filter(metric -> packets.labels()
                                .entrySet()
                                .containsAll(metric.labels().entrySet()))
                        .toList();
                return new String[] {
                    label(packets, "port"),
                    label(packets, "service"),
                    label(packets, "backend"),
                    Formats.number(Sample.total(opened)),
                    sample.rateText(opened),
                    Formats.number(packets.value()),
                    sample.rateText(List.of(packets))
                };
            }));
        }
    }

    private String tabulate(List<Metric> metrics, Table table, Function<Metric, String[]> row) {
        busiest(metrics).stream().map(row).forEach(table::add);
        return table.take() + rest(metrics);
    }

    /** The metrics with the highest rates, as many as fit a screen. */
    private List<Metric> busiest(List<Metric> metrics) {
        return metrics.stream()
                .sorted(Comparator.<Metric>comparingDouble(metric -> sample.rate(List.of(metric)))
                        .thenComparingLong(Metric::value)
                        .reversed())
                .limit(MAX_ROWS)
                .toList();
    }

    private static String rest(List<Metric> metrics) {
        int more = metrics.size() - MAX_ROWS;
        return more <= 0 ? "" : "and " + Formats.number(more) + " more, which --all shows\n";
    }

    private void counter(Table table, String heading, List<Metric> metrics) {
        table.add(heading, Formats.number(Sample.total(metrics)), sample.rateText(metrics));
    }

    private String megabits(List<Metric> bytes) {
        return String.format(Locale.ROOT, "%.1f", sample.rate(bytes) * 8 / 1e6);
    }

    private long value(String name) {
        return Sample.total(sample.named(name));
    }

    private static boolean isDropAtPort(Metric metric) {
        return metric.name().endsWith("_drops") && metric.labels().containsKey("port");
    }

    private static String label(Metric metric, String key) {
        return metric.labels().getOrDefault(key, "");
    }
}
