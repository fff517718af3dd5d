package io.millrace.engine.internal.observe;

import io.millrace.engine.Metric;
import io.millrace.engine.Metric.Kind;
import io.millrace.engine.internal.conntrack.Tables;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.port.Traffic;
import io.millrace.parser.DropReason;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLongArray;

/** Names the engine's counters. It reads nothing but the heap, so any thread may ask, even once the engine is closed. */
public final class Metrics {
    private final List<Metric> all = new ArrayList<>();
    private final Set<Metric.Source> reported = new HashSet<>();

    private Metrics() {}

    public static List<Metric> of(Ports ports, Tables tables, WorkerCounters sum, boolean fastPath) {
        var metrics = new Metrics();
        metrics.addEngine(tables, sum, fastPath);
        ports.all().forEach(port -> metrics.addPort((PortState) port));
        ports.topology().configs().forEach(metrics::addLayers);
        metrics.all.addAll(ports.states.metrics());
        return List.copyOf(metrics.all);
    }

    private void addEngine(Tables tables, WorkerCounters sum, boolean fastPath) {
        String lookups = "Packets received, by the level of the flow table that had their flow";
        count("lookups", lookups, sum.get(Count.L1_HITS), "level", "l1");
        count("lookups", lookups, sum.get(Count.L2_HITS), "level", "l2");
        count("lookups", lookups, sum.get(Count.MISSES), "level", "miss");
        for (DropReason reason : DropReason.values()) {
            count("drops", "Packets dropped", sum.drops(reason), "reason", reason.label());
        }
        count("punted", "Packets that went to the exception queue instead of their destination", sum.get(Count.PUNTED));
        count("duplicated", "Copies of SYN, FIN and RST put in the exception queue", sum.get(Count.DUPLICATED));
        count("duplicates_lost", "Such copies for which it had no room", sum.get(Count.DUPLICATES_LOST));
        count("generated", "RSTs and ICMP errors made", sum.get(Count.GENERATED));
        count(
                "rate_limited",
                "RSTs and ICMP errors left unmade, to keep within their rate",
                sum.get(Count.RATE_LIMITED));
        count("errors", "Exceptions thrown by layers and callbacks", sum.get(Count.ERRORS));
        // Not connections_created, as elsewhere: OpenMetrics keeps that suffix for timestamps.
        count("connections_opened", "Connections made", sum.get(Count.CONNECTIONS_CREATED));
        gauge("connections_open", "Connections in the table", tables.open.used());
        gauge("connections_limit", "Connections that the table has room for", tables.newest.limit);
        gauge("fast_path", "1 while the fast path is on", fastPath ? 1 : 0);
    }

    private void addPort(PortState port) {
        Traffic traffic = port.traffic;
        String name = port.name();
        count("packets_received", "Packets that arrived on a port", traffic.packets(false), "port", name);
        count("bytes_received", "Bytes of whole frames that arrived on a port", traffic.bytes(false), "port", name);
        count("packets_sent", "Packets forwarded to a port", traffic.packets(true), "port", name);
        count("bytes_sent", "Bytes of whole frames forwarded to a port", traffic.bytes(true), "port", name);
        String named = "Packets that a port's layers dropped as denied, by the name that they gave";
        new TreeMap<>(port.namedDrops).forEach((reason, drops) -> {
            if (drops.get() > 0) {
                count("layer_drops", named, drops.get(), "port", name, "reason", reason);
            }
        });
        for (DropReason reason : DropReason.values()) {
            long drops = traffic.drops(reason);
            if (drops > 0) {
                count(
                        "port_drops",
                        "Packets dropped, by the port that they arrived on",
                        drops,
                        "port",
                        name,
                        "reason",
                        reason.label());
            }
        }
    }

    private void addLayers(PortConfig config) {
        gauge(
                "port_connections",
                "Connections that a port's policy decided",
                config.port.connections(),
                "port",
                config.policy.name());
        for (int layer = 0; layer < config.layers.length; layer++) {
            addLayer(config, layer, true);
            addLayer(config, layer, false);
            addLayersOwn(config, layer);
        }
    }

    /**
     * A source that several ports share is listed under the first. Where the parts of one layer give the same name and
     * labels, the values are added, since a registry takes each only once.
     */
    private void addLayersOwn(PortConfig config, int layer) {
        Map<List<Object>, Metric> own = new LinkedHashMap<>();
        for (Metric.Source source : config.traits.all().get(layer).metricSources()) {
            for (Metric metric : reported.add(source) ? source.metrics() : List.<Metric>of()) {
                Map<String, String> labels =
                        labels(Map.of(), "port", config.policy.name(), "layer", Integer.toString(layer + 1));
                labels.putAll(metric.labels());
                own.compute(List.of(metric.name(), labels), (key, earlier) -> {
                    long value = metric.value() + (earlier == null ? 0 : earlier.value());
                    return new Metric(metric.name(), metric.kind(), metric.help(), labels, value);
                });
            }
        }
        all.addAll(own.values());
    }

    private void addLayer(PortConfig config, int layer, boolean outbound) {
        Map<String, String> place = labels(
                Map.of(),
                "port",
                config.policy.name(),
                "layer",
                Integer.toString(layer + 1),
                "name",
                config.layerNames.get(layer),
                "direction",
                outbound ? "out" : "in");
        for (boolean stopped : new boolean[] {false, true}) {
            all.add(new Metric(
                    "layer_decisions",
                    Kind.COUNTER,
                    "First packets, and packets with no connection, that a layer decided under the port's present policy",
                    labels(place, "outcome", stopped ? "stopped" : "passed"),
                    config.counters.answers(layer, outbound, stopped)));
        }
        AtomicLongArray matches = config.counters.matches(layer, outbound);
        for (int rule = 0; rule < matches.length(); rule++) {
            if (matches.get(rule) > 0) {
                all.add(new Metric(
                        "rule_matches",
                        Kind.COUNTER,
                        "Decisions that a rule made under the port's present policy",
                        labels(place, "rule", Integer.toString(rule + 1)),
                        matches.get(rule)));
            }
        }
    }

    private void count(String name, String help, long value, String... labels) {
        all.add(new Metric(name, Kind.COUNTER, help, labels(Map.of(), labels), value));
    }

    private void gauge(String name, String help, long value, String... labels) {
        all.add(new Metric(name, Kind.GAUGE, help, labels(Map.of(), labels), value));
    }

    private static Map<String, String> labels(Map<String, String> first, String... keysAndValues) {
        Map<String, String> labels = new LinkedHashMap<>(first);
        for (int i = 0; i < keysAndValues.length; i += 2) {
            labels.put(keysAndValues[i], keysAndValues[i + 1]);
        }
        return labels;
    }
}
