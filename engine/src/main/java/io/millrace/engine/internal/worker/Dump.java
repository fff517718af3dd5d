package io.millrace.engine.internal.worker;

import io.millrace.engine.Match;
import io.millrace.engine.Metric;
import io.millrace.engine.internal.Core;
import io.millrace.engine.internal.port.Regime;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;

/** The engine's state as text, to travel with an internal error. It reads no table, since that may be what is broken. */
final class Dump extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final int PACKET_BYTES = 128;

    Dump(String state, Lane lane, Frames frames) {
        super("the engine's state\n" + state + describe(lane, frames), null, false, false);
    }

    static String of(Core core, List<Lane> lanes, List<Metric> metrics) {
        var lines = new StringJoiner("\n", "", "\n");
        lines.add("engine: %s, %s keys, up to %s workers%s"
                .formatted(
                        core.arena.isClosed() ? "closed" : "open",
                        core.settings.keyProfile(),
                        core.settings.maxWorkers(),
                        core.connections.predecessor == null ? "" : ", moving to a larger table"));
        lines.add("captures: " + core.taps.current().length);
        lanes.forEach(lane -> lines.add("worker %s: %s, clock %s"
                .formatted(
                        lane.thread,
                        lane.isInCall() ? "in a call" : "between calls",
                        lane.now == Long.MIN_VALUE ? "unset" : lane.now)));
        for (Regime regime : core.ports.topology().regimes()) {
            lines.add("port %s (id %s): %s, layers %s, owns %s"
                    .formatted(
                            regime.policy.name(),
                            regime.port.id(),
                            regime.port.link(),
                            regime.layerNames,
                            regime.policy.owns().map(Match::toString).orElse("the rest")));
        }
        metrics.stream()
                .filter(metric -> metric.value() != 0 || metric.kind() == Metric.Kind.GAUGE)
                .forEach(metric -> lines.add(
                        metric.name() + (metric.labels().isEmpty() ? "" : metric.labels()) + " " + metric.value()));
        return lines.toString().replaceAll("[\\p{Cc}\\p{Cf}&&[^\\n]]", "?");
    }

    private static String describe(Lane lane, Frames frames) {
        var lines = new StringJoiner("\n");
        lines.add("the burst of worker " + lane.thread + ", as far as it was edited:");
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
