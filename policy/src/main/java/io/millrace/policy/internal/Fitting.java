package io.millrace.policy.internal;

import io.millrace.engine.Headers;
import io.millrace.engine.Step;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Wire;

/** The steps that keep what enters a tunnel within the room that it has, in bytes after the frame's link header. */
public final class Fitting {
    /** Every IPv4 link carries this much (RFC 791). */
    public static final int MIN_ROOM = 68;

    private final Memo<TwoWay> checked = new Memo<>(room -> TwoWay.of(Step.of("check_mtu " + room, "")));
    private final Memo<TwoWay> clampedIpv4 = new Memo<>(room -> clamped(room, Wire.IPV4_BYTES));
    private final Memo<TwoWay> clampedIpv6 = new Memo<>(room -> clamped(room, Wire.IPV6_BYTES));
    private final Memo<TwoWay> notIp = new Memo<>(Fitting::notIp);

    public TwoWay into(int room, int ipVersion, boolean clampMss) {
        Memo<TwoWay> kind =
                ipVersion == Headers.ABSENT ? notIp : !clampMss ? checked : ipVersion == 4 ? clampedIpv4 : clampedIpv6;
        return kind.get(Math.max(MIN_ROOM, room));
    }

    /** Each end's SYN limits what the other sends, so both are clamped. */
    private static TwoWay clamped(int room, int ipHeaderBytes) {
        String clamp = "clamp_mss " + (room - ipHeaderBytes - Wire.TCP_BYTES);
        return TwoWay.of(Step.of("check_mtu " + room + "\n" + clamp, clamp));
    }

    /** Such a frame cannot be split, and its sender cannot be told. */
    private static TwoWay notIp(int room) {
        Check check = frame -> frame.payloadBytes() > room ? DropReason.TOO_BIG : null;
        return TwoWay.of(Step.calling(check, null));
    }
}
