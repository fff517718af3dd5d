package io.millrace.tcp.internal;

import static io.millrace.tcp.internal.Shared.FIN;
import static io.millrace.tcp.internal.Shared.RENUMBERED;
import static io.millrace.tcp.internal.Shared.RESET;
import static io.millrace.tcp.internal.Shared.SYN;
import static io.millrace.tcp.internal.Shared.SYN_ACKED;
import static io.millrace.tcp.internal.Shared.UNENFORCED;
import static io.millrace.tcp.internal.Shared.has;

/**
 * A RST ends a connection only if its receiver would obey it (RFC 5961, 3.2). Elsewhere in the window it passes and
 * changes nothing: the receiver sends a challenge ACK, and a genuine sender answers with the exact number.
 */
final class Reset {
    private Reset() {}

    static int track(long shared, long sender, long receiver, int me, long header) {
        long events = Shared.events(shared);
        if (Shared.isNew(events)) {
            return Shared.update(shared, 0, RESET | UNENFORCED);
        }
        int peer = Shared.peerOf(me);
        int seq = Segment.seq(header);
        int ack = Segment.ack(header);
        boolean hasAck = (Segment.flags(header) & Segment.ACK) != 0;
        boolean refusesSyn = hasAck
                && !Side.hasAcked(receiver)
                && !Shared.both(events, SYN_ACKED)
                && Opening.answersSyn(shared, events, receiver, peer, ack);
        boolean refusesStray = hasAck && Stray.isAcknowledged(events, Stray.SYN, peer, ack);
        boolean strayIsLatest = Shared.isOpening(events) && !has(events, RENUMBERED);
        if (refusesStray && strayIsLatest) {
            return Shared.update(shared, 0, RESET);
        }
        if (refusesSyn || isExact(shared, events, sender, receiver, me, seq)) {
            // It may end only an older handshake, while the client's latest SYN waits for its answer (RFC 9293, 3.5).
            boolean synWaits = strayIsLatest && Stray.is(events, Stray.SYN, Shared.INITIATOR);
            return synWaits || Shared.both(events, FIN) ? 0 : Shared.update(shared, 0, RESET);
        }
        // Anyone can forge a stray SYN and its refusal, so that pair passes without ending an open connection.
        if (refusesStray || has(events, UNENFORCED) || Opening.isInDoubt(events) || !Side.hasSent(receiver)) {
            return 0;
        }
        boolean inWindow = has(events, me, SYN)
                && Window.fitsSequence(sender, receiver, seq, seq, Opening.edge(shared, receiver, me));
        return inWindow ? 0 : Tracker.OUT_OF_WINDOW;
    }

    /** With data in flight the receiver expects either what it last acknowledged, or the end of all that was sent. */
    private static boolean isExact(long shared, long events, long sender, long receiver, int me, int seq) {
        if (Side.hasAcked(receiver) && seq == Side.highestAck(receiver)) {
            return true;
        }
        if (!Side.hasSent(sender)) {
            return false;
        }
        int next = Side.nextSeq(sender);
        // Some stacks reuse the number of their FIN, or of a SYN that nobody has answered.
        boolean atFin = has(events, me, FIN) && seq == next - 1;
        boolean atSyn = has(events, me, SYN) && !Side.hasSent(receiver) && seq == Shared.isn(shared, me);
        return seq == next || atFin || atSyn;
    }
}
