package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.i64;
import static io.millrace.hash.internal.Memory.put16;
import static io.millrace.hash.internal.Memory.put32;
import static io.millrace.hash.internal.Memory.put64;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Wire;

/** An IP header on its way to the other family (RFC 7915, 4.1 and 5.1): read from one, and written as the other. */
final class TranslatedHeader {
    private static final int IGMP = 2;
    /** An IPv6 sender need not go below 1,280 bytes, so anything up to this must stay fragmentable. */
    private static final int LARGEST_WITHOUT_DF = Ip.MIN_IPV6_MTU - (Wire.IPV6_BYTES - Wire.IPV4_BYTES);
    /** Enough of a transport header to hold its checksum, and so to stand for the whole payload. */
    private static final int BYTES_BEHIND_ID = 32;

    int payloadBytes;
    /** Whether the IPv6 form has a fragment header. */
    boolean fragmentable;

    private boolean toIpv6;
    private long srcHigh;
    private long srcLow;
    private long dstHigh;
    private long dstLow;
    private long oldAddressSum;
    private int trafficClass;
    private int ttl;
    private int proto;
    private int id;
    private int fragmentOffset;
    private boolean moreFragments;

    /** Reads a group, whose bytes run to {@code end}. Returns false if it has no equivalent. */
    boolean read(long base, Group group, int end) {
        long ip = base + group.l3;
        toIpv6 = group.ipVersion == 4;
        payloadBytes = group.ipEnd - group.ipPayload;
        fragmentOffset = group.fragmentOffset;
        moreFragments = group.moreFragments;
        if (toIpv6) {
            trafficClass = u8(ip + Wire.IPV4_TOS);
            ttl = u8(ip + Wire.IPV4_TTL);
            proto = group.proto == Wire.ICMP ? Wire.ICMPV6 : group.proto;
            fragmentable = group.isFragment();
            id = u16(ip + Wire.IPV4_ID);
            oldAddressSum = ipv4AddressSum(ip);
        } else {
            trafficClass = ipv6TrafficClass(ip);
            ttl = u8(ip + Wire.IPV6_HOP_LIMIT);
            proto = group.proto == Wire.ICMPV6 ? Wire.ICMP : group.proto;
            fragmentable = group.fragmentHeader != ABSENT;
            oldAddressSum = ipv6AddressSum(ip);
            id = fragmentable
                    ? group.fragmentId(base) & 0xffff
                    : newId(base + group.ipPayload, end - group.ipPayload, payloadBytes, oldAddressSum);
        }
        return hasEquivalent(base, group);
    }

    void setSource(long high, long low) {
        srcHigh = high;
        srcLow = low;
    }

    void setDestination(long high, long low) {
        dstHigh = high;
        dstLow = low;
    }

    /** The size of the new header. */
    int bytes() {
        return toIpv6 ? Wire.IPV6_BYTES + (fragmentable ? Wire.IPV6_FRAGMENT_BYTES : 0) : Wire.IPV4_BYTES;
    }

    /** Whether the new length field can hold the length. */
    boolean fits() {
        return payloadBytes <= Ip.MAX_LENGTH - bytes() + (toIpv6 ? Wire.IPV6_BYTES : 0);
    }

    /** What the new addresses do to a TCP or UDP checksum. The rest of the pseudo-header sums the same in both. */
    long addressChange() {
        return Sums.finish(oldAddressSum) + newAddressSum();
    }

    /** What gaining or losing the pseudo-header does to an ICMP checksum. */
    long icmpChange(int oldPayloadBytes) {
        return toIpv6
                ? newAddressSum() + payloadBytes + Wire.ICMPV6
                : Sums.finish(oldAddressSum + oldPayloadBytes + Wire.ICMPV6);
    }

    void write(long ip) {
        if (!toIpv6) {
            int fragment =
                    fragmentable ? (moreFragments ? Wire.IPV4_MF : 0) | fragmentOffset / 8 : flagsOfWhole(payloadBytes);
            writeIpv4(ip, trafficClass, payloadBytes, id << 16 | fragment, ttl, proto, srcLow, dstLow);
            return;
        }
        writeIpv6(
                ip, trafficClass, bytes() - Wire.IPV6_BYTES + payloadBytes, fragmentable ? Wire.FRAGMENT : proto, ttl);
        writeIpv6Addresses(ip, srcHigh, srcLow, dstHigh, dstLow);
        if (fragmentable) {
            put32(ip + Wire.IPV6_BYTES, proto << 24 | fragmentOffset | (moreFragments ? 1 : 0));
            put32(ip + Wire.IPV6_BYTES + Integer.BYTES, id);
        }
    }

    // These two are for compiled code, whose packets are whole TCP or UDP with no options or extensions.
    // Each writes a header that ends where the old one did, and returns the same as addressChange.

