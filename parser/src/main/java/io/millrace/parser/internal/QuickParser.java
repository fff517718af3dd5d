package io.millrace.parser.internal;

import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.i64;
import static io.millrace.hash.internal.Memory.putLong;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u32;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.internal.FrameShape.BARE_IP;
import static io.millrace.parser.internal.Summary.NONE;

import io.millrace.parser.TunnelType;

/**
 * Goes from a common frame straight to its key, and fills in no {@link Packet}. It takes whole TCP and UDP in IPv4 without options
 * or IPv6 without extensions, under at most two VLAN tags, and inside at most two VXLAN, Geneve or GTP-U tunnels, whose own headers meet the same terms.
 *
 * <p>It takes only what {@link FrameParser} finds sound, and writes what {@link Keys} would; KeyPropertiesTest holds it to both.
 */
public final class QuickParser {
    private static final int IPV4_NO_OPTIONS = 0x45;
    private static final int FRAGMENT_BITS = (Wire.IPV4_MF | Wire.IPV4_OFFSET_MASK) << 16;
    private static final long VXLAN_HEADER = 0x08L << 56;
    private static final long VNI = 0xffff_ff00L;
    private static final int GTPU_DATA = 0x30ff;
    private static final int EXTENDED_GTPU_DATA = 0x34ff;
    private static final int NO_TUNNEL = 0;
    private static final int LONGEST_TUNNEL_HEADER = FrameShape.headerBytes(FrameShape.EXTENDED_GTPU);
    private static final int LONGEST_UNSCOPED_KEY = 5 * Long.BYTES;

    /** Untagged IPv4 with room for a TCP header. Only a short datagram that has no padding is shorter. */
    private static final int SHORTEST_FRAME = Wire.ETHERNET_BYTES + Wire.IPV4_BYTES + Wire.TCP_BYTES;

    private QuickParser() {}

    /**
     * Writes a frame's key and returns its {@link Summary}. For a frame that it does not take, the key is left undefined. A burst takes
     * the three steps in a loop each, since the JIT compiler runs out of registers on all at once.
     */
    public static long parse(long descriptor, long key) {
        long summary = untaggedIpv4(descriptor, key);
        summary = summary == NONE ? outermost(descriptor, key) : summary;
        return summary != NONE && Summary.shape(summary) < 0 ? tunnels(descriptor, summary, key) : summary;
    }

    /** As {@link #outermost}, for the commonest frames only. */
    public static long untaggedIpv4(long descriptor, long key) {
        long frame = Descriptor.address(descriptor);
        int end = Descriptor.length(descriptor);
        return Descriptor.isWholeEthernet(descriptor)
                        && end >= SHORTEST_FRAME
                        && end <= Summary.MAX_FRAME_BYTES
                        && isUntaggedIpv4(frame)
                ? ipv4(frame, Wire.ETHERNET_BYTES, end, 0, Descriptor.port(descriptor), key)
                : NONE;
    }

    /** Parses the outermost group. If its summary has a negative shape and is not {@code NONE}, {@link #tunnels} goes on. */
    public static long outermost(long descriptor, long key) {
        long frame = Descriptor.address(descriptor);
        int end = Descriptor.length(descriptor);
        long summary = Descriptor.missing(descriptor) != 0 || end > Summary.MAX_FRAME_BYTES
                ? NONE
                : group(frame, 0, end, Descriptor.isEthernet(descriptor), Descriptor.port(descriptor), key);
        if (Summary.shape(summary) >= 0 && hasVlans(Summary.shape(summary))) {
            addScope(key, vlanWord(frame, Summary.shape(summary)));
        }
        return summary;
    }

    /** Parses what lies inside an outermost group. */
    public static long tunnels(long descriptor, long outer, long key) {
        long frame = Descriptor.address(descriptor);
        long summary = outer;
        int start = 0;
        int tunnels = 0;
        // The scope follows the innermost addresses, whose length is not yet known. It waits behind the longest.
        long scope = key + LONGEST_UNSCOPED_KEY;
        for (int depth = 1; Summary.shape(summary) < 0; depth++) {
            int udp = Summary.transportAt(summary);
            int end = udp + Summary.transportBytes(summary);
            long header = frame + udp + Wire.UDP_BYTES;
            int kind =
                    summary == NONE || depth == Packet.MAX_GROUPS || end - udp < Wire.UDP_BYTES + LONGEST_TUNNEL_HEADER
                            ? NO_TUNNEL
                            : tunnelAt(header, u16(frame + udp + Wire.DST_PORT));
            if (kind == NO_TUNNEL) {
                return NONE;
            }
            scope = putVlans(scope, frame + start, Summary.shape(summary));
            putLong(scope, tunnelWord(kind, u32(header + 4)));
            scope += Long.BYTES;
            tunnels = FrameShape.withInnermost(tunnels, kind, Summary.shape(summary));
            start = udp + Wire.UDP_BYTES + FrameShape.headerBytes(kind);
            summary = inside(frame, start, end, kind < FrameShape.GTPU, Descriptor.port(descriptor), key);
        }
        scope = putVlans(scope, frame + start, Summary.shape(summary));
        for (long word = key + LONGEST_UNSCOPED_KEY; word != scope; word += Long.BYTES) {
            addScope(key, getLong(word));
        }
        return Summary.within(tunnels, summary, Summary.frameBytes(outer));
    }

