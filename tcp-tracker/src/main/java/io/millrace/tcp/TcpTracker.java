package io.millrace.tcp;

import io.millrace.hash.internal.Buffers;
import io.millrace.hash.internal.Scratch;
import io.millrace.tcp.internal.Segment;
import io.millrace.tcp.internal.Side;
import io.millrace.tcp.internal.Tracker;
import java.lang.ref.Reference;
import java.util.Objects;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * Follows TCP connections whose records the caller keeps: {@link #recordBytes} each, at any offset of a heap or direct
 * buffer, all zeros for a new connection. A record's layout is private and may change between versions.
 *
 * <p>A tracker serves any number of connections, keeps nothing of the caller's, and allocates nothing per segment. Each
 * thread needs its own, and only one thread at a time may use a record. A range that leaves its buffer throws {@link
 * IndexOutOfBoundsException}, and read-only records {@link IllegalArgumentException}; a bad segment never throws.
 */
public final class TcpTracker {
    private static final int RECORD_BYTES = Tracker.SHARED_BYTES + 2 * Side.BYTES;

    /** What a segment did to its connection. More may be added. */
    public enum Outcome {
        /** The segment is acceptable, if perhaps old, and the state is as it was. */
        UNCHANGED,
        /** The segment moved the connection to another state. */
        STATE_CHANGED,
        /** A SYN reused a closed or reset tuple, and the record now describes the new connection. */
        REOPENED,
        /** Its numbers or flags do not fit the connection. Nothing changed. */
        OUT_OF_WINDOW,
        /** The fixed header is cut short, or its data offset is impossible. Nothing changed. */
        MALFORMED
    }

    // The logic works on native addresses, so the record and the header are copied here. No input can then lead it
    // outside this block.
    private static final int HEADER_AT = RECORD_BYTES;

    private final Scratch scratch = new Scratch(HEADER_AT + Segment.MAX_HEADER_BYTES);
    private final UnsafeBuffer copy = new UnsafeBuffer(scratch.buffer());
    private final long shared = scratch.address;
    private final long header = scratch.address + HEADER_AT;

    /** Needs the JVM flag that Agrona needs, and throws {@link IllegalStateException} naming it if it is absent. */
    public TcpTracker() {}

    /** The size of one connection's record: a multiple of 8, which may change between releases. */
    public static int recordBytes() {
        return RECORD_BYTES;
    }

    /**
     * Tracks a segment that is wholly in its buffer.
     *
     * @param forward true for one direction and false for the other, the same way for every segment of a record
     * @param segmentBytes TCP header and payload, by the IP length: link padding is not sequence space
     */
    public Outcome track(
            MutableDirectBuffer records,
            int recordOffset,
            boolean forward,
            DirectBuffer packet,
            int tcpOffset,
            int segmentBytes) {
        return track(records, recordOffset, forward, packet, tcpOffset, segmentBytes, segmentBytes);
    }

    /** Tracks a segment of which only the first {@code capturedBytes} are in the buffer. */
    public Outcome track(
            MutableDirectBuffer records,
            int recordOffset,
            boolean forward,
            DirectBuffer packet,
            int tcpOffset,
            int capturedBytes,
            int segmentBytes) {
        Objects.checkFromIndexSize(tcpOffset, capturedBytes, packet.capacity());
        Buffers.requireWritable(records, recordOffset, RECORD_BYTES);
        load(records, recordOffset);
        if (capturedBytes < Segment.MIN_HEADER_BYTES) {
            return Outcome.MALFORMED;
        }
        int copiedBytes = Math.min(capturedBytes, Segment.MAX_HEADER_BYTES);
        copy.putBytes(HEADER_AT, packet, tcpOffset, copiedBytes);
        Outcome outcome = trackCopy(forward, copiedBytes, segmentBytes);
        if (outcome != Outcome.OUT_OF_WINDOW) {
            records.putBytes(recordOffset, copy, 0, RECORD_BYTES);
        }
        Reference.reachabilityFence(scratch);
        return outcome;
    }

    /** The state of the connection in a record. */
    public TcpState state(DirectBuffer records, int recordOffset) {
        load(records, recordOffset);
        TcpState state = Tracker.state(shared);
        Reference.reachabilityFence(scratch);
        return state;
    }

    private void load(DirectBuffer records, int recordOffset) {
        Objects.checkFromIndexSize(recordOffset, RECORD_BYTES, records.capacity());
        copy.putBytes(0, records, recordOffset, RECORD_BYTES);
    }

    private Outcome trackCopy(boolean forward, int capturedBytes, int segmentBytes) {
        if (!Segment.isWellFormed(header, segmentBytes)) {
            return Outcome.MALFORMED;
        }
        boolean reopened = Tracker.startsNewConnection(shared, forward, Segment.flags(header));
        if (reopened) {
            copy.setMemory(0, RECORD_BYTES, (byte) 0);
        }
        return switch (Tracker.track(
                shared, side(forward), side(!forward), forward, header, capturedBytes, segmentBytes)) {
            case Tracker.OUT_OF_WINDOW -> Outcome.OUT_OF_WINDOW;
            case Tracker.STATE_CHANGED -> reopened ? Outcome.REOPENED : Outcome.STATE_CHANGED;
            default -> Outcome.UNCHANGED;
        };
    }

    private long side(boolean forward) {
        return shared + Tracker.SHARED_BYTES + (forward ? 0 : Side.BYTES);
    }
}