    static long replaceIpv4(long old, long srcHigh, long srcLow, long dstHigh, long dstLow) {
        long ip = old + Wire.IPV4_BYTES - Wire.IPV6_BYTES;
        long oldSum = ipv4AddressSum(old);
        int payloadBytes = u16(old + Wire.IPV4_LENGTH) - Wire.IPV4_BYTES;
        writeIpv6(ip, u8(old + Wire.IPV4_TOS), payloadBytes, u8(old + Wire.IPV4_PROTO), u8(old + Wire.IPV4_TTL));
        writeIpv6Addresses(ip, srcHigh, srcLow, dstHigh, dstLow);
        return Sums.finish(oldSum) + sum(srcHigh) + sum(srcLow) + sum(dstHigh) + sum(dstLow);
    }

    static long replaceIpv6(long old, long src, long dst) {
        long oldSum = ipv6AddressSum(old);
        int payloadBytes = u16(old + Wire.IPV6_LENGTH);
        int id = newId(old + Wire.IPV6_BYTES, payloadBytes, payloadBytes, oldSum);
        writeIpv4(
                old + Wire.IPV6_BYTES - Wire.IPV4_BYTES,
                ipv6TrafficClass(old),
                payloadBytes,
                id << 16 | flagsOfWhole(payloadBytes),
                u8(old + Wire.IPV6_HOP_LIMIT),
                u8(old + Wire.IPV6_NEXT),
                src,
                dst);
        return Sums.finish(oldSum) + src + dst;
    }

    private boolean hasEquivalent(long base, Group group) {
        boolean strangeProtocol = switch (group.proto) {
            case Wire.HOP_BY_HOP, Wire.ROUTING, Wire.FRAGMENT, Wire.DESTINATION_OPTIONS, IGMP -> true;
            // The ICMPv6 checksum needs the length of the whole datagram, which no fragment tells.
            case Wire.ICMP, Wire.ICMPV6 -> group.l4 == ABSENT || group.isFragment();
            default -> false;
        };
        // Leaving out an extension header that was itself fragmented would shift every offset.
        boolean fragmentedExtension =
                !toIpv6 && group.isFragment() && group.fragmentHeader + Wire.IPV6_FRAGMENT_BYTES != group.ipPayload;
        return !strangeProtocol && !fragmentedExtension && !Ip.isSourceRouted(base, group);
    }

    private long newAddressSum() {
        return sum(srcHigh) + sum(srcLow) + sum(dstHigh) + sum(dstLow);
    }

    /** From the content, not a counter: every path and worker picks the same, and equal datagrams cannot clash. */
    private static int newId(long payload, int bytesAtHand, int payloadBytes, long addressSum) {
        return Entropy.ofBytes(payload, Math.min(bytesAtHand, BYTES_BEHIND_ID), addressSum << 16 ^ payloadBytes)
                & 0xffff;
    }

    private static int flagsOfWhole(int payloadBytes) {
        return Wire.IPV4_BYTES + payloadBytes > LARGEST_WITHOUT_DF ? Wire.IPV4_DF : 0;
    }

    private static int ipv6TrafficClass(long ip) {
        return u16(ip) >>> 4 & 0xff;
    }

    private static void writeIpv6(long ip, int trafficClass, int length, int next, int ttl) {
        put32(ip, 6 << 28 | trafficClass << 20);
        put16(ip + Wire.IPV6_LENGTH, length);
        put16(ip + Wire.IPV6_NEXT, next << 8 | ttl);
    }

    private static void writeIpv6Addresses(long ip, long srcHigh, long srcLow, long dstHigh, long dstLow) {
        put64(ip + Wire.IPV6_SRC, srcHigh);
        put64(ip + Wire.IPV6_SRC + Long.BYTES, srcLow);
        put64(ip + Wire.IPV6_DST, dstHigh);
        put64(ip + Wire.IPV6_DST + Long.BYTES, dstLow);
    }

    private static void writeIpv4(
            long ip, int trafficClass, int payloadBytes, int idAndFragment, int ttl, int proto, long src, long dst) {
        int first = 0x45 << 24 | trafficClass << 16 | Wire.IPV4_BYTES + payloadBytes;
        int ttlAndProto = ttl << 8 | proto;
        int checksum = Sums.finish(first + Integer.toUnsignedLong(idAndFragment) + ttlAndProto + src + dst);
        put32(ip, first);
        put32(ip + Wire.IPV4_ID, idAndFragment);
        put32(ip + Wire.IPV4_TTL, ttlAndProto << 16 | checksum);
        put32(ip + Wire.IPV4_SRC, (int) src);
        put32(ip + Wire.IPV4_DST, (int) dst);
    }

    private static long ipv4AddressSum(long ip) {
        return sum(i64(ip + Wire.IPV4_SRC));
    }

    private static long ipv6AddressSum(long ip) {
        return sum(i64(ip + Wire.IPV6_SRC))
                + sum(i64(ip + Wire.IPV6_SRC + Long.BYTES))
                + sum(i64(ip + Wire.IPV6_DST))
                + sum(i64(ip + Wire.IPV6_DST + Long.BYTES));
    }

    private static long sum(long half) {
        return (half >>> 32) + (half & 0xffff_ffffL);
    }
}