    private static long inside(long frame, int start, int end, boolean ethernet, int port, long key) {
        return ethernet && end - start >= SHORTEST_FRAME && isUntaggedIpv4(frame + start)
                ? ipv4(frame, start + Wire.ETHERNET_BYTES, end, 0, port, key)
                : group(frame, start, end, ethernet, port, key);
    }

    private static long tunnelWord(int kind, long secondWord) {
        return kind == FrameShape.VXLAN
                ? Keys.tunnelWord(TunnelType.VXLAN, secondWord >>> 8)
                : kind == FrameShape.GENEVE
                        ? Keys.tunnelWord(TunnelType.GENEVE, secondWord >>> 8)
                        : Keys.tunnelWord(TunnelType.GTPU, secondWord);
    }

    /** As {@link Keys#writeOuterHeaders}, for a frame that was taken. */
    public static int writeOuterHeaders(long frame, long summary, boolean withMacs, long to) {
        int shape = Summary.shape(summary);
        long at = to;
        long start = frame;
        for (int tunnels = FrameShape.tunnels(shape); tunnels != 0; tunnels = FrameShape.rest(tunnels)) {
            int group = FrameShape.group(tunnels);
            boolean ipv6 = FrameShape.isIpv6(group);
            putLong(
                    at,
                    Keys.outerWord(ipv6 ? 6 : 4, Wire.UDP, u16(start + FrameShape.transportAt(group) + Wire.DST_PORT)));
            at = putAddresses(start + FrameShape.linkBytes(FrameShape.link(group)), ipv6, at + Long.BYTES);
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

    /** Whether a frame is in one tunnel, over IPv4. */
    public static boolean hasShortOuterHeaders(long summary) {
        int tunnels = FrameShape.tunnels(Summary.shape(summary));
        return tunnels != 0 && FrameShape.rest(tunnels) == 0 && !FrameShape.isIpv6(FrameShape.group(tunnels));
    }

    /** For a frame that {@link #hasShortOuterHeaders}: 0 if they are the words that {@link #writeOuterHeaders} would write. */
    public static long outerHeadersDiffer(long frame, long summary, boolean withMacs, long words) {
        int shape = Summary.shape(summary);
        int outer = FrameShape.group(FrameShape.tunnels(shape));
        long ip = frame + FrameShape.linkBytes(FrameShape.link(outer));
        long difference = (getLong(words) ^ Keys.outerWord(4, Wire.UDP, u16(ip + Wire.IPV4_BYTES + Wire.DST_PORT)))
                | (getLong(words + 8) ^ i64(ip + Wire.IPV4_SRC));
        long inner = frame + Summary.transportAt(summary) - FrameShape.transportAt(shape);
        return withMacs
                ? difference | macsDiffer(frame, outer, words + 16) | macsDiffer(inner, shape, words + 32)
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

    private static long group(long frame, int start, int end, boolean ethernet, int port, long key) {
        if (end - start < (ethernet ? Wire.ETHERNET_BYTES : 0) + Wire.IPV4_BYTES + Wire.UDP_BYTES) {
            return NONE;
        }
        int link = ethernet ? tags(frame + start + Wire.ETH_TYPE) : BARE_IP;
        int ip = start + FrameShape.linkBytes(link);
        int first = u8(frame + ip);
        if (first == IPV4_NO_OPTIONS) {
            return !ethernet || u16(frame + ip - 2) == Wire.TYPE_IPV4 ? ipv4(frame, ip, end, link, port, key) : NONE;
        }
        return first >>> 4 == 6 && (!ethernet || u16(frame + ip - 2) == Wire.TYPE_IPV6)
                ? ipv6(frame, ip, end, link, port, key)
                : NONE;
    }

    private static boolean isUntaggedIpv4(long ethernet) {
        return i32(ethernet + Wire.ETH_TYPE) >>> 8 == (Wire.TYPE_IPV4 << 8 | IPV4_NO_OPTIONS);
    }

    private static int tags(long type) {
        return !Wire.isVlan(u16(type)) ? 0 : Wire.isVlan(u16(type + Wire.VLAN_BYTES)) ? 2 : 1;
    }

    private static long ipv4(long frame, int at, int end, int link, int port, long key) {
        long ip = frame + at;
        // With the TTL masked out, anything but the bare protocol is a fragment.
        int proto = i32(ip + Wire.IPV4_FRAGMENT) & (FRAGMENT_BITS | 0xff);
        int bytes = u16(ip + Wire.IPV4_LENGTH) - Wire.IPV4_BYTES;
        putAddresses(ip, false, key + Long.BYTES);
        return transport(frame, at + Wire.IPV4_BYTES, end, proto, bytes, link << FrameShape.LINK_SHIFT, port, key);
    }

    private static long ipv6(long frame, int at, int end, int link, int port, long key) {
        if (end - at < Wire.IPV6_BYTES) {
            return NONE;
        }
        long ip = frame + at;
        putAddresses(ip, true, key + Long.BYTES);
        int shape = link << FrameShape.LINK_SHIFT | FrameShape.IPV6;
        int bytes = u16(ip + Wire.IPV6_LENGTH);
        return transport(frame, at + Wire.IPV6_BYTES, end, u8(ip + Wire.IPV6_NEXT), bytes, shape, port, key);
    }

    /** TCP and UDP come in no order that a CPU could predict, so a header is tested as both, and a product says if either fits. */
    private static long transport(long frame, int at, int end, int proto, int bytes, int shape, int port, long key) {
        if (bytes < Wire.UDP_BYTES || bytes > end - at) {
            return NONE;
        }
        long header = frame + at;
        int headerBytes = end - at < Wire.TCP_BYTES ? 0 : u8(header + Wire.TCP_DATA_OFFSET) >>> 2 & 0x3c;
        long notTcp = proto ^ Wire.TCP | (headerBytes - Wire.TCP_BYTES | bytes - headerBytes) >>> 31;
        long notUdp = proto ^ Wire.UDP | u16(header + Wire.UDP_LENGTH) ^ bytes;
        if (notTcp * notUdp != 0) {
            return NONE;
        }
        int ports = i32(header);
        int udp = proto & FrameShape.UDP;
        putLong(key, Keys.head(ports, proto, FrameShape.isIpv6(shape), port));
        long summary = Summary.of(shape | udp, at, bytes, end);
        return Wire.isParsedUdpPort(ports & 0xffff) && udp != 0 ? summary | Summary.HAS_MORE : summary;
    }

    /** Only a header with no option or flag that an unwrap would have to look at. */
    private static int tunnelAt(long header, int dstPort) {
        if (dstPort == Wire.VXLAN_PORT) {
            return (i64(header) & ~VNI) == VXLAN_HEADER ? FrameShape.VXLAN : NO_TUNNEL;
        }
        if (dstPort == Wire.GENEVE_PORT) {
            return i32(header) == Wire.TYPE_ETHERNET ? FrameShape.GENEVE : NO_TUNNEL;
        }
        if (dstPort != Wire.GTPU_PORT) {
            return NO_TUNNEL;
        }
        // The extension's type, its length in words, and the type of the next.
        boolean oneWord = u8(header + 11) != 0 && u8(header + 12) == 1 && u8(header + 15) == 0;
        return u16(header) == GTPU_DATA
                ? FrameShape.GTPU
                : u16(header) == EXTENDED_GTPU_DATA && oneWord ? FrameShape.EXTENDED_GTPU : NO_TUNNEL;
    }

    private static boolean hasVlans(int group) {
        return FrameShape.link(group) != 0 && FrameShape.link(group) != BARE_IP;
    }

    private static long vlanWord(long ethernet, int group) {
        long first = ethernet + Wire.ETHERNET_BYTES;
        long vlans = Tuple.withInnerVlan(0, u16(first) & 0xfff);
        return Keys.vlanWord(FrameShape.link(group) == 1 ? vlans : Tuple.withInnerVlan(vlans, u16(first + 4) & 0xfff));
    }

    private static long putVlans(long to, long ethernet, int group) {
        if (!hasVlans(group)) {
            return to;
        }
        putLong(to, vlanWord(ethernet, group));
        return to + Long.BYTES;
    }

    private static void addScope(long key, long word) {
        long head = getLong(key);
        putLong(key + 8L * Keys.words(head), word);
        putLong(key, head + Keys.ONE_SCOPE_WORD);
    }

    private static long putAddresses(long ip, boolean ipv6, long to) {
        if (!ipv6) {
            putLong(to, i64(ip + Wire.IPV4_SRC));
            return to + 8;
        }
        putLong(to, i64(ip + Wire.IPV6_SRC + 8));
        putLong(to + 8, i64(ip + Wire.IPV6_SRC));
        putLong(to + 16, i64(ip + Wire.IPV6_DST + 8));
        putLong(to + 24, i64(ip + Wire.IPV6_DST));
        return to + 32;
    }

    private static long putMacs(long ethernet, int group, long to) {
        putLong(to, firstMacWord(ethernet, group));
        putLong(to + 8, secondMacWord(ethernet, group));
        return to + 16;
    }
}
