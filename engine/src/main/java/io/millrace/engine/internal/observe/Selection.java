package io.millrace.engine.internal.observe;

import io.millrace.engine.CapturedPacket;
import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.slowpath.Trace;
import io.millrace.parser.internal.Packet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A capture's filter, compiled. Null stands for any. */
public record Selection(
        Set<CapturedPacket.Point> points,
        @Nullable String port,
        @Nullable Rule rule,
        int oneIn) {
    /** Whether a parsed packet has a group that fits. */
    public boolean fits(Packet packet) {
        for (int i = 0; rule != null && i < packet.depth; i++) {
            if (rule.matches(packet.groups[i])) {
                return true;
            }
        }
        return rule == null;
    }

    boolean covers(CapturedPacket.Point point, PortState at, Trace trace) {
        return points.contains(point)
                && (port == null || port.equals(at.name()) || (point == CapturedPacket.Point.DROP && trace.met(port)));
    }
}
