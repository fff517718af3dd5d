package io.millrace.parser.internal;

import static io.millrace.hash.internal.Memory.getInt;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.i64;
import static io.millrace.hash.internal.Memory.putLong;
import static io.millrace.hash.internal.Memory.toNetworkOrder;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u32;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.internal.FrameShape.BARE_IP;
import static io.millrace.parser.internal.Summary.NONE;

import io.millrace.parser.TunnelType;

/**
 * Goes from a common frame straight to its key, and fills in no {@link Packet}. It takes whole TCP and UDP in IPv4 without options
 * or IPv6 without extensions, under at most two VLAN tags, and inside at most two VXLAN, Geneve, GTP-U, GRE, NVGRE or IP-in-IP
 * tunnels, whose own headers meet the same terms.
 *
 * <p>It takes only what {@link FrameParser} finds sound, and writes what {@link Keys} would; KeyPropertiesTest holds it to both.
 */
public final class QuickParser {
    /** Of a frame that {@link #plainTunnel} takes. */
    public static final int PLAIN_TUNNEL_KEY_WORDS = 3;

    private static final int IPV4_NO_OPTIONS = 0x45;
    private static final int FRAGMENT_BITS = (Wire.IPV4_MF | Wire.IPV4_OFFSET_MASK) << 16;
    private static final long VXLAN_HEADER = 0x08L << 56;
    private static final long VNI = 0xffff_ff00L;
    private static final int GTPU_DATA = 0x30ff;
    private static final int EXTENDED_GTPU_DATA = 0x34ff;
    private static final int GRE_KEY = 0x2000;
    private static final int NO_TUNNEL = 0;
    /** In place of an EtherType. */
    private static final int ANY_IP = -1;

    private static final int LONGEST_TUNNEL_HEADER = FrameShape.headerBytes(FrameShape.EXTENDED_GTPU);
    private static final int LONGEST_UNSCOPED_KEY = 5 * Long.BYTES;

    /** Untagged IPv4 with room for a TCP header. Only a short datagram that has no padding is shorter. */
    private static final int SHORTEST_FRAME = Wire.ETHERNET_BYTES + Wire.IPV4_BYTES + Wire.TCP_BYTES;

    /** After an IP packet. It bounds what a frame has besides its innermost one. */
    private static final int LONGEST_TRAILER = 255;

    static final int UNTAGGED_IPV4_UDP = Wire.ETHERNET_BYTES + Wire.IPV4_BYTES;
    /** To the end of the inner IP header, with the longest that can come before it. */
    private static final int PLAIN_TUNNEL_BYTES = 2 * UNTAGGED_IPV4_UDP + FrameShape.headerBytes(FrameShape.VXLAN);

    private QuickParser() {}

    /** Writes a frame's key and returns its {@link Summary}. For a frame that it does not take, the key is left undefined. */
    public static long parse(long descriptor, long key) {
        long summary = outermost(descriptor, key);
        return hasMore(summary) ? tunnels(descriptor, summary, key) : summary;
    }

    /** Whether a summary is only of an outermost group, behind which there may be a tunnel. */
    public static boolean hasMore(long summary) {
        return !Summary.isComplete(summary) && summary != NONE;
    }

    /** 1 if a frame's first type is a VLAN tag's, and else 0. Tags come in no order that a CPU could predict, so this has no branch on them. */
    public static int tagsOf(long descriptor) {
        return Descriptor.length(descriptor) < SHORTEST_FRAME
                ? 0
                : Wire.vlanTags(u16(Descriptor.address(descriptor) + Wire.ETH_TYPE));
    }

    /** 1 or 0, likewise. It is only a guess, to sort frames by. */
    public static int looksLikeIpv6(long descriptor, int tags) {
        return Descriptor.length(descriptor) < SHORTEST_FRAME
                ? 0
                : u8(Descriptor.address(descriptor) + Wire.ETHERNET_BYTES + (long) Wire.VLAN_BYTES * tags) >>> 5 & 1;
    }

