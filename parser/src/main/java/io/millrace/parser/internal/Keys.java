package io.millrace.parser.internal;

import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putLong;

import io.millrace.hash.internal.Memory;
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
 * The <b>envelope</b> is the rest, and is only compared: each outer group's protocol, port and addresses, and in the
 * full profile every group's MACs. A reply's identity can be predicted from its request's; its envelope cannot.
 */
@SuppressWarnings("EnumOrdinal") // the numbers never leave the process
public final class Keys {
    public static final int MAX_WORDS = 1 + 4 + 2 * Packet.MAX_GROUPS;
    public static final int MAX_ENVELOPE_WORDS = 5 * (Packet.MAX_GROUPS - 1) + 2 * Packet.MAX_GROUPS;
    /** A head that no packet has, so it matches nothing. */
    public static final long NO_KEY = 0;
    /** Turns a head into one that no packet has, of the same length. */
    public static final long UNREACHABLE = 1L << 23;

    /** The bits of {@link #unkeyed} that hold the innermost ICMP type or queue pair. */
    public static final long UNKEYED_INNERMOST = (1L << 25) - 1;
    /** The bits of {@link #unkeyed} that hold the outer groups' source ports. */
    public static final long UNKEYED_ENTROPY = 0xffffffffL << 32;

    private static final long PRESENT = 1L << 22;
    private static final long IPV6 = 1L << 21;
    private static final int ECHO_SHIFT = 19;
    private static final int SCOPE_SHIFT = 16;
    private static final long VLAN_WORD = 1L << 63;
    private static final int TUNNEL_SHIFT = 40;
    private static final long HAS_MACS = 1L << 32;
    private static final TunnelType[] TUNNELS = TunnelType.values();

    private Keys() {}

    /** The head of an untagged, untunnelled IPv4 packet with ports. */
    public static long plainHead(int ports, int proto, int ingress) {
        return (long) ports << 32 | (long) proto << 24 | PRESENT | ingress;
    }

    public static int words(long head) {
        return ((head & IPV6) != 0 ? 5 : 2) + ((int) head >> SCOPE_SHIFT & 7);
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
                putLong(at, VLAN_WORD | group.vlans);
                at += 8;
            }
            if (group.isTunnel()) {
                putLong(at, (long) group.tunnel.ordinal() << TUNNEL_SHIFT | group.tunnelId + 1);
                at += 8;
            }
        }
        int ports = (inner.isTunnel() ? 0 : inner.srcPort << 16) | inner.dstPort;
        long shape =
                (inner.ipVersion == 6 ? IPV6 : 0) | (long) inner.echo << ECHO_SHIFT | (at - scope) / 8 << SCOPE_SHIFT;
        putLong(to, plainHead(ports, inner.proto, ingress) | shape);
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
            if (item < 0) {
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
            boolean isTunnel = word >= ((head & IPV6) != 0 ? 5 : 2) && item >= 0;
            if ((item ^ getLong(other + 8L * word)) >>> (isTunnel ? TUNNEL_SHIFT : 0) != 0) {
                return false;
            }
        }
        return true;
    }

    /** Writes the envelope, and returns its length in words. */
    public static int writeEnvelope(Tuple[] groups, int depth, boolean withMacs, long to) {
        long at = to;
        for (int i = 0; i < depth - 1; i++) {
            Tuple outer = groups[i];
            putLong(at, outer.ipVersion << 24 | outer.proto << 16 | outer.dstPort);
            at = putAddresses(outer, at + 8);
        }
        for (int i = 0; withMacs && i < depth; i++, at += 16) {
            Tuple group = groups[i];
            putLong(at, group.dstMac << 16 | group.srcMac >>> 32);
            putLong(at + 8, group.hasEthernet ? HAS_MACS | group.srcMac & 0xffffffffL : 0);
        }
        return (int) (at - to) / 8;
    }

    /** The two words that {@link #writeEnvelope} gives a frame of one group, straight from its Ethernet header. */
    public static long plainEnvelopeWord(long frame, int word) {
        return word == 0 ? Memory.i64(frame) : HAS_MACS | Memory.u32(frame + 8);
    }

    /** Completes what {@link #read} began: the outer groups' protocols, ports and addresses. */
    public static void readEnvelope(long envelope, Tuple[] groups, int depth) {
        long at = envelope;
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
