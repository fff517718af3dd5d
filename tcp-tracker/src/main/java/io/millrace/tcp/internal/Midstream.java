package io.millrace.tcp.internal;

import static io.millrace.tcp.internal.Shared.INITIATOR;
import static io.millrace.tcp.internal.Shared.MISSED_DATA;
import static io.millrace.tcp.internal.Shared.RESPONDER;
import static io.millrace.tcp.internal.Shared.SYN;
import static io.millrace.tcp.internal.Shared.SYN_ACKED;
import static io.millrace.tcp.internal.Shared.UNENFORCED;

/**
 * A connection whose windows are not known. If a SYN was missed so was its scale, and they never will be. Otherwise they
 * are learnt again: each side keeps the numbers of its latest segment, and enforcement resumes with the first segment
 * that agrees with the other side's. A forged or very old segment agrees with nothing, and the next replaces it, so it
 * cannot lock the endpoints out.
 */
final class Midstream {
    private Midstream() {}

    /** Tracks a segment with an ACK. Every one passes. */
    static int track(long shared, long sender, long receiver, int me, long header, int segmentBytes) {
        long events = Shared.events(shared);
        int ack = Segment.ack(header);
        int end = Segment.end(header, segmentBytes);
        if (!Shared.both(events, SYN)) {
            Side.noteUnenforced(sender, end, ack);
            return Shared.update(shared, 0, UNENFORCED);
        }
        int scale = Shared.scale(events, me);
        Side.setScale(sender, scale);
        int window = Math.max(Segment.window(header) << scale, Side.maxWindow(sender));
        Side.replaceNumbers(sender, end, ack, ack + Math.max(window, 1));
        if (!agrees(receiver, end, ack, window)) {
            return 0;
        }
        Window.note(sender, header, end, ack, Side.granted(receiver));
        Side.becomeSteady(sender);
        return Shared.update(shared, UNENFORCED, MISSED_DATA | SYN_ACKED << INITIATOR | SYN_ACKED << RESPONDER);
    }

    /**
     * Whether a segment agrees with the receiver although its side, not yet steady, does not. One thread may note a forged
     * segment just as another resumes enforcement, and {@link #track} then has to put that right.
     */
    static boolean corrects(long sender, long receiver, long header, int segmentBytes) {
        if (!Side.isSteady(receiver)) {
            return false;
        }
        int window = Side.maxWindow(sender);
        return agrees(receiver, Segment.end(header, segmentBytes), Segment.ack(header), window)
                && !agrees(receiver, Side.nextSeq(sender), Side.highestAck(sender), window);
    }

    /** Whether each side's ack is within about its window of what the other has sent. */
    private static boolean agrees(long receiver, int end, int ack, int window) {
        return Side.hasRelearnt(receiver)
                && isNear(ack - Side.nextSeq(receiver), window)
                && isNear(end - Side.highestAck(receiver), Side.granted(receiver) - Side.highestAck(receiver));
    }

    private static boolean isNear(int distance, int window) {
        return Math.abs((long) distance) <= Math.max(window, Window.MIN_ACK_LAG);
    }
}
