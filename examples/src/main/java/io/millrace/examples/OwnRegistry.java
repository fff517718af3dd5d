package io.millrace.examples;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.policy.Acl;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;

/** The engine's metrics in an application's own registry, here Micrometer's. */
public final class OwnRegistry {
    private record Series(String name, Map<String, String> labels) {}

    private record Bound(Meter meter, AtomicLong value) {}

    private final Engine engine;
    private final MeterRegistry registry;
    private Map<Series, Bound> bound = new HashMap<>();

    private OwnRegistry(Engine engine, MeterRegistry registry) {
        this.engine = engine;
        this.registry = registry;
    }

    public static void main(String[] args) {
        var registry = new SimpleMeterRegistry();
        try (var engine =
                        Engine.builder().uplink("wan").port("lan", Acl.denyIn()).build();
                var worker = engine.newWorker()) {
            var metrics = new OwnRegistry(engine, registry);
            worker.process(engine.port("lan"), packet("10.0.0.5:40000", "198.51.100.7:53"), System.nanoTime());
            metrics.refresh();
            print(registry);

            worker.process(engine.port("wan"), packet("192.0.2.99:53", "10.0.0.5:22"), System.nanoTime());
            metrics.refresh();
            print(registry);
        }
    }

    /** Call it every few seconds, and not from a worker's thread. Metrics come and go with ports and rules. */
    private void refresh() {
        Map<Series, Bound> current = new HashMap<>();
        for (Metric metric : engine.metrics()) {
            var series = new Series(metric.name(), metric.labels());
            Bound known = Objects.requireNonNullElseGet(bound.remove(series), () -> register(metric));
            known.value.set(metric.value());
            current.put(series, known);
        }
        bound.values().forEach(gone -> registry.remove(gone.meter));
        bound = current;
    }

    private Bound register(Metric metric) {
        var value = new AtomicLong();
        String name = "millrace." + metric.name().replace('_', '.');
        List<Tag> tags = metric.labels().entrySet().stream()
                .map(label -> Tag.of(label.getKey(), label.getValue()))
                .toList();
        Meter meter = metric.kind() == Metric.Kind.COUNTER
                ? FunctionCounter.builder(name, value, AtomicLong::doubleValue)
                        .tags(tags)
                        .description(metric.help())
                        .register(registry)
                : Gauge.builder(name, value, AtomicLong::doubleValue)
                        .tags(tags)
                        .description(metric.help())
                        .register(registry);
        return new Bound(meter, value);
    }

    private static void print(MeterRegistry registry) {
        long open = (long) registry.get("millrace.connections.open").gauge().value();
        long denied = (long) registry.get("millrace.drops")
                .tag("reason", "denied")
                .functionCounter()
                .count();
        System.out.println(open + " open, " + denied + " denied");
    }

    private static ByteBuffer packet(String source, String destination) {
        return ByteBuffer.wrap(Frame.udp(source, destination).bytes());
    }
}
