package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.engine.Metric;
import io.millrace.engine.Metric.Kind;
import io.millrace.policy.internal.link.Vlans;
import io.millrace.ports.LivePort;
import io.millrace.ports.PortCounter;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Turns the counters of a dataplane and its links into metrics. */
final class DataplaneMetrics {
    private final List<Metric> metrics = new ArrayList<>();

    private DataplaneMetrics() {}

    static List<Metric> of(DataplaneRuntime runtime) {
        DataplaneMetrics result = new DataplaneMetrics();
        Set<LivePort> counted = new HashSet<>();
        for (int index = 0; index < runtime.attachments.size(); index++) {
            Attachment attachment = runtime.attachments.get(index);
            result.addLink(attachment.name(), attachment.link());
            if (counted.add(attachment.link())) { // a shared link's counters go under its first port
                attachment
                        .link()
                        .counters()
                        .forEach((counter, value) -> result.metrics.add(metric(attachment.name(), counter, value)));
            }
            for (DataplaneCounter count : DataplaneCounter.values()) {
                DataplaneCounter.Family family = count.family;
                var labels = labels(attachment.name(), family.label, count.label());
                result.metrics.add(
                        new Metric(family.metric, Kind.COUNTER, family.help, labels, runtime.count(index, count)));
            }
        }
        runtime.topology().routers.forEach(router -> result.addRouter(runtime, router));
        return List.copyOf(result.metrics);
    }

    private void addLink(String port, LivePort link) {
        addGauge("link_up", "Whether the link can send", port, link.isUp() ? 1 : 0);
        addGauge("link_fallen_back", "Whether the link is without its fast half", port, link.isFallenBack() ? 1 : 0);
        addGauge("link_mtu_bytes", "The longest IP packet that the link sends", port, link.mtu());
    }

    private void addRouter(DataplaneRuntime runtime, RouterWatch.Router router) {
        Address address = router.address();
        Neighbour known = runtime.neighbours.find(
                router.link(), Ethernet.tagsOf(router.vlan()), address.version(), address.high(), address.low());
        var labels = labels(runtime.attachments.get(router.link()).name(), "address", address.toString());
        labels.put("vlan", router.vlan() == Vlans.UNTAGGED ? "none" : Integer.toString(router.vlan()));
        int resolved = known != null && known.mac() != Macs.NONE ? 1 : 0;
        metrics.add(new Metric("next_hop_resolved", Kind.GAUGE, "Whether the router's MAC is known", labels, resolved));
    }

    private void addGauge(String name, String help, String port, long value) {
        metrics.add(new Metric(name, Kind.GAUGE, help, Map.of("port", port), value));
    }

    private static Metric metric(String port, PortCounter counter, long value) {
        if (counter.isLoss()) {
            var labels = labels(port, "reason", counter.label().replace('_', '-'));
            return new Metric("link_drops", Kind.COUNTER, "Packets that the link lost", labels, value);
        }
        String name = "link_" + counter.label().replaceFirst("^link_", "");
        return new Metric(name, Kind.COUNTER, counter.help(), Map.of("port", port), value);
    }

    private static Map<String, String> labels(String port, String name, String value) {
        Map<String, String> labels = new LinkedHashMap<>();
        labels.put("port", port);
        labels.put(name, value);
        return labels;
    }
}
