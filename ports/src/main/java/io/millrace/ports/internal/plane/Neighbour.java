package io.millrace.ports.internal.plane;

/**
 * A neighbour cache entry: a host on one of our links, and its MAC if known. Workers share it without locks, since a
 * race causes at worst one extra ARP request or solicitation.
 */
final class Neighbour {
    /** RFC 4861, 10: REACHABLE_TIME, RETRANS_TIMER and MAX_MULTICAST_SOLICIT. */
    static final long REACHABLE_NANOS = 30_000_000_000L;

    /** Every connection depends on a next hop, so one whose MAC changes unannounced is noticed sooner. */
    static final long ROUTER_REACHABLE_NANOS = 5_000_000_000L;

    static final long RETRY_NANOS = 1_000_000_000;
    static final int MAX_UNANSWERED = 3;

    final int link;
    final long tags;
    final int ipVersion;
    final long high;
    final long low;

    /** Whether it has been a next hop. */
    volatile boolean isRouter;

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

    /** The time from which a packet for this host should trigger a new request. */
    long nextRequestNanos() {
        return nextRequestNanos;
    }

    /** Whether it has no MAC, and has been asked as often as a waiting packet would ask. */
    boolean isSilent() {
        return mac == Macs.NONE && unanswered == MAX_UNANSWERED;
    }

    /** Records a request. The old MAC stays in use until several requests have gone unanswered. */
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
        nextRequestNanos = now + (isRouter ? ROUTER_REACHABLE_NANOS : REACHABLE_NANOS);
        mac = heard;
    }
}
