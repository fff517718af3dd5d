package io.millrace.qos;

import io.millrace.qos.internal.Marker;
import io.millrace.qos.internal.Outlet;
import io.millrace.qos.internal.QueueLimits;

/**
 * How a {@link PacketShaper} treats a flow. Flows may share a profile, and each still has its own bucket and queue.
 *
 * <p>Immutable: each setter returns a changed copy, and throws {@link IllegalArgumentException} for a bad value. Sizes are
 * IP bytes.
 */
public final class ShapingProfile {
    final Marker marker;
    final QueueLimits limits;
    final int priority;

    private ShapingProfile(Marker marker, QueueLimits limits, int priority) {
        this.marker = marker;
        this.limits = limits;
        this.priority = priority;
    }

    /** Within the limits that {@link MeterProfile} gives. */
    public static ShapingProfile of(long bitsPerSecond, long burstBytes) {
        return new ShapingProfile(
                Marker.plain(bitsPerSecond, burstBytes), QueueLimits.defaultFor(bitsPerSecond), Outlet.PRIORITIES - 1);
    }

    /** The most that may wait. By default 50 ms at the rate, and at least 64 KiB. */
    public ShapingProfile queueBytes(long bytes) {
        return new ShapingProfile(marker, limits.withQueue(bytes), priority);
    }

    /** The flow's claim on the port's rate, from 0, which is served first, to 7, the default. */
    public ShapingProfile priority(int level) {
        if (level < 0 || level >= Outlet.PRIORITIES) {
            throw new IllegalArgumentException("a priority must be from 0 to 7, not " + level);
        }
        return new ShapingProfile(marker, limits, level);
    }

    /**
     * Reports congestion by what a packet finds ahead of it in its queue: never up to {@code minBytes}, with a probability
     * that rises to {@code maxProbability} at {@code maxBytes}, and always beyond. These are DCQCN's Kmin, Kmax and Pmax.
     */
    public ShapingProfile ecn(long minBytes, long maxBytes, double maxProbability) {
        return new ShapingProfile(marker, limits.withEcn(minBytes, maxBytes, maxProbability), priority);
    }
}
