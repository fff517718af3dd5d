package io.millrace.tcp.internal;

import static io.millrace.tcp.internal.Shared.CLIENT;
import static io.millrace.tcp.internal.Shared.FORGOT_SYN_ACK;
import static io.millrace.tcp.internal.Shared.INITIATOR_IS_SERVER;
import static io.millrace.tcp.internal.Shared.MISSED_DATA;
import static io.millrace.tcp.internal.Shared.OFFER;
import static io.millrace.tcp.internal.Shared.OUTDATED;
import static io.millrace.tcp.internal.Shared.SYN;
import static io.millrace.tcp.internal.Shared.SYN_ACKED;
import static io.millrace.tcp.internal.Shared.UNENFORCED;
import static io.millrace.tcp.internal.Shared.has;
import static io.millrace.tcp.internal.Tracker.IGNORED;
import static io.millrace.tcp.internal.Tracker.OUT_OF_WINDOW;

/**
 * SYNs, SYN-ACKs, and a side's segments until it is steady. Either party may play either role, so a simultaneous open
 * and a SYN-ACK seen before its SYN need no states of their own. {@code me} is the sender's party in {@link Shared}.
 */
final class Opening {
    /** What a client may have sent, unnoted, after a SYN-ACK that we missed: one unscaled window. */
    private static final int MAX_UNSEEN_BYTES = 0xffff;

    static final int MAX_SYN_WINDOW = 0xffff;

    private Opening() {}

    /** Whether {@code ack} covers a SYN at {@code isn} and nothing beyond {@code end}. Its data may be left out. */
    static boolean acknowledges(int ack, int isn, int end) {
        return Integer.compareUnsigned(ack - isn - 1, end - isn) < 0;
    }

    static int syn(long shared, long sender, long receiver, int me, long header, int capturedBytes, int segmentBytes) {
        long events = Shared.events(shared);
        int seq = Segment.seq(header);
        int end = Segment.end(header, segmentBytes);
        int scale = Segment.scale(header, capturedBytes);
        if (Shared.isOpening(events)) {
            if (!has(events, me, SYN) && mayOpen(events, receiver, me, seq, end)) {
                Side.open(sender, end, Segment.window(header));
                Shared.setIsn(shared, me, seq);
                return Shared.update(shared, 0, (SYN | CLIENT | Shared.offer(scale)) << me);
            }
            if (repeatsSyn(shared, events, me, seq)) {
                Side.noteEnd(sender, end);
                Shared.widenOffer(shared, me, Shared.offer(scale));
                return 0;
            }
        }
        // It draws a challenge ACK from a live endpoint (RFC 5961, 4.2), and a SYN-ACK from one that has restarted.
        Stray.keep(shared, Stray.of(Stray.SYN, me, seq, end, Shared.offer(scale)));
        return 0;
    }

    static int synAck(
            long shared, long sender, long receiver, int me, long header, int capturedBytes, int segmentBytes) {
        long events = Shared.events(shared);
        int peer = Shared.peerOf(me);
        int seq = Segment.seq(header);
        int end = Segment.end(header, segmentBytes);
        int ack = Segment.ack(header);
        long offer = Shared.offer(Segment.scale(header, capturedBytes));
        boolean answersSyn = answersSyn(shared, events, receiver, peer, ack);
        if (repeatsSyn(shared, events, me, seq) && answersSyn) {
            return Shared.isOpening(events) ? repeatSynWithAck(shared, sender, me, header, end, offer) : 0;
        }
        if (Stray.is(events, Stray.SYN_ACK, me) && seq == Stray.isn(events)) {
            return 0;
        }
        boolean answersStray = Renumbering.answersStraySyn(events, peer, ack);
        boolean aheadOfSyn = !has(events, peer, SYN) && !answersStray;
        if (Shared.isOpening(events) && (answersSyn || aheadOfSyn) && mayOpen(events, receiver, me, seq, end)) {
            long earlier = earlierSynAck(shared, events, sender, me);
            openWithAck(shared, sender, me, header, end);
            long role = Shared.isNew(events) && me == Shared.INITIATOR ? INITIATOR_IS_SERVER : 0;
            long parties = (SYN | offer) << me | (SYN_ACKED | CLIENT) << peer;
            long replaced = (OFFER | CLIENT) << me | (has(earlier, Stray.MASK) ? Stray.MASK : 0);
            return Shared.update(shared, replaced, parties | role | earlier);
        }
        if (answersStray) {
            return Renumbering.takeStraySyn(shared, sender, receiver, me, header, end, offer);
        }
        return has(events, UNENFORCED) ? 0 : OUT_OF_WINDOW;
    }

    /** A segment with an ACK, and no SYN or RST, from a side that is not steady. */
    static int ack(long shared, long sender, long receiver, int me, long header, int capturedBytes, int segmentBytes) {
        long events = Shared.events(shared);
        int peer = Shared.peerOf(me);
        if (has(events, OUTDATED) && Shared.both(events, SYN_ACKED)) {
            Shared.update(shared, OUTDATED, UNENFORCED);
            return Midstream.track(shared, sender, receiver, me, header, segmentBytes);
        }
        if (has(events, UNENFORCED)
                || missedHandshake(shared, events, receiver, me, Segment.ack(header))
                || Midstream.corrects(sender, receiver, header, segmentBytes)) {
            return Midstream.track(shared, sender, receiver, me, header, segmentBytes);
        }
        if (!has(events, me, SYN)) {
            // Perhaps the challenge ACK of an endpoint that still holds an older connection. It has to get through.
            return IGNORED;
        }
        return has(events, peer, SYN)
                ? completeHandshake(shared, sender, receiver, me, header, capturedBytes, segmentBytes)
                : OUT_OF_WINDOW;
    }

