package io.millrace.parser.internal;

import static io.millrace.hash.internal.Memory.i64;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u32;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.ParseStatus.BAD_FRAGMENT;
import static io.millrace.parser.ParseStatus.BAD_IP_HEADER;
import static io.millrace.parser.ParseStatus.OK;
import static io.millrace.parser.ParseStatus.TRUNCATED_IP;

import io.millrace.parser.ParseStatus;

/** IPv4 (RFC 791) and IPv6 (RFC 8200). Sets {@code ipPayload} only when the whole header chain is sound and present. */
final class IpParser {
    private static final int MAX_EXTENSIONS = 16;
    private static final int MAX_DATAGRAM_BYTES = 65_535;
    private static final int NO_NEXT_HEADER = 59;

    // IPv4 options.
    private static final int END_OF_OPTIONS = 0;
    private static final int NO_OPERATION = 1;
    private static final int LOOSE_SOURCE_ROUTE = 131;
    private static final int STRICT_SOURCE_ROUTE = 137;

    private IpParser() {}

    static ParseStatus parse(long base, int at, int end, int wireEnd, int version, Group group) {
        if (end - at < (version == 4 ? Wire.IPV4_BYTES : Wire.IPV6_BYTES)) {
            return TRUNCATED_IP;
        }
        if (u8(base + at) >> 4 != version) {
            return BAD_IP_HEADER;
        }
        ParseStatus status =
                version == 4 ? parseV4(base, at, end, wireEnd, group) : parseV6(base, at, end, wireEnd, group);
        if (status != OK) {
            return status;
        }
        if (group.ipEnd > wireEnd) {
            return TRUNCATED_IP;
        }
        return group.fragmentOffset != 0 && isHostileFragment(group) ? BAD_FRAGMENT : OK;
    }

    private static ParseStatus parseV4(long base, int at, int end, int wireEnd, Group group) {
        long ip = base + at;
        int headerBytes = 4 * (u8(ip) & 0xf);
        int length = u16(ip + Wire.IPV4_LENGTH);
        if (headerBytes < Wire.IPV4_BYTES || (length != 0 && length < headerBytes)) {
            return BAD_IP_HEADER;
        }
        if (end - at < headerBytes) {
            return TRUNCATED_IP;
        }
        int fragment = u16(ip + Wire.IPV4_FRAGMENT);
        group.ipVersion = 4;
        group.l3 = at;
        group.ipPayload = at + headerBytes;
        group.ipEnd = length == 0 ? wireEnd : at + length; // segmentation offload leaves the length 0
        group.srcLow = u32(ip + Wire.IPV4_SRC);
        group.dstLow = u32(ip + Wire.IPV4_DST);
        group.proto = u8(ip + Wire.IPV4_PROTO);
        group.fragmentOffset = 8 * (fragment & Wire.IPV4_OFFSET_MASK);
        group.moreFragments = (fragment & Wire.IPV4_MF) != 0;
        if (headerBytes > Wire.IPV4_BYTES && hasSourceRoute(ip + Wire.IPV4_BYTES, ip + headerBytes)) {
            group.marks |= Tuple.SOURCE_ROUTED;
        }
        return OK;
    }

    /** A receiver discards the packet at an option whose length is impossible, so the search ends there too. */
    private static boolean hasSourceRoute(long options, long end) {
        for (long at = options; at < end && u8(at) != END_OF_OPTIONS; ) {
            int type = u8(at);
            if (type == LOOSE_SOURCE_ROUTE || type == STRICT_SOURCE_ROUTE) {
                return true;
            }
            at += type == NO_OPERATION ? 1 : at + 1 < end && u8(at + 1) >= 2 ? u8(at + 1) : end - at;
        }
        return false;
    }

    private static ParseStatus parseV6(long base, int at, int end, int wireEnd, Group group) {
        long ip = base + at;
        int length = u16(ip + Wire.IPV6_LENGTH);
        group.ipVersion = 6;
        group.l3 = at;
        group.srcHigh = i64(ip + Wire.IPV6_SRC);
        group.srcLow = i64(ip + Wire.IPV6_SRC + 8);
        group.dstHigh = i64(ip + Wire.IPV6_DST);
        group.dstLow = i64(ip + Wire.IPV6_DST + 8);
        group.proto = u8(ip + Wire.IPV6_NEXT);
        // A jumbogram, or segmentation offload, leaves the length 0.
        group.ipEnd = length == 0 && group.proto != NO_NEXT_HEADER ? wireEnd : at + Wire.IPV6_BYTES + length;
        return skipExtensions(base, at + Wire.IPV6_BYTES, Math.min(end, group.ipEnd), group);
    }

    private static ParseStatus skipExtensions(long base, int at, int end, Group group) {
        for (int count = 0; isExtension(group.proto) && group.fragmentOffset == 0; count++) {
            if (count == MAX_EXTENSIONS || (group.proto == Wire.FRAGMENT && group.isFragment())) {
                return BAD_IP_HEADER;
            }
            if (end - at < 8) {
                return TRUNCATED_IP;
            }
            int bytes = group.proto == Wire.FRAGMENT ? Wire.IPV6_FRAGMENT_BYTES : 8 + 8 * u8(base + at + 1);
            if (end - at < bytes) {
                return TRUNCATED_IP;
            }
            if (group.proto == Wire.FRAGMENT) {
                int bits = u16(base + at + 2);
                group.fragmentHeader = at;
                group.fragmentOffset = bits & ~7;
                group.moreFragments = (bits & 1) != 0;
            } else if (group.proto == Wire.ROUTING && u8(base + at + 3) != 0) {
                group.pendingRoute = at;
                group.marks |= Tuple.SOURCE_ROUTED;
            }
            group.proto = u8(base + at);
            at += bytes;
        }
        group.ipPayload = at;
        return OK;
    }

    private static boolean isExtension(int proto) {
        return proto == Wire.HOP_BY_HOP
                || proto == Wire.ROUTING
                || proto == Wire.FRAGMENT
                || proto == Wire.DESTINATION_OPTIONS;
    }

    private static boolean isHostileFragment(Group group) {
        return (group.proto == Wire.TCP && group.fragmentOffset == 8)
                || group.ipEnd - group.ipPayload > MAX_DATAGRAM_BYTES - group.fragmentOffset;
    }
}
