package io.millrace.policy;

import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.policy.internal.qos.Metering;
import io.millrace.policy.internal.qos.Scope;
import io.millrace.policy.internal.qos.Treatment;
import io.millrace.qos.Colour;
import io.millrace.qos.internal.Bucket;
import io.millrace.qos.internal.Marker;

/**
 * Drops what exceeds a rate, or colours packets by RFC 2697 or RFC 2698 and passes, drops or remarks each colour. Rates
 * and bursts count IP bytes, within the limits of {@link io.millrace.qos.MeterProfile}. Frames that are not IP pass.
 *
 * <pre>{@code
 * Meter.out(10_000_000, 64_000).per(Per.SOURCE).peak(20_000_000, 64_000).remark(Colour.YELLOW, 12)
 * }</pre>
 *
 * <p>Immutable: each setter returns a changed copy, and throws {@link IllegalArgumentException} for a bad value. The tokens
 * belong to the engine. After a change of policy they pass to the port's meter with the same direction, match and {@link
 * Per}, whatever its rates.
 */
public final class Meter implements Layer {
    private final Metering metering;
    private final Metering byKey;

    private Meter(Metering metering) {
        this.metering = metering;
        byKey = metering.with(metering.scope().byKey());
    }

    /** Meters packets that travel from the port, whichever side opened their connection. */
    public static Meter out(long bitsPerSecond, long burstBytes) {
        return new Meter(Metering.of(Scope.of(true), Marker.plain(bitsPerSecond, burstBytes)));
    }

    /** Meters packets that travel to the port, whichever side opened their connection. */
    public static Meter in(long bitsPerSecond, long burstBytes) {
        return new Meter(Metering.of(Scope.of(false), Marker.plain(bitsPerSecond, burstBytes)));
    }

    /** Meters only a connection whose first packet matches, or whose packets in the metered direction do. */
    public Meter match(Match packets) {
        return new Meter(metering.with(metering.scope().with(packets)));
    }

    /** By default {@link Per#LAYER}. */
    public Meter per(Per sharing) {
        return new Meter(metering.with(metering.scope().with(sharing)));
    }

    /** RFC 2697: tokens that overflow the burst fill a second bucket of this size, for yellow packets. */
    public Meter excessBurst(long bytes) {
        if (metering.marker().isTwoRate()) {
            throw bothKinds();
        }
        return new Meter(metering.with(Marker.singleRate(metering.marker().committed, bytes)));
    }

    /** RFC 2698: packets over the rate are yellow up to this one, which is no lower. */
    public Meter peak(long bitsPerSecond, long burstBytes) {
        if (metering.marker().hasExcess()) {
            throw bothKinds();
        }
        return new Meter(
                metering.with(Marker.twoRate(metering.marker().committed, Bucket.of(bitsPerSecond, burstBytes))));
    }

    /** The default for green and yellow. */
    public Meter pass(Colour colour) {
        return new Meter(metering.with(colour, Treatment.PASS));
    }

    /** Drops the colour as {@code METERED}. The default for red. */
    public Meter drop(Colour colour) {
        return new Meter(metering.with(colour, Treatment.DROP));
    }

    /** Passes the colour with this DSCP, from 0 to 63. */
    public Meter remark(Colour colour, int dscp) {
        return new Meter(metering.with(colour, Treatment.remark(dscp)));
    }

    /** For a branch, which has buckets of its own. */
    Meter under(Prefix branch) {
        return new Meter(metering.with(metering.scope().under(branch)));
    }

    @Override
    public Traits traits() {
        return Traits.TRANSPARENT;
    }

    @Override
    public void decide(Decision decision) {
        metering.decide(decision, 0);
    }

    /**
     * For a layer of your own: meters a connection in the bucket of a key, such as its subscriber's, whatever {@link #per} says.
     * A bucket takes memory only while it is not full.
     */
    public void apply(Decision decision, long key) {
        byKey.decide(decision, key);
    }

    private static IllegalArgumentException bothKinds() {
        return new IllegalArgumentException("a meter has an excess burst or a peak rate, not both; remove one");
    }
}
