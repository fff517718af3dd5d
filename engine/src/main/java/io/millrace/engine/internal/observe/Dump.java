package io.millrace.engine.internal.observe;

import io.millrace.engine.Match;
import io.millrace.engine.Metric;
import io.millrace.engine.internal.conntrack.Conntrack;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.engine.internal.port.Topology;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;

/** The engine's state as text, to travel with an internal error. */
public final class Dump extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final int PACKET_BYTES = 128;

    public Dump(String state, int worker, Frames frames) {
        super("the engine's state\n" + state + describe(worker, frames), null, false, false);
    }

    public static String of(String engine, List<Conntrack> workers, Topology topology, List<Metric> metrics) {
        var lines = new StringJoiner("\n", "", "\n").add(engine);
        workers.forEach(one -> lines.add("worker %s: %s, clock %s"
                .formatted(
                        one.worker,
                        one.isInCall() ? "in a call" : "between calls",
                        one.clock.now == Long.MIN_VALUE ? "unset" : one.clock.now)));
        for (PortConfig config : topology.configs()) {
            lines.add("port %s (id %s): %s, layers %s, owns %s"
                    .formatted(
                            config.policy.name(),
                            config.port.id(),
                            config.port.link(),
                            config.layerNames,
                            config.policy.owns().map(Match::toString).orElse("the rest")));
        }
        metrics.stream()
                .filter(metric -> metric.value() != 0 || metric.kind() == Metric.Kind.GAUGE)
                .forEach(metric -> lines.add(
                        metric.name() + (metric.labels().isEmpty() ? "" : metric.labels()) + " " + metric.value()));
        return lines.toString().replaceAll("[\\p{Cc}\\p{Cf}&&[^\\n]]", "?");
    }

    private static String describe(int worker, Frames frames) {
        var lines = new StringJoiner("\n");
        lines.add("the burst of worker " + worker + ", as far as it was edited:");
        for (int i = 0; i < frames.size; i++) {
            long descriptor = frames.descriptor(i);
            byte[] start = new byte[Math.min(Descriptor.length(descriptor), PACKET_BYTES)];
            Memory.copy(Descriptor.address(descriptor), start, 0, start.length);
            lines.add("%s: port %s, %s bytes, verdict %s, %s"
                    .formatted(
                            i,
                            Descriptor.port(descriptor),
                            Descriptor.length(descriptor),
                            Descriptor.verdictOf(Descriptor.result(descriptor)),
                            HexFormat.of().formatHex(start)));
        }
        return lines.toString();
    }
}
