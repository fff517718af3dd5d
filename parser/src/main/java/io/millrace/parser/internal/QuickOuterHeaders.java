package io.millrace.parser.internal;

import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.i64;
import static io.millrace.hash.internal.Memory.putLong;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u32;
import static io.millrace.parser.internal.FrameShape.BARE_IP;
import static io.millrace.parser.internal.QuickParser.UNTAGGED_IPV4_UDP;

/** The outer headers of a frame that the {@link QuickParser} took, as the words that {@link Keys} defines. */
public final class QuickOuterHeaders {
    private QuickOuterHeaders() {}

    /** As {@link Keys#writeOuterHeaders}. */
    public static int write(long frame, long summary, boolean withMacs, long to) {
        int shape = Summary.shape(summary);
        long at = to;
        long start = frame;
        for (int tunnels = FrameShape.tunnels(shape); tunnels != 0; tunnels = FrameShape.rest(tunnels)) {
            int group = FrameShape.group(tunnels);
            boolean ipv6 = FrameShape.isIpv6(group);
            int proto = QuickParser.protocol(start, group);
            int port = proto == Wire.UDP ? u16(start + FrameShape.transportAt(group) + Wire.DST_PORT) : 0;
            putLong(at, Keys.outerWord(ipv6 ? 6 : 4, proto, port));
            at = QuickParser.putAddresses(start + FrameShape.linkBytes(FrameShape.link(group)), ipv6, at + Long.BYTES);
            start += FrameShape.bytes(tunnels);
        }
        if (withMacs) {
            start = frame;
            for (int tunnels = FrameShape.tunnels(shape); tunnels != 0; tunnels = FrameShape.rest(tunnels)) {
                at = putMacs(start, FrameShape.group(tunnels), at);
                start += FrameShape.bytes(tunnels);
            }
            at = putMacs(start, shape, at);
        }
        return (int) (at - to) / Long.BYTES;
    }

    /** For a frame that {@link QuickParser#plainTunnel} took: 0 if these are the words that {@link #write} would write. */
    public static long differ(long frame, int shape, boolean withMacs, long words) {
        long difference = (getLong(words) ^ Keys.outerWord(4, Wire.UDP, u16(frame + UNTAGGED_IPV4_UDP + Wire.DST_PORT)))
                | (getLong(words + 8) ^ i64(frame + Wire.ETHERNET_BYTES + Wire.IPV4_SRC));
        long inner = frame + UNTAGGED_IPV4_UDP + FrameShape.headerBytes(FrameShape.VXLAN);
        return withMacs
                ? difference | macsDiffer(frame, 0, words + 16) | macsDiffer(inner, shape, words + 32)
                : difference;
    }

    private static long macsDiffer(long ethernet, int group, long words) {
        return getLong(words) ^ firstMacWord(ethernet, group) | getLong(words + 8) ^ secondMacWord(ethernet, group);
    }

    // The two words that a group's MACs make among the outer headers.

    private static long firstMacWord(long ethernet, int group) {
        return FrameShape.link(group) == BARE_IP ? 0 : i64(ethernet);
    }

    private static long secondMacWord(long ethernet, int group) {
        return FrameShape.link(group) == BARE_IP ? 0 : Keys.HAS_MACS | u32(ethernet + 8);
    }

    private static long putMacs(long ethernet, int group, long to) {
        putLong(to, firstMacWord(ethernet, group));
        putLong(to + 8, secondMacWord(ethernet, group));
        return to + 16;
    }
}
