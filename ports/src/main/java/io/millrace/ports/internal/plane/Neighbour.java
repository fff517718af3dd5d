package io.millrace.ports.internal.plane;

/**
 * A host on one of our links, and what is known of its MAC. Workers share it. When they race, the worst that follows is
 * one question more.
 */
final class Neighbour {
    /** RFC 4861, 10: REACHABLE_TIME, RETRANS_TIMER and MAX_MULTICAST_SOLICIT. */
    static final long REACHABLE_NANOS = 30_000_000_000L;

    static final long RETRY_NANOS = 1_000_000_000;
    static final int MAX_UNANSWERED = 3;

    final int link;
    final long tags;
    final int ipVersion;
    final long high;
    final long low;

    private volatile long mac = Macs.NONE;
    private volatile long nextRequestNanos = Long.MIN_VALUE;
    private volatile int unanswered;

    Neighbour(int link, long tags, int ipVersion, long high, long low) {
        this.link = link;
        this.tags = tags;
        this.ipVersion = ipVersion;
        this.high = high;
        this.low = low;
    }

    /** {@link Macs#NONE} if it is not known. */
    long mac() {
        return mac;
    }

    /** From when a packet for it should set off a question. */
    long nextRequestNanos() {
        return nextRequestNanos;
    }

    /** The old MAC serves until several questions have gone unanswered. */
    void requestSent(long now) {
        nextRequestNanos = now + RETRY_NANOS;
        int before = unanswered;
        if (before == MAX_UNANSWERED) {
            mac = Macs.NONE;
        } else {
            unanswered = before + 1;
        }
    }

    void confirm(long heard, long now) {
        unanswered = 0;
        nextRequestNanos = now + REACHABLE_NANOS;
        mac = heard;
    }
}
