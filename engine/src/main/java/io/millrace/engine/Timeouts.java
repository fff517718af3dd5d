package io.millrace.engine;

import java.time.Duration;

/**
 * How long a connection may be idle. Immutable: each setter returns a changed copy, and throws {@link
 * IllegalArgumentException} unless the time is over 0 and at most a year.
 */
public final class Timeouts {
    private static final Duration LONGEST = Duration.ofDays(366);

    /** The least that RFC 4787, RFC 5382 and RFC 5508 allow a NAT. */
    public static final Timeouts DEFAULT = new Timeouts(
            Duration.ofSeconds(120),
            Duration.ofSeconds(60),
            Duration.ofSeconds(240),
            Duration.ofSeconds(7440),
            Duration.ofSeconds(240));

    private final Duration udp;
    private final Duration icmp;
    private final Duration tcpOpening;
    private final Duration tcpEstablished;
    private final Duration tcpClosing;

    private Timeouts(Duration udp, Duration icmp, Duration opening, Duration established, Duration closing) {
        this.udp = check(udp);
        this.icmp = check(icmp);
        tcpOpening = check(opening);
        tcpEstablished = check(established);
        tcpClosing = check(closing);
    }

    /** Also for every protocol that has no timeout of its own. */
    public Timeouts udp(Duration time) {
        return new Timeouts(time, icmp, tcpOpening, tcpEstablished, tcpClosing);
    }

    public Timeouts icmp(Duration time) {
        return new Timeouts(udp, time, tcpOpening, tcpEstablished, tcpClosing);
    }

    /** Until the handshake is complete. */
    public Timeouts tcpOpening(Duration time) {
        return new Timeouts(udp, icmp, time, tcpEstablished, tcpClosing);
    }

    /** Also while half closed. */
    public Timeouts tcpEstablished(Duration time) {
        return new Timeouts(udp, icmp, tcpOpening, time, tcpClosing);
    }

    /** After a FIN each way, or a reset. */
    public Timeouts tcpClosing(Duration time) {
        return new Timeouts(udp, icmp, tcpOpening, tcpEstablished, time);
    }

    public Duration udp() {
        return udp;
    }

    public Duration icmp() {
        return icmp;
    }

    public Duration tcpOpening() {
        return tcpOpening;
    }

    public Duration tcpEstablished() {
        return tcpEstablished;
    }

    public Duration tcpClosing() {
        return tcpClosing;
    }

    private static Duration check(Duration time) {
        if (time.isNegative() || time.isZero() || time.compareTo(LONGEST) > 0) {
            throw new IllegalArgumentException("a timeout must be over 0 and at most a year, not " + time);
        }
        return time;
    }
}