    /** As {@link #outermost}, for the commonest frames only: Ethernet, of one family, with no tag or the one that {@link #tagsOf} found. */
    public static long plain(long descriptor, int tags, boolean ipv6, long key) {
        long frame = Descriptor.address(descriptor);
        int end = Descriptor.length(descriptor);
        if (!Descriptor.isWholeEthernet(descriptor) || end < SHORTEST_FRAME || end > Summary.MAX_FRAME_BYTES) {
            return NONE;
        }
        int ip = Wire.ETHERNET_BYTES + Wire.VLAN_BYTES * tags;
        if (ipv6
                ? i32(frame + ip - 2) >>> 12 != (Wire.TYPE_IPV6 << 4 | 6)
                : !isUntaggedIpv4(frame + ip - Wire.ETHERNET_BYTES)) {
            return NONE;
        }
        return ipv6
                ? ipv6(frame, ip, end, tags, tags, descriptor, key)
                : ipv4(frame, ip, end, tags, tags, descriptor, key);
    }

    /** Completes the key of a {@link #plain} frame that may have a tag, and returns its length in words. */
    public static int putTag(long descriptor, int tags, boolean ipv6, long key) {
        int words = ipv6 ? 5 : 2;
        putLong(key + 8L * words, vlanWord(Descriptor.address(descriptor), 1 << FrameShape.LINK_SHIFT));
        return words + tags;
    }

    private static long outermost(long descriptor, long key) {
        long frame = Descriptor.address(descriptor);
        int end = Descriptor.length(descriptor);
        long summary = Descriptor.missing(descriptor) != 0 || end > Summary.MAX_FRAME_BYTES
                ? NONE
                : group(frame, 0, end, Descriptor.isEthernet(descriptor), descriptor, key);
        if (Summary.isComplete(summary) && hasVlans(Summary.shape(summary))) {
            addScope(key, vlanWord(frame, Summary.shape(summary)));
        }
        return summary;
    }

    /** As {@link #parse}, for the commonest tunnelled frames only: IPv4 in one tunnel over IPv4 and UDP, with no tag. */
    public static long plainTunnel(long descriptor, long key) {
        long frame = Descriptor.address(descriptor);
        int length = Descriptor.length(descriptor);
        long ip = frame + Wire.ETHERNET_BYTES;
        if (!Descriptor.isWholeEthernet(descriptor)
                || length < PLAIN_TUNNEL_BYTES
                || length > Summary.MAX_FRAME_BYTES
                || !isUntaggedIpv4(frame)
                || protocolUnlessFragment(ip) != Wire.UDP
                || u16(ip + Wire.IPV4_LENGTH) != length - Wire.ETHERNET_BYTES
                || u16(frame + UNTAGGED_IPV4_UDP + Wire.UDP_LENGTH) != length - UNTAGGED_IPV4_UDP) {
            return NONE;
        }
        long header = frame + UNTAGGED_IPV4_UDP + Wire.UDP_BYTES;
        int kind = tunnelAt(header, u16(frame + UNTAGGED_IPV4_UDP + Wire.DST_PORT));
        int start = UNTAGGED_IPV4_UDP + FrameShape.headerBytes(kind);
        int link = kind < FrameShape.GTPU ? 0 : BARE_IP;
        if (kind == NO_TUNNEL || (link == 0 ? !isUntaggedIpv4(frame + start) : u8(frame + start) != IPV4_NO_OPTIONS)) {
            return NONE;
        }
        putLong(key + 2 * Long.BYTES, tunnelWord(kind, link == 0, u32(header + 4)));
        long inner = ipv4(frame, start + FrameShape.linkBytes(link), length, link, 1, descriptor, key);
        return !Summary.isComplete(inner)
                ? NONE
                : Summary.within(FrameShape.withInnermost(0, kind, FrameShape.UDP), inner, length);
    }

