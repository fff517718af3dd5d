package io.millrace.tcp.internal;

import io.millrace.hash.internal.Memory;
import io.millrace.tcp.TcpState;

/**
 * What the two directions share: one word of events, changed by compare-and-set, and the initial sequence numbers.
 *
 * <pre>
 *  0          8                  12                 16
 *  | events   | initiator's ISN  | responder's ISN  |
 *
 *  events:  63          31            23           15          7           0
 *           | stray ISN | stray's bits | connection | responder | initiator |
 * </pre>
 *
 * <p>The state is a function of which events have happened, not of their order, so two threads need agree on nothing
 * more. A party is named by the shift of its byte. The upper five bytes belong to {@link Stray}.
 */
final class Shared {
    static final int BYTES = 16;

    static final int INITIATOR = 0;
    static final int RESPONDER = 8;

    // In a party's byte. The upper half is the window scale that its SYN offered, plus one.
    static final long SYN = 1;
    static final long SYN_ACKED = 2;
    static final long FIN = 4;
    static final long CLIENT = 8;
    static final long OFFER = 0xf0;

    static final long RESET = 1L << 16;
    static final long UNENFORCED = 1L << 17;
    static final long INITIATOR_IS_SERVER = 1L << 18;

    /** Some data went by unseen, in later fragments or during a restart, so an ack may be ahead of all that was noted. */
    static final long MISSED_DATA = 1L << 19;

    /** Its handshake is from an image that traffic had left behind, and may be long over. */
    static final long OUTDATED = 1L << 20;
    /** There were more SYN-ACKs with different numbers than could be kept. */
    static final long FORGOT_SYN_ACK = 1L << 21;
    /** The client's SYN has replaced another, and the stray is what remains of that earlier handshake. */
    static final long RENUMBERED = 1L << 22;

    /** Not an event: the caller has said that it may see only one party. */
    static final long ONE_WAY = 1L << 23;

    private static final int ISNS = Long.BYTES;

    /** An attempt fails only when another thread has just tracked a SYN, FIN or RST of the same connection. */
    private static final int MAX_ATTEMPTS = 1024;

    private Shared() {}

    static int party(boolean initiator) {
        return initiator ? INITIATOR : RESPONDER;
    }

    static int peerOf(int party) {
        return party ^ RESPONDER;
    }

    static long events(long shared) {
        return Memory.getLongAcquire(shared);
    }

    static boolean has(long events, int party, long event) {
        return (events >>> party & event) != 0;
    }

    static boolean has(long events, long event) {
        return (events & event) != 0;
    }

    static boolean both(long events, long event) {
        return has(events, INITIATOR, event) && has(events, RESPONDER, event);
    }

    static TcpState state(long events) {
        if (has(events, RESET)) {
            return TcpState.RESET;
        }
        if (either(events, FIN)) {
            return both(events, FIN) ? TcpState.CLOSED : TcpState.HALF_CLOSED;
        }
        if (has(events, UNENFORCED) || both(events, SYN_ACKED)) {
            return TcpState.ESTABLISHED;
        }
        return both(events, SYN) || either(events, SYN_ACKED) ? TcpState.SYN_RECEIVED : TcpState.SYN_SENT;
    }

    /** Whether no segment has been accepted yet. */
    static boolean isNew(long events) {
        return (events & ~ONE_WAY) == 0;
    }

    static boolean isOpening(long events) {
        return !has(events, RESET | UNENFORCED) && !both(events, SYN_ACKED);
    }

    static boolean isOver(long events) {
        return has(events, RESET) || both(events, FIN);
    }

    /** Returns {@link Tracker#STATE_CHANGED} or 0. */
    static int update(long shared, long clear, long set) {
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            long before = events(shared);
            long after = before & ~clear | set;
            if (after == before) {
                break;
            }
            if (Memory.casLong(shared, before, after)) {
                return isNew(before) || state(before) != state(after) ? Tracker.STATE_CHANGED : 0;
            }
        }
        return 0;
    }

    /** Meaningful once the party's SYN is among the events. */
    static int isn(long shared, int party) {
        return Memory.getInt(isnAddress(shared, party));
    }

    /** Published by the {@link #update} that follows it. */
    static void setIsn(long shared, int party, int isn) {
        Memory.putInt(isnAddress(shared, party), isn);
    }

    /** A scale, or {@link Segment#NO_SCALE}, as bits of a party's byte. */
    static long offer(int scale) {
        return (scale + 1L) << 4;
    }

    /**
     * Notes the offer in a copy of a party's SYN. Its peer may have taken any copy, so the largest offer stands: too large
     * a scale only widens a window, while too small a one would refuse sound segments.
     */
    static void widenOffer(long shared, int party, long offer) {
        if (offer > (events(shared) >>> party & OFFER)) {
            update(shared, OFFER << party, offer << party);
        }
    }

    /** Windows are scaled only if both SYNs offered it (RFC 7323, 2.2). */
    static int scale(long events, int party) {
        return both(events, OFFER) ? (int) ((events >>> party & OFFER) >> 4) - 1 : 0;
    }

    static void save(long shared, TcpImage image) {
        long events = events(shared);
        image.reset = has(events, RESET);
        image.unenforced = has(events, UNENFORCED);
        image.initiatorIsServer = has(events, INITIATOR_IS_SERVER);
        image.outdated = has(events, OUTDATED);
        save(shared, events, INITIATOR, image.initiator);
        save(shared, events, RESPONDER, image.responder);
    }

    static void load(long shared, TcpImage image) {
        Memory.putLong(shared, eventsOf(image));
        setIsn(shared, INITIATOR, image.initiator.initialSeq);
        setIsn(shared, RESPONDER, image.responder.initialSeq);
    }

    static long eventsOf(TcpImage image) {
        return eventsOf(image.initiator) << INITIATOR
                | eventsOf(image.responder) << RESPONDER
                | (image.reset ? RESET : 0)
                | (image.unenforced ? UNENFORCED : 0)
                | (image.outdated ? OUTDATED : 0)
                | (image.initiatorIsServer ? INITIATOR_IS_SERVER : 0);
    }

    private static long eventsOf(TcpImage.Party party) {
        return (party.sentSyn ? SYN : 0)
                | (party.synAcked ? SYN_ACKED : 0)
                | (party.sentFin ? FIN : 0)
                | (party.client ? CLIENT : 0)
                | offer(party.offeredScale);
    }

    private static void save(long shared, long events, int me, TcpImage.Party party) {
        party.sentSyn = has(events, me, SYN);
        party.synAcked = has(events, me, SYN_ACKED);
        party.sentFin = has(events, me, FIN);
        party.client = has(events, me, CLIENT);
        party.offeredScale = (int) ((events >>> me & OFFER) >> 4) - 1;
        party.initialSeq = isn(shared, me);
    }

    private static boolean either(long events, long event) {
        return has(events, INITIATOR, event) || has(events, RESPONDER, event);
    }

    private static long isnAddress(long shared, int party) {
        return shared + ISNS + (party == INITIATOR ? 0 : Integer.BYTES);
    }
}
