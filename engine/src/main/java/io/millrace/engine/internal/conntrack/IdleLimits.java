package io.millrace.engine.internal.conntrack;

import io.millrace.engine.Timeouts;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.TcpState;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The timeouts in nanoseconds, and which one a connection has. */
public final class IdleLimits {
    /** A flow seen within this time is surely alive, and the fast path need not ask which timeout applies. */
    public final long shortest;

    private final long udp;
    private final long icmp;
    private final long opening;
    private final long established;
    private final long closing;

    public IdleLimits(Timeouts timeouts) {
        udp = timeouts.udp().toNanos();
        icmp = timeouts.icmp().toNanos();
        opening = timeouts.tcpOpening().toNanos();
        established = timeouts.tcpEstablished().toNanos();
        closing = timeouts.tcpClosing().toNanos();
        shortest = LongStream.of(udp, icmp, opening, established, closing).min().orElseThrow();
    }

    public boolean isAnyShorterThan(IdleLimits other) {
        return udp < other.udp
                || icmp < other.icmp
                || opening < other.opening
                || established < other.established
                || closing < other.closing;
    }

    /** The first moment past a span, or the last that can be set. */
    public static long after(long time, long span) {
        return time < TimeTree.ANY - span ? time + span + 1 : TimeTree.ANY;
    }

    /** TCP that was met mid-stream is still opening until it is {@code twoWay}, or one stray segment would last for hours. */
    public long of(int proto, @Nullable TcpState state, boolean twoWay) {
        if (state == null) {
            return proto == Wire.ICMP || proto == Wire.ICMPV6 ? icmp : udp;
        }
        return switch (state) {
            case SYN_SENT, SYN_RECEIVED -> opening;
            case ESTABLISHED, HALF_CLOSED -> twoWay ? established : opening;
            case CLOSED, RESET -> closing;
        };
    }
}