    /** Parses what lies inside an outermost group. */
    private static long tunnels(long descriptor, long outer, long key) {
        long frame = Descriptor.address(descriptor);
        long summary = outer;
        int start = 0;
        int tunnels = 0;
        // The scope follows the innermost addresses, whose length is not yet known. It waits behind the longest.
        long scope = key + LONGEST_UNSCOPED_KEY;
        for (int depth = 1; !Summary.isComplete(summary); depth++) {
            int at = Summary.transportAt(summary);
            int end = at + Summary.transportBytes(summary);
            if (summary == NONE || depth == Packet.MAX_GROUPS || end - at < LONGEST_TUNNEL_HEADER) {
                return NONE;
            }
            int proto = protocol(frame + start, Summary.shape(summary));
            int kind = proto == Wire.UDP
                    ? tunnelAt(frame + at + Wire.UDP_BYTES, u16(frame + at + Wire.DST_PORT))
                    : proto != Wire.GRE ? FrameShape.IPIP : greAt(frame + at);
            if (kind == NO_TUNNEL) {
                return NONE;
            }
            int payload = payloadType(kind, proto, frame + at);
            boolean ethernet = payload == Wire.TYPE_ETHERNET;
            scope = putVlans(scope, frame + start, Summary.shape(summary));
            putLong(scope, tunnelWord(kind, ethernet, u32(frame + at + (proto == Wire.UDP ? Wire.UDP_BYTES : 0) + 4)));
            scope += Long.BYTES;
            tunnels = FrameShape.withInnermost(tunnels, kind, Summary.shape(summary));
            start = at + FrameShape.headerBytes(kind);
            summary = group(frame, start, end, ethernet, descriptor, key);
            int family = FrameShape.isIpv6(Summary.shape(summary)) ? Wire.TYPE_IPV6 : Wire.TYPE_IPV4;
            if (!ethernet && payload != ANY_IP && payload != family) {
                return NONE;
            }
        }
        scope = putVlans(scope, frame + start, Summary.shape(summary));
        for (long word = key + LONGEST_UNSCOPED_KEY; word != scope; word += Long.BYTES) {
            addScope(key, getLong(word));
        }
        return Summary.within(tunnels, summary, Summary.frameBytes(outer));
    }

    static int protocol(long start, int group) {
        long ip = start + FrameShape.linkBytes(FrameShape.link(group));
        return FrameShape.isIpv6(group) ? u8(ip + Wire.IPV6_NEXT) : protocolUnlessFragment(ip);
    }

    private static int greAt(long header) {
        return u16(header) == 0 ? FrameShape.GRE : u16(header) == GRE_KEY ? FrameShape.KEYED_GRE : NO_TUNNEL;
    }

    /** The EtherType of what a tunnel carries. Its header follows an IP header with this protocol. */
    private static int payloadType(int kind, int proto, long header) {
        return switch (kind) {
            case FrameShape.VXLAN, FrameShape.GENEVE -> Wire.TYPE_ETHERNET;
            case FrameShape.GTPU, FrameShape.EXTENDED_GTPU -> ANY_IP;
            case FrameShape.IPIP -> proto == Wire.IPV4_IN_IP ? Wire.TYPE_IPV4 : Wire.TYPE_IPV6;
            default -> u16(header + 2);
        };
    }

    private static long tunnelWord(int kind, boolean aroundEthernet, long secondWord) {
        return switch (kind) {
            case FrameShape.VXLAN -> Keys.tunnelWord(TunnelType.VXLAN, secondWord >>> 8);
            case FrameShape.GENEVE -> Keys.tunnelWord(TunnelType.GENEVE, secondWord >>> 8);
            case FrameShape.IPIP -> Keys.tunnelWord(TunnelType.IPIP, Tuple.ABSENT);
            case FrameShape.GRE -> Keys.tunnelWord(TunnelType.GRE, Tuple.ABSENT);
            case FrameShape.KEYED_GRE ->
                aroundEthernet
                        ? Keys.tunnelWord(TunnelType.NVGRE, secondWord >>> 8)
                        : Keys.tunnelWord(TunnelType.GRE, secondWord);
            default -> Keys.tunnelWord(TunnelType.GTPU, secondWord);
        };
    }

