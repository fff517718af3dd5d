package io.millrace.qos;

import io.millrace.hash.internal.Scratch;
import io.millrace.qos.internal.Marker;
import java.lang.ref.Reference;
import java.util.Objects;

/**
 * One three-colour meter, made by {@link MeterProfile#newMeter}. Any number of threads may share it: it is lock-free, and
 * allocates nothing. It never rounds, so it does not drift.
 *
 * <p>Times are nanoseconds from any origin. A time before the latest that the meter has seen counts as that latest one.
 * Methods throw {@link IllegalArgumentException} for a negative size.
 */
public final class ColourMeter {
    private final Marker marker;
    private final Scratch state = new Scratch(Marker.STATE_BYTES);

    ColourMeter(Marker marker) {
        this.marker = marker;
    }

    /** Meters a packet colour-blind. */
    public Colour colour(int ipBytes, long nowNanos) {
        return colour(ipBytes, Colour.GREEN, nowNanos);
    }

    /** Meters a packet colour-aware: it never improves on the colour that it arrived with. */
    public Colour colour(int ipBytes, Colour arriving, long nowNanos) {
        Colour colour = marker.colour(state.address, requireSize(ipBytes), Objects.requireNonNull(arriving), nowNanos);
        Reference.reachabilityFence(state);
        return colour;
    }

    /**
     * Charges the bytes if they are green, and otherwise charges nothing. Give it the sum of a burst's packets: if that is
     * green then so is each, for the price of one; if not, ask about each.
     */
    public boolean tryGreen(int ipBytes, long nowNanos) {
        boolean green = marker.tryGreen(state.address, requireSize(ipBytes), nowNanos);
        Reference.reachabilityFence(state);
        return green;
    }

    static int requireSize(int ipBytes) {
        if (ipBytes < 0) {
            throw new IllegalArgumentException("a packet cannot have " + ipBytes + " bytes");
        }
        return ipBytes;
    }
}
