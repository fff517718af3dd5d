package io.millrace.tcp.internal;

import static io.millrace.tcp.internal.Opening.MAX_SYN_WINDOW;
import static io.millrace.tcp.internal.Shared.CLIENT;
import static io.millrace.tcp.internal.Shared.FORGOT_SYN_ACK;
import static io.millrace.tcp.internal.Shared.INITIATOR_IS_SERVER;
import static io.millrace.tcp.internal.Shared.MISSED_DATA;
import static io.millrace.tcp.internal.Shared.OFFER;
import static io.millrace.tcp.internal.Shared.RENUMBERED;
import static io.millrace.tcp.internal.Shared.SYN;
import static io.millrace.tcp.internal.Shared.SYN_ACKED;
import static io.millrace.tcp.internal.Shared.UNENFORCED;
import static io.millrace.tcp.internal.Shared.has;

/**
 * Gives a connection the numbers of its {@link Stray}, once the other party has acknowledged that. A closed or reset
 * connection is never renumbered: only a SYN follows it, as a new connection.
 *
 * <p>This alone writes the other direction's side. Its owner is waiting for this very answer, and its repeats write only
 * the stray. A straggler with the old numbers, tracked in the same instant, could at worst leave numbers that fit nothing.
 */
final class Renumbering {
    private Renumbering() {}

    static boolean answersStraySyn(long events, int peer, int ack) {
        return !Shared.isOver(events) && Stray.isAcknowledged(events, Stray.SYN, peer, ack);
    }

    /** For a SYN-ACK that {@link #answersStraySyn}: both endpoints have begun again. */
    static int takeStraySyn(long shared, long sender, long receiver, int me, long header, int end, long offer) {
        long events = Shared.events(shared);
        int peer = Shared.peerOf(me);
        boolean opening = Shared.isOpening(events);
        if (!opening && !has(events, UNENFORCED) && Opening.repeatsSyn(shared, events, peer, Stray.isn(events))) {
            // A late copy of the first SYN may have drawn this, and the client would then carry on as it was.
            Stray.keep(shared, Stray.of(Stray.SYN_ACK, me, Segment.seq(header), end, offer));
            return 0;
        }
        long earlier = opening ? earlierHandshake(shared, events, sender, receiver, me) : 0;
        long peersOffer = Math.max(Stray.offer(events), opening ? events >>> peer & OFFER : 0);
        Opening.openWithAck(shared, sender, me, header, end);
        Side.open(receiver, Segment.ack(header), MAX_SYN_WINDOW);
        Shared.setIsn(shared, peer, Stray.isn(events));
        long parties = (SYN | offer) << me | (SYN | SYN_ACKED | CLIENT | peersOffer) << peer;
        return Shared.update(shared, ~INITIATOR_IS_SERVER, parties | earlier);
    }

    /** Whether a segment with an ACK is the first from a client that took the stray SYN-ACK. */
    static boolean answersStraySynAck(long shared, long events, int me, long header, int capturedBytes) {
        int ack = Segment.ack(header);
        return !Shared.isOver(events)
                && Stray.isAcknowledged(events, Stray.SYN_ACK, Shared.peerOf(me), ack)
                && Segment.highestSacked(header, capturedBytes) == ack
                && (!has(events, me, SYN) || has(events, RENUMBERED) || followsSyn(shared, me, Segment.seq(header)));
    }

    /** Leaves the connection as if that SYN-ACK had been the only one. The caller then tracks the segment. */
    static int takeStraySynAck(long shared, long sender, long receiver, int me, long header) {
        long events = Shared.events(shared);
        int peer = Shared.peerOf(me);
        int seq = Segment.seq(header);
        boolean sameSyn = followsSyn(shared, me, seq);
        if (!sameSyn) {
            Shared.setIsn(shared, me, seq - 1);
        }
        if (has(events, me, SYN) && !(sameSyn && Shared.isOpening(events))) {
            Side.open(sender, seq, MAX_SYN_WINDOW);
        }
        int afterSyn = Shared.isn(shared, me) + 1;
        Side.open(receiver, Segment.ack(header), MAX_SYN_WINDOW);
        Side.startAcking(receiver, afterSyn, afterSyn + MAX_SYN_WINDOW);
        Shared.setIsn(shared, peer, Stray.isn(events));
        long parties = (SYN_ACKED | CLIENT) << me | (SYN | Stray.offer(events)) << peer;
        long kept = INITIATOR_IS_SERVER | MISSED_DATA | (SYN | OFFER) << me;
        return Shared.update(shared, ~kept, parties | (Stray.hasData(events) ? MISSED_DATA : 0));
    }

    /** The events that keep an unfinished handshake within reach, since the client may yet go on with it. */
    private static long earlierHandshake(long shared, long events, long sender, long receiver, int me) {
        int peer = Shared.peerOf(me);
        long flags = RENUMBERED | (events & FORGOT_SYN_ACK);
        if (has(events, me, SYN) && has(events, peer, SYN_ACKED)) {
            return flags | Stray.ofCurrent(Stray.SYN_ACK, shared, sender, me);
        }
        return has(events, peer, SYN) ? flags | Stray.ofCurrent(Stray.SYN, shared, receiver, peer) : 0;
    }

    private static boolean followsSyn(long shared, int me, int seq) {
        int isn = Shared.isn(shared, me);
        return Opening.acknowledges(seq, isn, isn + 1 + MAX_SYN_WINDOW);
    }
}