    private static long group(long frame, int start, int end, boolean ethernet, long descriptor, long key) {
        if (end - start < (ethernet ? Wire.ETHERNET_BYTES : 0) + Wire.IPV4_BYTES + Wire.UDP_BYTES) {
            return NONE;
        }
        int link = ethernet ? tags(frame + start + Wire.ETH_TYPE) : BARE_IP;
        int ip = start + FrameShape.linkBytes(link);
        int first = u8(frame + ip);
        if (first == IPV4_NO_OPTIONS) {
            return !ethernet || u16(frame + ip - 2) == Wire.TYPE_IPV4
                    ? ipv4(frame, ip, end, link, 0, descriptor, key)
                    : NONE;
        }
        return first >>> 4 == 6 && (!ethernet || u16(frame + ip - 2) == Wire.TYPE_IPV6)
                ? ipv6(frame, ip, end, link, 0, descriptor, key)
                : NONE;
    }

    private static boolean isUntaggedIpv4(long ethernet) {
        return (getInt(ethernet + Wire.ETH_TYPE) & toNetworkOrder(-1 << 8))
                == toNetworkOrder(Wire.TYPE_IPV4 << 16 | IPV4_NO_OPTIONS << 8);
    }

    private static int tags(long type) {
        return !Wire.isVlan(u16(type)) ? 0 : Wire.isVlan(u16(type + Wire.VLAN_BYTES)) ? 2 : 1;
    }

    private static long ipv4(long frame, int at, int end, int link, int scope, long descriptor, long key) {
        long ip = frame + at;
        int proto = protocolUnlessFragment(ip);
        int bytes = u16(ip + Wire.IPV4_LENGTH) - Wire.IPV4_BYTES;
        putAddresses(ip, false, key + Long.BYTES);
        return transport(
                frame, at + Wire.IPV4_BYTES, end, proto, bytes, link << FrameShape.LINK_SHIFT, scope, descriptor, key);
    }

    /** With the TTL masked out, anything but the bare protocol is a fragment. */
    private static int protocolUnlessFragment(long ip) {
        return i32(ip + Wire.IPV4_FRAGMENT) & (FRAGMENT_BITS | 0xff);
    }

    private static long ipv6(long frame, int at, int end, int link, int scope, long descriptor, long key) {
        if (end - at < Wire.IPV6_BYTES) {
            return NONE;
        }
        long ip = frame + at;
        putAddresses(ip, true, key + Long.BYTES);
        int shape = link << FrameShape.LINK_SHIFT | FrameShape.IPV6;
        int bytes = u16(ip + Wire.IPV6_LENGTH);
        return transport(
                frame, at + Wire.IPV6_BYTES, end, u8(ip + Wire.IPV6_NEXT), bytes, shape, scope, descriptor, key);
    }

    /** TCP and UDP come in no order that a CPU could predict, so a header is tested as both, and the lesser fault says if either fits. */
    private static long transport(
            long frame, int at, int end, int proto, int bytes, int shape, int scope, long descriptor, long key) {
        int trailer = end - at - bytes;
        if (bytes < Wire.UDP_BYTES || (trailer & ~LONGEST_TRAILER) != 0) {
            return NONE;
        }
        long header = frame + at;
        int ports = i32(header);
        putLong(
                key,
                Keys.head(ports, proto, FrameShape.isIpv6(shape), Descriptor.port(descriptor))
                        + scope * Keys.ONE_SCOPE_WORD);
        long summary = Summary.of(shape, at, bytes, end) | (proto & FrameShape.UDP) << Summary.SHAPE_SHIFT;
        if (Wire.isParsedUdpPort(ports & 0xffff) && proto == Wire.UDP) {
            summary |= Summary.HAS_MORE;
        }
        int headerBytes = end - at < Wire.TCP_BYTES ? 0 : u8(header + Wire.TCP_DATA_OFFSET) >>> 2 & 0x3c;
        int notTcp = proto ^ Wire.TCP | (headerBytes - Wire.TCP_BYTES | bytes - headerBytes) >>> 31;
        int notUdp = proto ^ Wire.UDP | u16(header + Wire.UDP_LENGTH) ^ bytes;
        if (Math.min(notTcp, notUdp) == 0) {
            return summary;
        }
        return proto == Wire.GRE || proto == Wire.IPV4_IN_IP || proto == Wire.IPV6_IN_IP
                ? summary | Summary.HAS_MORE
                : NONE;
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

    static long putAddresses(long ip, boolean ipv6, long to) {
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
}
