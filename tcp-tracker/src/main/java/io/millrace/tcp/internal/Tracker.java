package io.millrace.tcp.internal;

import static io.millrace.tcp.internal.Segment.ACK;
import static io.millrace.tcp.internal.Segment.FIN;
import static io.millrace.tcp.internal.Segment.KIND;
import static io.millrace.tcp.internal.Segment.RST;
import static io.millrace.tcp.internal.Segment.SYN;

import io.millrace.tcp.TcpState;

/**
 * Tracks a connection held in three pieces of native memory: a {@link Side} for each direction, and {@link
 * #SHARED_BYTES} that only opening and closing segments change. The two directions may run on two threads at once.
 *
 * <p>Nothing is bounds-checked. The caller has seen that the fixed header is there and {@link Segment#isWellFormed}.
 * The initiator is whoever sent the first segment seen.
 */
public final class Tracker {
    /** Aligned to 8, and all zeros for a new connection. */
    public static final int SHARED_BYTES = Shared.BYTES;

    /** The segment's numbers or flags do not fit the connection, and nothing changed. */
    public static final int OUT_OF_WINDOW = 1;

    /** {@link #state} has changed, or this was the first valid segment. */
    public static final int STATE_CHANGED = 2;

    /** Within this package only: the segment may pass, but proves nothing. */
    static final int IGNORED = 4;

    private Tracker() {}

    /**
     * Tracks any segment.
     *
     * @param capturedBytes how much of the segment may be read
     * @param segmentBytes header and payload, by the IP length
     * @return 0, {@link #OUT_OF_WINDOW} or {@link #STATE_CHANGED}
     */
    public static int track(
            long shared,
            long sender,
            long receiver,
            boolean fromInitiator,
            long tcpHeader,
            int capturedBytes,
            int segmentBytes) {
        if ((Segment.flags(tcpHeader) & KIND) == ACK
                && Side.isSteady(sender)
                && Window.admit(sender, receiver, tcpHeader, capturedBytes, segmentBytes)) {
            return 0;
        }
        return trackRare(shared, sender, receiver, Shared.party(fromInitiator), tcpHeader, capturedBytes, segmentBytes)
                & ~IGNORED;
    }

    /**
     * Whether a segment with these flags reuses the tuple: a SYN after a close (RFC 1122, 4.2.2.13) or a reset, whichever
     * side it is from. If so, the caller starts again from zeros before it tracks the segment.
     */
    public static boolean startsNewConnection(long shared, boolean fromInitiator, int flags) {
        return asksToOpen(flags) && Shared.isOver(Shared.events(shared));
    }

    /**
     * Whether a segment with these flags asks for a connection the other way, on a tuple that is still in use: a SYN from the
     * responder, outside a simultaneous open. If the initiator has lost its end and listens on that port, it will accept. So
     * a filter must evaluate the SYN as a first packet, and track it only if it may pass. It must not start again from zeros,
     * since anyone can forge a SYN.
     */
    public static boolean callsBack(long shared, boolean fromInitiator, int flags) {
        if (fromInitiator || !asksToOpen(flags)) {
            return false;
        }
        long events = Shared.events(shared);
        boolean crossesSyn = Shared.isOpening(events)
                && Shared.has(events, Shared.INITIATOR, Shared.CLIENT)
                && !Shared.has(events, Shared.INITIATOR, Shared.SYN_ACKED);
        return !crossesSyn && !Shared.isOver(events);
    }

    public static TcpState state(long shared) {
        return Shared.state(Shared.events(shared));
    }

    /** Whether the first segment was a SYN-ACK. */
    public static boolean initiatorIsServer(long shared) {
        return Shared.has(Shared.events(shared), Shared.INITIATOR_IS_SERVER);
    }

    /**
     * Stops demanding that an ack cover only data that was seen; it must still lie near its sender's window. For a caller
     * that cannot tell where the segment just tracked ends, as after the first fragment of one.
     */
    public static void noteMissedData(long shared) {
        Shared.update(shared, 0, Shared.MISSED_DATA);
    }

    /** Lets one party's segments alone open and close the connection, from now on. */
    public static void allowOneWay(long shared) {
        Shared.update(shared, 0, Shared.ONE_WAY);
    }

    /** Some stacks take a SYN with a FIN for a SYN. */
    public static boolean asksToOpen(int flags) {
        return (flags & (SYN | ACK | RST)) == SYN;
    }

    private static int trackRare(
            long shared, long sender, long receiver, int me, long header, int capturedBytes, int segmentBytes) {
        int kind = Segment.flags(header) & KIND;
        if ((kind & RST) != 0) {
            return Reset.track(shared, sender, receiver, me, header);
        }
        if ((kind & ~FIN) == ACK && Shared.has(Shared.events(shared), Shared.ONE_WAY)) {
            int result = OneWay.ack(shared, sender, receiver, me, header, segmentBytes);
            return kind != ACK && isAccepted(result) ? result | OneWay.fin(shared, receiver, me) : result;
        }
        return switch (kind) {
            case SYN -> Opening.syn(shared, sender, receiver, me, header, capturedBytes, segmentBytes);
            case SYN | ACK -> Opening.synAck(shared, sender, receiver, me, header, capturedBytes, segmentBytes);
            case ACK -> ack(shared, sender, receiver, me, header, capturedBytes, segmentBytes);
            case FIN | ACK -> fin(shared, me, ack(shared, sender, receiver, me, header, capturedBytes, segmentBytes));
            default -> OUT_OF_WINDOW; // SYN with FIN, or neither SYN nor ACK: no endpoint sends these
        };
    }

    private static int ack(
            long shared, long sender, long receiver, int me, long header, int capturedBytes, int segmentBytes) {
        long events = Shared.events(shared);
        int result = Side.isSteady(sender)
                ? Window.admitRare(events, sender, receiver, header, capturedBytes, segmentBytes)
                : Opening.ack(shared, sender, receiver, me, header, capturedBytes, segmentBytes);
        if (isAccepted(result)) {
            return result;
        }
        // It does not fit the numbers in hand, but the endpoints may be using others.
        if (Renumbering.answersStraySynAck(shared, events, me, header, capturedBytes)) {
            return Renumbering.takeStraySynAck(shared, sender, receiver, me, header)
                    | Opening.ack(shared, sender, receiver, me, header, capturedBytes, segmentBytes);
        }
        return Opening.isInDoubt(events)
                ? Opening.ackInDoubt(shared, sender, receiver, me, header, segmentBytes)
                : result;
    }

    private static boolean isAccepted(int result) {
        return (result & (OUT_OF_WINDOW | IGNORED)) == 0;
    }

    /** A FIN counts only if the segment that carries it was accepted. */
    private static int fin(long shared, int me, int result) {
        return isAccepted(result) ? result | Shared.update(shared, 0, Shared.FIN << me) : result;
    }
}
