package io.millrace.cli.report;

import io.millrace.engine.Metric;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** A process's counters, and how fast each has risen since an earlier reading. */
public final class Sample {
    private record Series(String name, Map<String, String> labels) {}

    private final List<Metric> metrics;
    private final Map<String, List<Metric>> byName;
    private final Map<Series, Long> earlier = new HashMap<>();
    private final long elapsedMillis;

    public Sample(List<Metric> metrics, List<Metric> before, long elapsedMillis) {
        this.metrics = metrics;
        this.elapsedMillis = elapsedMillis;
        byName = metrics.stream().collect(Collectors.groupingBy(Metric::name));
        before.forEach(metric -> earlier.put(new Series(metric.name(), metric.labels()), metric.value()));
    }

    List<Metric> all() {
        return metrics;
    }

    List<Metric> named(String name) {
        return byName.getOrDefault(name, List.of());
    }

    List<Metric> named(String name, String label, String value) {
        return named(name).stream()
                .filter(metric -> value.equals(metric.labels().get(label)))
                .toList();
    }

    static long total(List<Metric> some) {
        return some.stream().mapToLong(Metric::value).sum();
    }

    /** The metrics' combined rate per second. A counter that a reload has reset counts from 0. */
    double rate(List<Metric> some) {
        long rise = 0;
        for (Metric metric : some) {
            long before = earlier.getOrDefault(new Series(metric.name(), metric.labels()), 0L);
            rise += metric.value() < before ? metric.value() : metric.value() - before;
        }
        return elapsedMillis <= 0 ? 0 : 1000.0 * (double) rise / (double) elapsedMillis;
    }

    /** The rate rounded up, so that a slow rate never shows as 0. */
    String rateText(List<Metric> some) {
        return Formats.number((long) Math.ceil(rate(some)));
    }
}
