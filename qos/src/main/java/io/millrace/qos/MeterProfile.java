package io.millrace.qos;

import io.millrace.hash.internal.Buffers;
import io.millrace.qos.internal.Bucket;
import io.millrace.qos.internal.Marker;
import java.lang.ref.Reference;
import java.util.Objects;
import org.agrona.concurrent.AtomicBuffer;

/**
 * The rates and bursts of a three-colour meter. Immutable, and shared by any number of meters, each of which is a {@link
 * ColourMeter} or {@link #stateBytes} of the caller's own memory.
 *
 * <p>Rates are from 1 bit/s to 1 Pbit/s. A burst is up to 128 GiB if its rate is a whole number of kbit/s, and otherwise
 * up to 128 MiB. The factories throw {@link IllegalArgumentException} outside these limits.
 */
public final class MeterProfile {
    private final Marker marker;

    private MeterProfile(Marker marker) {
        this.marker = marker;
    }

    /** The size of one meter's state: a multiple of 8, which may change between releases. All zeros is full buckets. */
    public static int stateBytes() {
        return Marker.STATE_BYTES;
    }

    /** RFC 2697. With an excess burst of 0 it is a plain token bucket, and nothing is yellow. */
    public static MeterProfile singleRate(long bitsPerSecond, long burstBytes, long excessBurstBytes) {
        return new MeterProfile(Marker.singleRate(Bucket.of(bitsPerSecond, burstBytes), excessBurstBytes));
    }

    /** RFC 2698. The peak rate is at least the committed one. */
    public static MeterProfile twoRate(
            long bitsPerSecond, long burstBytes, long peakBitsPerSecond, long peakBurstBytes) {
        return new MeterProfile(
                Marker.twoRate(Bucket.of(bitsPerSecond, burstBytes), Bucket.of(peakBitsPerSecond, peakBurstBytes)));
    }

    /** A meter with its own state, and full buckets. */
    public ColourMeter newMeter() {
        return new ColourMeter(marker);
    }

    /**
     * As {@link ColourMeter#colour(int, Colour, long)}, for a meter whose state lies at {@code offset}. A state serves one
     * profile; zero it before giving it to another.
     *
     * @throws IllegalArgumentException if the state is on the heap or not aligned to 8 bytes, or the size is negative
     * @throws IndexOutOfBoundsException if the state is not within the buffer
     */
    public Colour colour(AtomicBuffer states, int offset, int ipBytes, Colour arriving, long nowNanos) {
        Colour colour = marker.colour(
                address(states, offset), ColourMeter.requireSize(ipBytes), Objects.requireNonNull(arriving), nowNanos);
        Reference.reachabilityFence(states);
        return colour;
    }

    /** As {@link ColourMeter#tryGreen}, with the state and the failures of {@link #colour}. */
    public boolean tryGreen(AtomicBuffer states, int offset, int ipBytes, long nowNanos) {
        boolean green = marker.tryGreen(address(states, offset), ColourMeter.requireSize(ipBytes), nowNanos);
        Reference.reachabilityFence(states);
        return green;
    }

    private static long address(AtomicBuffer states, int offset) {
        Objects.checkFromIndexSize(offset, Marker.STATE_BYTES, states.capacity());
        long address = states.addressOffset() + offset;
        if (states.byteArray() != null || Buffers.isReadOnly(states) || address % Long.BYTES != 0) {
            throw new IllegalArgumentException("a meter's state must be writable, off the heap and aligned to 8 bytes;"
                    + " wrap a direct buffer or a native address");
        }
        return address;
    }
}
