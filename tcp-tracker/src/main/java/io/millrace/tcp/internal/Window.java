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
 * <p>Numbers are compared as signed distances from an end, so that sequence space may wrap anywhere.
 */
final class Window {
    private static final int MIN_ACK_LAG = 66_000;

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

    static boolean fitsSequence(long sender, long receiver, int seq, int end, int edge) {
        int next = Side.nextSeq(sender);
        int start = seq - next;
        return start <= edge - next && (long) start + (end - seq) >= -Side.maxWindow(receiver);
    }

    static boolean fitsAck(long sender, long receiver, int ack) {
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
}
