package io.millrace.vm.internal;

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
            oldAddressSum = Sums.of(ip + Wire.IPV4_SRC, 8);
        } else {
            trafficClass = u16(ip) >>> 4 & 0xff;
            ttl = u8(ip + Wire.IPV6_HOP_LIMIT);
            proto = group.proto == Wire.ICMPV6 ? Wire.ICMP : group.proto;
            fragmentable = group.fragmentHeader != ABSENT;
            oldAddressSum = Sums.of(ip + Wire.IPV6_SRC, 32);
            id = (fragmentable ? group.fragmentId(base) : newId(base, group, end)) & 0xffff;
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
        if (toIpv6) {
            writeIpv6(ip);
        } else {
            writeIpv4(ip);
        }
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

    /** From the content, not a counter: every path and worker picks the same, and equal datagrams cannot clash. */
    private int newId(long base, Group group, int end) {
        int bytes = Math.min(end - group.ipPayload, BYTES_BEHIND_ID);
        return Entropy.ofBytes(base + group.ipPayload, bytes, oldAddressSum << 16 ^ payloadBytes);
    }

    private long newAddressSum() {
        return sum(srcHigh) + sum(srcLow) + sum(dstHigh) + sum(dstLow);
    }

    private void writeIpv6(long ip) {
        put32(ip, 6 << 28 | trafficClass << 20);
        put16(ip + Wire.IPV6_LENGTH, bytes() - Wire.IPV6_BYTES + payloadBytes);
        put16(ip + Wire.IPV6_NEXT, (fragmentable ? Wire.FRAGMENT : proto) << 8 | ttl);
        put64(ip + Wire.IPV6_SRC, srcHigh);
        put64(ip + Wire.IPV6_SRC + Long.BYTES, srcLow);
        put64(ip + Wire.IPV6_DST, dstHigh);
        put64(ip + Wire.IPV6_DST + Long.BYTES, dstLow);
        if (fragmentable) {
            put32(ip + Wire.IPV6_BYTES, proto << 24 | fragmentOffset | (moreFragments ? 1 : 0));
            put32(ip + Wire.IPV6_BYTES + Integer.BYTES, id);
        }
    }

    private void writeIpv4(long ip) {
        int length = Wire.IPV4_BYTES + payloadBytes;
        boolean dontFragment = !fragmentable && length > LARGEST_WITHOUT_DF;
        put32(ip, 0x45 << 24 | trafficClass << 16 | length);
        put16(ip + Wire.IPV4_ID, id);
        put16(
                ip + Wire.IPV4_FRAGMENT,
                dontFragment ? Wire.IPV4_DF : (moreFragments ? Wire.IPV4_MF : 0) | fragmentOffset / 8);
        put32(ip + Wire.IPV4_TTL, ttl << 24 | proto << 16);
        put32(ip + Wire.IPV4_SRC, (int) srcLow);
        put32(ip + Wire.IPV4_DST, (int) dstLow);
        put16(ip + Wire.IPV4_CHECKSUM, Sums.finish(Sums.of(ip, Wire.IPV4_BYTES)));
    }

    private static long sum(long half) {
        return (half >>> 32) + (half & 0xffff_ffffL);
    }
}
