package io.millrace.ports.internal.plane;

/**
 * A host on one of our links, and what is known of its MAC. Workers share it. When they race, the worst that follows is
 * one question more.
 */
final class Neighbour {
    /** RFC 4861, 10: REACHABLE_TIME, RETRANS_TIMER and MAX_MULTICAST_SOLICIT. */
    static final long TRUSTED_NANOS = 30_000_000_000L;

    static final long RETRY_NANOS = 1_000_000_000;
    static final int MAX_UNANSWERED = 3;

    final int side;
    final long tags;
    final int ipVersion;
    final long high;
    final long low;

    private volatile long mac = Macs.NONE;
    private volatile long askAt = Long.MIN_VALUE;
    private volatile int unanswered;

    Neighbour(int side, long tags, int ipVersion, long high, long low) {
        this.side = side;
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
    long askAt() {
        return askAt;
    }

    /** The old MAC serves until several questions have gone unanswered. */
    void asked(long now) {
        askAt = now + RETRY_NANOS;
        int before = unanswered;
        if (before == MAX_UNANSWERED) {
            mac = Macs.NONE;
        } else {
            unanswered = before + 1;
        }
    }

    void confirm(long heard, long now) {
        unanswered = 0;
        askAt = now + TRUSTED_NANOS;
        mac = heard;
    }
}
