package io.millrace.tcp.internal;

import io.millrace.tcp.TcpState;

/**
 * A tracked connection as named values, which outlive any change to the tracker's layout. It leaves out what the next
 * segments teach again: the header size expected, and a stray SYN or SYN-ACK.
 */
public final class TcpImage {
    public static final int NO_SCALE = Segment.NO_SCALE;

    /** One endpoint. Sequence numbers are modulo 2^32. */
    public static final class Party {
        public boolean sentSyn;
        public boolean synAcked;
        public boolean sentFin;
        /** Whether it opened actively. In a simultaneous open both did. */
        public boolean client;
        /** The window scale in its SYN, 0 to 14, or {@link #NO_SCALE}. */
        public int offeredScale = NO_SCALE;

        public int initialSeq;
        /** Whether it has been seen to send, up to {@link #nextSeq} at least. */
        public boolean hasSent;
        /** Whether {@link #highestAck} and {@link #granted} are. */
        public boolean hasAcked;
        /** Past the handshake, with its segments held to the window. */
        public boolean steady;

        public int nextSeq;
        public int highestAck;
        /** The highest ack plus window. */
        public int granted;
        /** The largest window advertised, 0 to 65,535, in units of {@link #scale}. */
        public int largestWindow;
        /** The scale in force, 0 to 14. */
        public int scale;
    }

    /** The sender of the first segment seen. */
    public final Party initiator = new Party();

    public final Party responder = new Party();
    public boolean reset;
    /** No window is known. They can be learnt again only if both parties' SYNs were seen. */
    public boolean unenforced;

    public boolean initiatorIsServer;
    /** Whether its handshake may have been completed since the image was taken. */
    public boolean outdated;

    public void readFrom(long shared, long initiatorSide, long responderSide) {
        Shared.save(shared, this);
        Side.save(initiatorSide, initiator);
        Side.save(responderSide, responder);
    }

    /** Only into memory that no other thread uses yet. */
    public void writeTo(long shared, long initiatorSide, long responderSide) {
        Shared.load(shared, this);
        Side.load(initiatorSide, initiator, responder, unenforced);
        Side.load(responderSide, responder, initiator, unenforced);
    }

    public TcpState state() {
        return Shared.state(Shared.eventsOf(this));
    }

    public boolean isWellFormed() {
        return isWellFormed(initiator) && isWellFormed(responder);
    }

    /**
     * For an image that traffic has left behind. Its state stays, and any numbers pass until both sides have been seen
     * again. An unfinished handshake stays so until a segment shows that it was completed.
     */
    public void forgetWindows() {
        if (unenforced || (initiator.synAcked && responder.synAcked)) {
            unenforced = true;
            initiator.hasAcked = initiator.steady = false;
            responder.hasAcked = responder.steady = false;
        } else {
            outdated = initiator.sentSyn || responder.sentSyn;
        }
    }

    private static boolean isWellFormed(Party party) {
        return party.offeredScale >= NO_SCALE
                && party.offeredScale <= 14
                && party.scale >= 0
                && party.scale <= 14
                && party.largestWindow >>> Short.SIZE == 0;
    }
}
