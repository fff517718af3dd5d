package io.millrace.parser.internal;

import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putLong;

import io.millrace.parser.TunnelType;

/**
 * A flow's key, as words in native memory. It has two parts.
 *
 * <p>The <b>identity</b> tells connections apart, and is hashed:
 *
 * <pre>
 *  | ports (32) | protocol (8) | shape (8) | ingress port (16) |     the head; its shape gives the length
 *  | innermost addresses: one word, or four for IPv6           |
 *  | scope: group by group, a word of VLANs, a word for a tunnel's type and id |
 * </pre>
 *
 * The <b>outer headers</b> are the rest, and are only compared: each outer group's protocol, port and addresses, and in the
 * full profile every group's MACs. A reply's identity can be predicted from its request's; its outer headers cannot.
 */
@SuppressWarnings("EnumOrdinal") // the numbers never leave the process
public final class Keys {
    public static final int MAX_WORDS = 1 + 4 + 2 * Packet.MAX_GROUPS;
    public static final int MAX_OUTER_WORDS = 5 * (Packet.MAX_GROUPS - 1) + 2 * Packet.MAX_GROUPS;
    /** A head that no packet has, so it matches nothing. */
    public static final long NO_KEY = 0;
    /** Turns a head into one that no packet has, of the same length. */
    public static final long UNREACHABLE = 1L << 23;

    /** The bits of {@link #unkeyed} that hold the innermost ICMP type or queue pair. */
    public static final long UNKEYED_INNERMOST = (1L << 25) - 1;
    /** The bits of {@link #unkeyed} that hold the outer groups' source ports. */
    public static final long UNKEYED_ENTROPY = 0xffffffffL << 32;

    private static final long PRESENT = 1L << 22;
    private static final int IPV6_SHIFT = 21;
    private static final long IPV6 = 1L << IPV6_SHIFT;
    private static final int ECHO_SHIFT = 19;
    private static final int SCOPE_SHIFT = 16;
    private static final long VLAN_WORD = 1L << 63;
    private static final int TUNNEL_SHIFT = 40;
    static final long HAS_MACS = 1L << 32;
    static final long ONE_SCOPE_WORD = 1L << SCOPE_SHIFT;
    private static final TunnelType[] TUNNELS = TunnelType.values();

    private Keys() {}

    /** The head of a key with no scope and no echo. */
    static long head(int ports, int proto, boolean ipv6, int ingress) {
        return (long) ports << 32 | (long) proto << 24 | PRESENT | (ipv6 ? IPV6 : 0) | ingress;
    }

    static long vlanWord(long vlans) {
        return VLAN_WORD | vlans;
    }

    /** For a word of the scope. */
    public static boolean isVlanWord(long word) {
        return word < 0;
    }

    static long tunnelWord(TunnelType type, long id) {
        return (long) type.ordinal() << TUNNEL_SHIFT | id + 1;
    }

    static long outerWord(int ipVersion, int proto, int dstPort) {
        return (long) ipVersion << 24 | (long) proto << 16 | dstPort;
    }

    public static boolean isIpv6(long head) {
        return (head & IPV6) != 0;
    }

    public static int words(long head) {
        return 2 + 3 * ((int) head >> IPV6_SHIFT & 1) + ((int) head >> SCOPE_SHIFT & 7);
    }

    public static int ingress(long head) {
        return (int) head & 0xffff;
    }

    public static int proto(long head) {
        return (int) head >>> 24;
    }

    /** Writes the identity, and returns its length in words. */
    public static int write(Tuple[] groups, int depth, int ingress, long to) {
        Tuple inner = groups[depth - 1];
        long scope = putAddresses(inner, to + 8);
        long at = scope;
        for (int i = 0; i < depth; i++) {
            Tuple group = groups[i];
            if (group.vlans != 0) {
                putLong(at, vlanWord(group.vlans));
                at += 8;
            }
            if (group.isTunnel()) {
                putLong(at, tunnelWord(group.tunnel, group.tunnelId));
                at += 8;
            }
        }
        int ports = (inner.isTunnel() ? 0 : inner.srcPort << 16) | inner.dstPort;
        long shape = (long) inner.echo << ECHO_SHIFT | (at - scope) / 8 << SCOPE_SHIFT;
        putLong(to, head(ports, inner.proto, inner.ipVersion == 6, ingress) | shape);
        return (int) (at - to) / 8;
    }

