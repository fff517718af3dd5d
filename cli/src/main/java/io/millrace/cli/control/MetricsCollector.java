package io.millrace.cli.control;

import io.millrace.engine.Metric;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Our metrics as the Prometheus client's, read afresh at each scrape. */
final class MetricsCollector implements MultiCollector {
    private static final String PREFIX = "millrace_";

    private final Supplier<List<Metric>> metrics;

    MetricsCollector(Supplier<List<Metric>> metrics) {
        this.metrics = metrics;
    }

    @Override
    public MetricSnapshots collect() {
        return new MetricSnapshots(metrics.get().stream().collect(Collectors.groupingBy(Metric::name)).values().stream()
                .map(family -> family.get(0).kind() == Metric.Kind.COUNTER ? counter(family) : gauge(family))
                .toList());
    }

    private static MetricSnapshot counter(List<Metric> family) {
        var snapshot = CounterSnapshot.builder()
                .name(PREFIX + family.get(0).name())
                .help(family.get(0).help());
        for (Metric metric : family) {
            snapshot.dataPoint(CounterDataPointSnapshot.builder()
                    .labels(labels(metric))
                    .value((double) metric.value())
                    .build());
        }
        return snapshot.build();
    }

    private static MetricSnapshot gauge(List<Metric> family) {
        var snapshot = GaugeSnapshot.builder()
                .name(PREFIX + family.get(0).name())
                .help(family.get(0).help());
        for (Metric metric : family) {
            snapshot.dataPoint(GaugeDataPointSnapshot.builder()
                    .labels(labels(metric))
                    .value((double) metric.value())
                    .build());
        }
        return snapshot.build();
    }

    private static Labels labels(Metric metric) {
        Labels.Builder labels = Labels.builder();
        metric.labels().forEach(labels::label);
        return labels.build();
    }
}
