package io.millrace.tcp.internal;

/**
 * The four tests of Linux's connection tracker. For a sender s and a receiver r:
 *
 * <ol>
 *   <li>the segment starts no later than the edge that r has granted;
 *   <li>it ends no earlier than s's end less r's largest window;
 *   <li>it acknowledges nothing that r has not sent;
 *   <li>its ack lags r's end by at most s's largest window, or 66,000.
 * </ol>
 *
 * <p>One addition: an ack that is not behind s's own highest always passes the fourth. It tells r nothing old, and
 * {@link Side#advance} can then accept it without reading r.
 *
 * <p>A segment that fails only the second or the fourth is old. It passes and changes nothing, as in Linux, because its
 * sender may need the ACK that it draws. Linux takes half of sequence space for old, which lets in a quarter of all blind
 * guesses; here it ends at {@link #MAX_AGE_BYTES}.
 *
 * <p>Numbers are compared as signed distances from an end, so that sequence space may wrap anywhere.
 */
final class Window {
    static final int MIN_ACK_LAG = 66_000;

    /** Several times the usual largest window, yet a blind guess puts both numbers within it once in 16,384 tries. */
    private static final int MAX_AGE_BYTES = 1 << 25;

    private Window() {}

    /** Tests and notes a segment with an ACK from a steady sender. Changes nothing if it does not fit. */
    static boolean admit(long sender, long receiver, long header, int capturedBytes, int segmentBytes) {
        boolean expected = Side.expectsHeader(sender, header);
        int ack = Segment.ack(header);
        int sacked = expected ? ack : Segment.highestSacked(header, capturedBytes);
        int end = Segment.end(header, segmentBytes);
        int edge = Side.granted(receiver);
        if (!fitsSequence(sender, receiver, Segment.seq(header), end, edge) || !fitsAck(sender, receiver, sacked)) {
            return false;
        }
        note(sender, header, end, sacked, edge);
        if (!expected && sacked == ack) {
            Side.expectHeader(sender, header);
        }
        return true;
    }

    /** As {@link #admit}, with the allowances of {@link #fit}, whose result it returns. */
    static int admitRare(long events, long sender, long receiver, long header, int capturedBytes, int segmentBytes) {
        if (admit(sender, receiver, header, capturedBytes, segmentBytes)) {
            return 0;
        }
        int sacked =
                Side.expectsHeader(sender, header) ? Segment.ack(header) : Segment.highestSacked(header, capturedBytes);
        int end = Segment.end(header, segmentBytes);
        int edge = Side.granted(receiver);
        int fit = fit(events, sender, receiver, Segment.seq(header), end, sacked, edge);
        if (fit == 0) {
            note(sender, header, end, sacked, edge);
        }
        return fit;
    }

    /** 0 for a segment that fits, {@link Tracker#IGNORED} for an old one, or else {@link Tracker#OUT_OF_WINDOW}. */
    static int fit(long events, long sender, long receiver, int seq, int end, int ack, int edge) {
        boolean seqFits = fitsSequence(sender, receiver, seq, end, edge);
        boolean ackFits = fitsAck(sender, receiver, ack)
                || (Shared.has(events, Shared.MISSED_DATA) && acksMissedData(sender, receiver, ack));
        if (seqFits && ackFits) {
            return 0;
        }
        return (seqFits || isOld(sender, end)) && (ackFits || isOld(receiver, ack))
                ? Tracker.IGNORED
                : Tracker.OUT_OF_WINDOW;
    }

    static boolean fitsSequence(long sender, long receiver, int seq, int end, int edge) {
        int next = Side.nextSeq(sender);
        int start = seq - next;
        return start <= edge - next && (long) start + (end - seq) >= -Side.maxWindow(receiver);
    }

    private static boolean fitsAck(long sender, long receiver, int ack) {
        int sent = Side.nextSeq(receiver);
        int lag = sent - ack;
        return lag >= 0
                && (lag <= MIN_ACK_LAG || lag <= Side.maxWindow(sender) || lag <= sent - Side.highestAck(sender));
    }

    static void note(long sender, long header, int end, int sacked, int edge) {
        Side.note(sender, end, Segment.ack(header));
        Side.grant(sender, sacked, Segment.window(header));
        Side.rememberPeerEdge(sender, edge);
    }

    private static boolean isOld(long side, int number) {
        return Integer.compareUnsigned(Side.nextSeq(side) - number, MAX_AGE_BYTES) <= 0;
    }

    /** Missed data lay within the sender's window. One window more allows for a grant that was missed with it. */
    private static boolean acksMissedData(long sender, long receiver, int ack) {
        int sent = Side.nextSeq(receiver);
        long room = Side.hasAcked(sender) ? (long) (Side.granted(sender) - sent) + Side.maxWindow(sender) : 0;
        return ack - sent > 0 && ack - sent <= Math.max(room, MIN_ACK_LAG);
    }
}
