package io.millrace.vm.internal;

/**
 * ICMP headers in the other family (RFC 7915, 4.2 and 5.2). A header is its 8 bytes as a long: type, code, checksum,
 * and the rest. Results have a checksum of zero.
 */
final class IcmpMessages {
    static final long NONE = -1;

    private static final int GROWTH = 20;
    private static final int MIN_IPV4_MTU = 68;
    private static final int NO_POINTER = -1;
    /** RFC 1191, 7.1; the smaller ones are below what IPv6 allows. */
    private static final int[] PLATEAUS = {32_000, 17_914, 8166, 4352, 2002, 1492};

    private IcmpMessages() {}

    /** {@code quotedLength} is the length that an error's quote states, and {@code ipv6Mtu} caps a "too big". */
    static long toIpv6(long header, int quotedLength, int ipv6Mtu) {
        int code = code(header);
        long rest = rest(header);
        return switch (type(header)) {
            case 8 -> header(128, code, rest); // echo
            case 0 -> header(129, code, rest);
            case 3 -> unreachableToIpv6(code, (int) rest & 0xffff, quotedLength, ipv6Mtu);
            case 11 -> header(3, code, 0); // time exceeded
            case 12 -> code == 0 || code == 2 ? header(4, 0, pointerToIpv6((int) (rest >>> 24))) : NONE;
            default -> NONE;
        };
    }

    /** {@code shrinkage} is how much smaller the quoted packet is as IPv4. */
    static long toIpv4(long header, int shrinkage, int ipv6Mtu) {
        int code = code(header);
        long rest = rest(header);
        return switch (type(header)) {
            case 128 -> header(8, code, rest); // echo
            case 129 -> header(0, code, rest);
            case 1 -> unreachableToIpv4(code);
            case 2 ->
                header(3, 4, Math.max(MIN_IPV4_MTU, Math.min(Math.min(rest, ipv6Mtu) - shrinkage, Ip.MAX_LENGTH)));
            case 3 -> header(11, code, 0); // time exceeded
            case 4 -> code == 0 ? header(12, 0, (long) pointerToIpv4(rest) << 24) : code == 1 ? header(3, 2, 0) : NONE;
            default -> NONE;
        };
    }

    /** Where the quote of an error ends if extensions follow it (RFC 4884), counted from its start; otherwise 0. */
    static int paddedQuoteBytes(long header, int ipVersion) {
        if (ipVersion == 4) {
            return 4 * ((int) (header >>> 16) & 0xff);
        }
        return takesExtensions(header, 6) ? 8 * ((int) (header >>> 24) & 0xff) : 0;
    }

    /** Whether an error has a length attribute. ICMPv6's "too big" and "parameter problem" have no room for one. */
    static boolean takesExtensions(long header, int ipVersion) {
        return ipVersion == 4 || type(header) == 1 || type(header) == 3;
    }

    /** Sets the length attribute of a translated error. */
    static long withLength(long header, int ipVersion, int units) {
        return header | (long) units << (ipVersion == 4 ? 16 : 24);
    }

    private static long unreachableToIpv6(int code, int mtu, int quotedLength, int ipv6Mtu) {
        int pathMtu = (mtu != 0 ? mtu : plateauBelow(quotedLength)) + GROWTH;
        return switch (code) {
            case 0, 1, 5, 6, 7, 8, 11, 12 -> header(1, 0, 0); // no route
            case 9, 10, 13, 15 -> header(1, 1, 0); // prohibited
            case 3 -> header(1, 4, 0); // port
            case 2 -> header(4, 1, 6); // protocol: a pointer to the next header
            case 4 -> header(2, 0, Math.max(Ip.MIN_IPV6_MTU, Math.min(pathMtu, ipv6Mtu)));
            default -> NONE;
        };
    }

    private static long unreachableToIpv4(int code) {
        return switch (code) {
            case 0, 2, 3 -> header(3, 1, 0); // host
            case 1 -> header(3, 10, 0); // prohibited
            case 4 -> header(3, 3, 0); // port
            default -> NONE;
        };
    }

    private static int plateauBelow(int length) {
        for (int plateau : PLATEAUS) {
            if (plateau < length) {
                return plateau;
            }
        }
        return 0;
    }

    /** Figure 3. */
    private static int pointerToIpv6(int pointer) {
        return switch (pointer) {
            case 0, 1 -> pointer;
            case 2, 3 -> 4;
            case 8 -> 7;
            case 9 -> 6;
            case 12, 13, 14, 15 -> 8;
            case 16, 17, 18, 19 -> 24;
            default -> NO_POINTER;
        };
    }

    /** Figure 6. */
    private static int pointerToIpv4(long pointer) {
        if (pointer >= 8) {
            return pointer < 24 ? 12 : pointer < 40 ? 16 : NO_POINTER;
        }
        return switch ((int) pointer) {
            case 0, 1 -> (int) pointer;
            case 4, 5 -> 2;
            case 6 -> 9;
            case 7 -> 8;
            default -> NO_POINTER;
        };
    }

    /** A negative rest comes of a pointer that has no equivalent. */
    private static long header(int type, int code, long rest) {
        return rest < 0 ? NONE : (long) type << 56 | (long) code << 48 | rest;
    }

    private static int type(long header) {
        return (int) (header >>> 56);
    }

    private static int code(long header) {
        return (int) (header >>> 48) & 0xff;
    }

    private static long rest(long header) {
        return header & 0xffff_ffffL;
    }
}