    /** The inverse of {@link #write}, as far as the identity goes. Returns the depth. */
    public static int read(long key, Tuple[] groups) {
        long head = getLong(key);
        int version = (head & IPV6) != 0 ? 6 : 4;
        int last = 0;
        groups[0].clearValues();
        groups[0].hasEthernet = true;
        for (int word = version == 6 ? 5 : 2; word < words(head); word++) {
            long item = getLong(key + 8L * word);
            if (isVlanWord(item)) {
                groups[last].vlans = item & ~VLAN_WORD;
                groups[last].hasEthernet = true;
                continue;
            }
            TunnelType type = TUNNELS[(int) (item >>> TUNNEL_SHIFT)];
            groups[last].setTunnel(type);
            groups[last].tunnelId = (item & (1L << TUNNEL_SHIFT) - 1) - 1;
            if (last + 1 < Packet.MAX_GROUPS) {
                groups[++last].clearValues();
                groups[last].hasEthernet = type != TunnelType.GTPU && type != TunnelType.IPIP && type != TunnelType.GRE;
            }
        }
        Tuple inner = groups[last];
        getAddresses(key + 8, version, inner);
        inner.proto = proto(head);
        inner.srcPort = (int) (head >>> 48);
        inner.dstPort = (int) (head >>> 32) & 0xffff;
        inner.echo = (int) head >> ECHO_SHIFT & 3;
        return last + 1;
    }

    public static boolean areEqualButForTunnelIds(long one, long other) {
        long head = getLong(one);
        for (int word = 0; word < words(head); word++) {
            long item = getLong(one + 8L * word);
            boolean isTunnel = word >= ((head & IPV6) != 0 ? 5 : 2) && !isVlanWord(item);
            if ((item ^ getLong(other + 8L * word)) >>> (isTunnel ? TUNNEL_SHIFT : 0) != 0) {
                return false;
            }
        }
        return true;
    }

    /** Writes the outer headers, and returns their length in words. */
    public static int writeOuterHeaders(Tuple[] groups, int depth, boolean withMacs, long to) {
        long at = to;
        for (int i = 0; i < depth - 1; i++) {
            Tuple outer = groups[i];
            putLong(at, outerWord(outer.ipVersion, outer.proto, outer.dstPort));
            at = putAddresses(outer, at + 8);
        }
        for (int i = 0; withMacs && i < depth; i++, at += 16) {
            Tuple group = groups[i];
            putLong(at, group.dstMac << 16 | group.srcMac >>> 32);
            putLong(at + 8, group.hasEthernet ? HAS_MACS | group.srcMac & 0xffffffffL : 0);
        }
        return (int) (at - to) / 8;
    }

    /** Completes what {@link #read} began: the outer groups' protocols, ports and addresses. */
    public static void readOuterHeaders(long from, Tuple[] groups, int depth) {
        long at = from;
        for (int i = 0; i < depth - 1; i++) {
            int word = (int) getLong(at);
            groups[i].proto = word >> 16 & 0xff;
            groups[i].dstPort = word & 0xffff;
            at = getAddresses(at + 8, word >>> 24, groups[i]);
        }
    }

    /** The fields that a rule may match but that no key holds. */
    public static long unkeyed(Tuple[] groups, int depth) {
        Tuple inner = groups[depth - 1];
        long fields = Math.max(inner.icmpType, inner.roceQp) + 1L;
        for (int i = 0; i < depth - 1; i++) {
            fields |= (long) groups[i].srcPort << (32 + 16 * i);
        }
        return fields;
    }

    public static void restoreUnkeyed(long fields, Tuple[] groups, int depth) {
        restoreInnermost(fields, groups[depth - 1]);
        for (int i = 0; i < depth - 1; i++) {
            groups[i].srcPort = (int) (fields >>> (32 + 16 * i)) & 0xffff;
        }
    }

    public static void restoreInnermost(long fields, Tuple inner) {
        int value = (int) (fields & UNKEYED_INNERMOST) - 1;
        if (inner.proto == Wire.UDP) {
            inner.roceQp = value;
        } else {
            inner.icmpType = value;
        }
    }

    private static long putAddresses(Tuple group, long at) {
        if (group.ipVersion != 6) {
            putLong(at, group.srcLow << 32 | group.dstLow);
            return at + 8;
        }
        putLong(at, group.srcLow);
        putLong(at + 8, group.srcHigh);
        putLong(at + 16, group.dstLow);
        putLong(at + 24, group.dstHigh);
        return at + 32;
    }

    private static long getAddresses(long at, int version, Tuple group) {
        group.ipVersion = version;
        if (version != 6) {
            group.srcLow = getLong(at) >>> 32;
            group.dstLow = getLong(at) & 0xffffffffL;
            return at + 8;
        }
        group.srcLow = getLong(at);
        group.srcHigh = getLong(at + 8);
        group.dstLow = getLong(at + 16);
        group.dstHigh = getLong(at + 24);
        return at + 32;
    }
}