    /** Whether the endpoints may have completed the handshake with numbers that are not known here. */
    static boolean isInDoubt(long events) {
        return Shared.isOpening(events) && has(events, OUTDATED | FORGOT_SYN_ACK);
    }

    /**
     * For a segment with an ACK that does not fit a handshake that {@link #isInDoubt}. Anyone can forge the caller's, so it
     * passes and proves nothing. One from the party that was called shows that the connection is open.
     */
    static int ackInDoubt(long shared, long sender, long receiver, int me, long header, int segmentBytes) {
        long events = Shared.events(shared);
        if (Shared.both(events, CLIENT) ? me == Shared.INITIATOR : has(events, me, CLIENT)) {
            return IGNORED;
        }
        long unknownSyn = has(events, FORGOT_SYN_ACK) ? SYN << me : 0;
        return Shared.update(shared, unknownSyn | OUTDATED, UNENFORCED)
                | Midstream.track(shared, sender, receiver, me, header, segmentBytes);
    }

    static boolean answersSyn(long shared, long events, long receiver, int peer, int ack) {
        int end = Side.nextSeq(receiver) + (has(events, MISSED_DATA) ? MAX_UNSEEN_BYTES : 0);
        return has(events, peer, SYN) && acknowledges(ack, Shared.isn(shared, peer), end);
    }

    /** The edge for a sender whose SYN has been seen. Until the receiver acks, it is what its own SYN granted. */
    static int edge(long shared, long receiver, int me) {
        return Side.hasAcked(receiver) ? Side.granted(receiver) : Shared.isn(shared, me) + 1 + Side.maxWindow(receiver);
    }

    /** A party is free to choose its numbers until the peer has acknowledged some. */
    private static boolean mayOpen(long events, long receiver, int me, int seq, int end) {
        return !has(events, me, SYN_ACKED)
                || (!has(events, me, SYN) && acknowledges(Side.highestAck(receiver), seq, end));
    }

    static boolean repeatsSyn(long shared, long events, int me, int seq) {
        return has(events, me, SYN) && seq == Shared.isn(shared, me);
    }

    static void openWithAck(long shared, long sender, int me, long header, int end) {
        Side.open(sender, end, Segment.window(header));
        Side.startAcking(sender, Segment.ack(header), Segment.ack(header) + Side.maxWindow(sender));
        Shared.setIsn(shared, me, Segment.seq(header));
    }

    /** A copy of a SYN-ACK, or in a simultaneous open the SYN sent again with an ack (RFC 9293, 3.5). */
    private static int repeatSynWithAck(long shared, long sender, int me, long header, int end, long offer) {
        int peer = Shared.peerOf(me);
        Side.noteEnd(sender, end);
        Shared.widenOffer(shared, me, offer);
        if (has(Shared.events(shared), peer, SYN_ACKED)) {
            return 0;
        }
        Side.startAcking(sender, Segment.ack(header), Segment.ack(header) + Side.maxWindow(sender));
        Side.grant(sender, Segment.ack(header), Segment.window(header));
        return Shared.update(shared, 0, SYN_ACKED << peer);
    }

    /** The events that keep a SYN-ACK which another is replacing, since the client may have taken either. */
    private static long earlierSynAck(long shared, long events, long sender, int me) {
        if (!has(events, me, SYN) || !has(events, Shared.peerOf(me), SYN_ACKED)) {
            return 0;
        }
        return has(events, Stray.MASK) ? FORGOT_SYN_ACK : Stray.ofCurrent(Stray.SYN_ACK, shared, sender, me);
    }

    /** Whether the endpoints have got past a SYN that we never saw, so that its scale cannot be known. */
    private static boolean missedHandshake(long shared, long events, long receiver, int me, int ack) {
        int peer = Shared.peerOf(me);
        if (!has(events, peer, SYN)) {
            return !has(events, me, SYN) || has(events, peer, SYN_ACKED);
        }
        return !has(events, me, SYN)
                && acknowledges(ack, Shared.isn(shared, peer), Side.nextSeq(receiver) + MAX_UNSEEN_BYTES);
    }

    private static int completeHandshake(
            long shared, long sender, long receiver, int me, long header, int capturedBytes, int segmentBytes) {
        long events = Shared.events(shared);
        int peer = Shared.peerOf(me);
        int ack = Segment.ack(header);
        int sacked = Segment.highestSacked(header, capturedBytes);
        int end = Segment.end(header, segmentBytes);
        int edge = edge(shared, receiver, me);
        boolean firstAck = !Side.hasAcked(sender);
        if (firstAck && !answersSyn(shared, events, receiver, peer, ack)) {
            return OUT_OF_WINDOW;
        }
        int fit = Window.fit(events, sender, receiver, Segment.seq(header), end, sacked, edge);
        if (fit != 0) {
            return fit;
        }
        if (firstAck) {
            Side.startAcking(sender, ack, edge(shared, sender, peer));
        }
        Side.setScale(sender, Shared.scale(events, me));
        Window.note(sender, header, end, sacked, edge);
        if (Side.hasAcked(receiver) && !has(events, OUTDATED)) {
            if (sacked == ack) {
                Side.expectHeader(sender, header);
            }
            Side.becomeSteady(sender);
        }
        return Shared.update(shared, 0, SYN_ACKED << peer);
    }
}
