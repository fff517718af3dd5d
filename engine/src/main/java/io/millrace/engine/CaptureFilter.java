package io.millrace.engine;

import io.millrace.engine.CapturedPacket.Point;
import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.observe.Selection;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;

/**
 * Which packets to capture. Immutable.
 *
 * <pre>{@code
 * CaptureFilter.at(Point.DROP).port("lan").match(Match.any().dstPort(443)).oneIn(100)
 * }</pre>
 */
public final class CaptureFilter {
    final Selection selection;

    private CaptureFilter(Selection selection) {
        this.selection = selection;
    }

    /**
     * Every packet at these points.
     *
     * @throws IllegalArgumentException if there is none
     */
    public static CaptureFilter at(Point... points) {
        if (points.length == 0) {
            throw new IllegalArgumentException("a capture needs a point: ingress, egress or drop");
        }
        return new CaptureFilter(new Selection(EnumSet.copyOf(List.of(points)), null, null, 1));
    }

    /** Only what arrives on this port or leaves on it, and the drops of what arrived there or met its layers. */
    public CaptureFilter port(String name) {
        return new CaptureFilter(
                new Selection(selection.points(), Objects.requireNonNull(name), selection.rule(), selection.oneIn()));
    }

    /** Only packets with a header group that fits, as they are at that point. None fits {@link Match#from}. */
    public CaptureFilter match(Match match) {
        return new CaptureFilter(
                new Selection(selection.points(), selection.port(), Rule.of(match), selection.oneIn()));
    }

    /**
     * Only the first of every so many that each worker selects at each point.
     *
     * @throws IllegalArgumentException unless it is 1 or more
     */
    public CaptureFilter oneIn(int packets) {
        if (packets < 1) {
            throw new IllegalArgumentException("a capture takes one packet in 1 or more, not in " + packets);
        }
        return new CaptureFilter(new Selection(selection.points(), selection.port(), selection.rule(), packets));
    }
}
