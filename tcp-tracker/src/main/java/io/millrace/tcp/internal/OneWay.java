package io.millrace.tcp.internal;

import static io.millrace.tcp.internal.Shared.FIN;
import static io.millrace.tcp.internal.Shared.INITIATOR;
import static io.millrace.tcp.internal.Shared.RESPONDER;
import static io.millrace.tcp.internal.Shared.SYN;
import static io.millrace.tcp.internal.Shared.SYN_ACKED;
import static io.millrace.tcp.internal.Shared.UNENFORCED;
import static io.millrace.tcp.internal.Shared.has;

/**
 * A connection of which only one party may be seen, as with direct server return. That party's segments speak for both:
 * the ACK that follows its SYN completes the handshake, and its FIN closes the connection. The peer's window is
 * unknown, so a segment need only lie near the party's own earlier numbers.
 */
final class OneWay {
    /** Several times the usual largest window, yet a blind guess has both numbers this near once in 4,096 tries. */
    private static final int MAX_DISTANCE = 1 << 25;

    private OneWay() {}

    /** Tracks a segment with an ACK, and no SYN or RST. */
    static int ack(long shared, long sender, long receiver, int me, long header, int segmentBytes) {
        long events = Shared.events(shared);
        int seq = Segment.seq(header);
        int ack = Segment.ack(header);
        if (Side.isSteady(sender) && isNear(seq, Side.nextSeq(sender)) && isNear(ack, Side.highestAck(sender))) {
            note(sender, header, segmentBytes);
            return 0;
        }
        if (Stray.is(events, Stray.SYN, me) && followsSyn(seq, Stray.isn(events)) && !Shared.isOver(events)) {
            Shared.setIsn(shared, me, Stray.isn(events)); // the party has opened the connection again
            Shared.update(shared, Stray.MASK | Shared.OFFER << me, (SYN | Stray.offer(events)) << me);
        } else if (Side.isSteady(sender)) {
            return Tracker.OUT_OF_WINDOW;
        } else if (Shared.isOpening(events) && !mayEstablish(shared, events, receiver, me, seq, ack)) {
            return Tracker.IGNORED;
        }
        return begin(shared, sender, receiver, me, header, segmentBytes);
    }

    /** For an accepted FIN. The peer's own is awaited only if the peer's segments pass here too. */
    static int fin(long shared, long receiver, int me) {
        return Shared.update(shared, 0, Side.isSteady(receiver) ? FIN << me : FIN << INITIATOR | FIN << RESPONDER);
    }

    /** A segment must agree with whatever was seen of the handshake, unless traffic has left that behind. */
    private static boolean mayEstablish(long shared, long events, long receiver, int me, int seq, int ack) {
        int peer = Shared.peerOf(me);
        if (has(events, Shared.OUTDATED)) {
            return true;
        }
        if (has(events, peer, SYN) && !Opening.answersSyn(shared, events, receiver, peer, ack)) {
            return false;
        }
        return !has(events, me, SYN) || followsSyn(seq, Shared.isn(shared, me));
    }

    /** Takes a party's numbers from a segment. Without its SYN, nothing shows that the peer has ever answered. */
    private static int begin(long shared, long sender, long receiver, int me, long header, int segmentBytes) {
        long events = Shared.events(shared);
        int ack = Segment.ack(header);
        Side.replaceNumbers(sender, Segment.end(header, segmentBytes), ack, ack);
        Side.setScale(sender, Math.max(0, (int) ((events >>> me & Shared.OFFER) >> 4) - 1));
        note(sender, header, segmentBytes);
        Side.becomeSteady(sender);
        if (!has(events, me, SYN)) {
            return Shared.update(shared, 0, UNENFORCED);
        }
        if (!Side.hasSent(receiver)) { // no thread forwards that direction, so this one may write its side
            Side.open(receiver, ack, 0);
        }
        return Shared.update(shared, Shared.OUTDATED, UNENFORCED | SYN_ACKED << INITIATOR | SYN_ACKED << RESPONDER);
    }

    /** Leaves the side so that {@link Side#advance} settles the next segment in sequence. */
    private static void note(long sender, long header, int segmentBytes) {
        int end = Segment.end(header, segmentBytes);
        Window.note(sender, header, end, Segment.ack(header), end + MAX_DISTANCE);
        Side.expectHeader(sender, header);
    }

    /** The first segments after the SYN may have been lost. */
    private static boolean followsSyn(int seq, int isn) {
        return Integer.compareUnsigned(seq - isn - 1, Opening.MAX_SYN_WINDOW) <= 0;
    }

    private static boolean isNear(int number, int known) {
        return Math.abs((long) (number - known)) <= MAX_DISTANCE;
    }
}
