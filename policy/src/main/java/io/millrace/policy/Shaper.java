package io.millrace.policy;

import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.policy.internal.qos.Scope;
import io.millrace.policy.internal.qos.Shaping;
import io.millrace.qos.internal.Marker;
import java.util.List;

/**
 * Delays a packet until its bucket holds its size, and keeps each queue's order. A delayed packet is held, and {@link
 * io.millrace.engine.Worker#poll} hands it back. Rates and sizes count IP bytes, within the limits of {@link
 * io.millrace.qos.MeterProfile}. A packet larger than a burst is dropped as {@code METERED}. Frames that are not IP pass.
 *
 * <pre>{@code
 * Shaper.out(100_000_000, 16_000).per(Per.CONNECTION).portRate(1_000_000_000, 128_000).priorities(voice)
 * }</pre>
 *
 * <p>Rates hold across workers. Queues are each worker's own, and so are their limits, priorities and fairness.
 *
 * <p>Immutable: each setter returns a changed copy, and throws {@link IllegalArgumentException} for a bad value. Tokens and
 * queues belong to the engine. After a change of policy they pass to the port's shaper with the same direction, match and
 * {@link Per}, whatever its rates.
 */
public final class Shaper implements Layer {
    private final Shaping shaping;

    private Shaper(Shaping shaping) {
        this.shaping = shaping;
    }

    /** Shapes packets that travel from the port, whichever side opened their connection. */
    public static Shaper out(long bitsPerSecond, long burstBytes) {
        return new Shaper(Shaping.of(Scope.of(true), Marker.plain(bitsPerSecond, burstBytes)));
    }

    /** Shapes packets that travel to the port, whichever side opened their connection. */
    public static Shaper in(long bitsPerSecond, long burstBytes) {
        return new Shaper(Shaping.of(Scope.of(false), Marker.plain(bitsPerSecond, burstBytes)));
    }

    /** Shapes only a connection whose first packet matches, or whose packets in the shaped direction do. */
    public Shaper match(Match packets) {
        return new Shaper(shaping.with(shaping.scope().with(packets)));
    }

    /** What has a bucket and a queue of its own. By default {@link Per#LAYER}. */
    public Shaper per(Per sharing) {
        return new Shaper(shaping.with(shaping.scope().with(sharing)));
    }

    /** The most that may wait in one queue. By default 50 ms at the rate, and at least 64 KiB. */
    public Shaper queue(long bytes) {
        return new Shaper(shaping.with(shaping.limits().withQueue(bytes)));
    }

    /** A further rate, which the sources or connections share equally. Set {@link #per} first. */
    public Shaper portRate(long bitsPerSecond, long burstBytes) {
        return new Shaper(shaping.withPort(Marker.plain(bitsPerSecond, burstBytes)));
    }

    /**
     * Up to seven classes, each with its own queues. The shared rate, which is the port's or with {@link Per#LAYER} the
     * layer's, serves the first class that has a packet ready. What matches no class comes last.
     */
    public Shaper priorities(Match... classes) {
        return new Shaper(shaping.withClasses(List.of(classes)));
    }

    /**
     * Sets CE in ECN-capable packets by what they find ahead in their queue: never up to {@code minBytes}, with a
     * probability that rises to {@code maxProbability} at {@code maxBytes}, and always beyond. These are DCQCN's Kmin, Kmax
     * and Pmax.
     */
    public Shaper ecn(long minBytes, long maxBytes, double maxProbability) {
        return new Shaper(shaping.with(shaping.limits().withEcn(minBytes, maxBytes, maxProbability)));
    }

    /** For a branch, which has buckets of its own. */
    Shaper under(Prefix branch) {
        return new Shaper(shaping.with(shaping.scope().under(branch)));
    }

    @Override
    public Traits traits() {
        return Traits.TRANSPARENT;
    }

    @Override
    public void decide(Decision decision) {
        shaping.decide(decision);
    }
}
