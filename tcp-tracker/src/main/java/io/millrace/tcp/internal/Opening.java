package io.millrace.tcp.internal;

import static io.millrace.tcp.internal.Shared.CLIENT;
import static io.millrace.tcp.internal.Shared.INITIATOR_IS_SERVER;
import static io.millrace.tcp.internal.Shared.OFFER;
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

    private static final int MAX_SYN_WINDOW = 0xffff;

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
                // A retry may drop its options, and the answer may be to either copy: so an offer is never withdrawn.
                Side.noteEnd(sender, end);
                return has(events, me, OFFER | SYN_ACKED) ? 0 : Shared.update(shared, 0, Shared.offer(scale) << me);
            }
        }
        // It draws a challenge ACK from a live endpoint (RFC 5961, 4.2), and a SYN-ACK from one that has restarted.
        Shared.rememberStray(shared, me, seq, end - seq > 1, scale);
        return 0;
    }

    static int synAck(
            long shared, long sender, long receiver, int me, long header, int capturedBytes, int segmentBytes) {
        long events = Shared.events(shared);
        int peer = Shared.peerOf(me);
        int seq = Segment.seq(header);
        int end = Segment.end(header, segmentBytes);
        int ack = Segment.ack(header);
        boolean repeated = repeatsSyn(shared, events, me, seq);
        boolean answersSyn = answersSyn(shared, events, receiver, peer, ack);
        if (repeated && answersSyn) {
            return has(events, peer, SYN_ACKED) ? 0 : answerCrossedSyn(shared, sender, peer, header, end);
        }
        long own = (SYN | Shared.offer(Segment.scale(header, capturedBytes))) << me | SYN_ACKED << peer;
        boolean answersStray = Shared.acknowledgesStray(events, peer, ack);
        boolean aheadOfSyn = !has(events, peer, SYN) && !answersStray;
        if (Shared.isOpening(events) && (answersSyn || aheadOfSyn) && mayOpen(events, receiver, me, seq, end)) {
            openWithAck(shared, sender, me, header, end);
            long role = events == 0 && me == Shared.INITIATOR ? INITIATOR_IS_SERVER : 0;
            return Shared.update(shared, (OFFER | CLIENT) << me, own | CLIENT << peer | role);
        }
        if (answersStray) {
            openWithAck(shared, sender, me, header, end);
            return resynchronise(shared, events, receiver, peer, ack, own);
        }
        return has(events, UNENFORCED) ? 0 : OUT_OF_WINDOW;
    }

    /** A segment with an ACK, and no SYN or RST, from a side that is not steady. */
    static int ack(long shared, long sender, long receiver, int me, long header, int capturedBytes, int segmentBytes) {
        long events = Shared.events(shared);
        int peer = Shared.peerOf(me);
        if (has(events, UNENFORCED) || missedHandshake(shared, events, receiver, me, Segment.ack(header))) {
            Side.noteUnenforced(sender, Segment.end(header, segmentBytes), Segment.ack(header));
            return Shared.update(shared, 0, UNENFORCED);
        }
        if (!has(events, me, SYN)) {
            // Perhaps the challenge ACK of an endpoint that still holds an older connection. It has to get through.
            return IGNORED;
        }
        return has(events, peer, SYN)
                ? completeHandshake(shared, sender, receiver, me, header, capturedBytes, segmentBytes)
                : OUT_OF_WINDOW;
    }

    static boolean answersSyn(long shared, long events, long receiver, int peer, int ack) {
        return has(events, peer, SYN) && acknowledges(ack, Shared.isn(shared, peer), Side.nextSeq(receiver));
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

    private static boolean repeatsSyn(long shared, long events, int me, int seq) {
        return has(events, me, SYN) && seq == Shared.isn(shared, me);
    }

    private static void openWithAck(long shared, long sender, int me, long header, int end) {
        Side.open(sender, end, Segment.window(header));
        Side.startAcking(sender, Segment.ack(header), Segment.ack(header) + Side.maxWindow(sender));
        Shared.setIsn(shared, me, Segment.seq(header));
    }

    /** A simultaneous open: the SYN is sent again, now with an ack (RFC 9293, 3.5). */
    private static int answerCrossedSyn(long shared, long sender, int peer, long header, int end) {
        Side.noteEnd(sender, end);
        Side.startAcking(sender, Segment.ack(header), Segment.ack(header) + Side.maxWindow(sender));
        Side.grant(sender, Segment.ack(header), Segment.window(header));
        return Shared.update(shared, 0, SYN_ACKED << peer);
    }

    /**
     * Both endpoints have begun again, so the stray becomes the connection's SYN. This alone writes the other
     * direction's side. Its owner is waiting for this very SYN-ACK, and its repeated SYNs write only the stray. A
     * straggler of the old connection, tracked in the same instant, could at worst leave numbers that fit nothing.
     */
    static int resynchronise(long shared, long events, long receiver, int peer, int ack, long own) {
        Side.open(receiver, ack, MAX_SYN_WINDOW);
        Shared.setIsn(shared, peer, Shared.strayIsn(events));
        long stray = (SYN | CLIENT | events >>> Shared.STRAY & OFFER) << peer;
        return Shared.update(shared, ~INITIATOR_IS_SERVER, own | stray);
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
        if ((firstAck && !answersSyn(shared, events, receiver, peer, ack))
                || !Window.fitsSequence(sender, receiver, Segment.seq(header), end, edge)
                || !Window.fitsAck(sender, receiver, sacked)) {
            return OUT_OF_WINDOW;
        }
        if (firstAck) {
            Side.startAcking(sender, ack, edge(shared, sender, peer));
        }
        Side.setScale(sender, Shared.scale(events, me));
        Window.note(sender, header, end, sacked, edge);
        if (Side.hasAcked(receiver)) {
            if (sacked == ack) {
                Side.expectHeader(sender, header);
            }
            Side.becomeSteady(sender);
        }
        return Shared.update(shared, 0, SYN_ACKED << peer);
    }
}
