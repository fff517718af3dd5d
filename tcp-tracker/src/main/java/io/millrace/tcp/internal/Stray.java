package io.millrace.tcp.internal;

import static io.millrace.tcp.internal.Shared.OFFER;
import static io.millrace.tcp.internal.Shared.RESPONDER;

/**
 * One SYN or SYN-ACK whose number is not the connection's. It takes effect only if the other party acknowledges it. It is
 * kept in the upper five bytes of {@link Shared}'s events: its ISN, and a byte with its kind, sender and offered scale.
 */
final class Stray {
    static final long SYN = 1;
    static final long SYN_ACK = 8;

    private static final long FROM_RESPONDER = 2;
    private static final long HAS_DATA = 4;
    private static final int SHIFT = 24;

    /** All of its bits among the events. */
    static final long MASK = -1L << SHIFT;

    private Stray() {}

    /** As bits of the events. {@code offer} is as in a party's byte. */
    static long of(long kind, int party, int isn, int end, long offer) {
        long bits = kind | offer | (party == RESPONDER ? FROM_RESPONDER : 0) | (end - isn > 1 ? HAS_DATA : 0);
        return (long) isn << Integer.SIZE | bits << SHIFT;
    }

    /** The connection's own SYN or SYN-ACK of a party, which is about to be replaced. */
    static long ofCurrent(long kind, long shared, long side, int party) {
        return of(kind, party, Shared.isn(shared, party), Side.nextSeq(side), Shared.events(shared) >>> party & OFFER);
    }

    /** Replaces whatever was kept. */
    static void keep(long shared, long stray) {
        Shared.update(shared, MASK, stray | (is(Shared.events(shared), SYN_ACK) ? Shared.FORGOT_SYN_ACK : 0));
    }

    static boolean is(long events, long kind) {
        return Shared.has(events, SHIFT, kind);
    }

    static boolean is(long events, long kind, int party) {
        return is(events, kind) && Shared.has(events, SHIFT, FROM_RESPONDER) == (party == RESPONDER);
    }

    static int isn(long events) {
        return (int) (events >>> Integer.SIZE);
    }

    static long offer(long events) {
        return events >>> SHIFT & OFFER;
    }

    static boolean hasData(long events) {
        return Shared.has(events, SHIFT, HAS_DATA);
    }

    /** Whether {@code ack} answers a stray of this kind from the party. The length of its data is not kept, only the limit. */
    static boolean isAcknowledged(long events, long kind, int party, int ack) {
        int isn = isn(events);
        return is(events, kind, party)
                && Opening.acknowledges(ack, isn, isn + 1 + (hasData(events) ? Opening.MAX_SYN_WINDOW : 0));
    }
}
