package io.millrace.testkit;

import static io.millrace.testkit.Bytes.slice;
import static io.millrace.testkit.Bytes.u16;
import static io.millrace.testkit.Bytes.u8;

/** An IP packet of either family, split into its headers and what they carry. */
final class IpPacket {
    final boolean ipv6;
    final byte[] source;
    final byte[] destination;
    final int ttl;
    final int tos;
    final byte[] headers;
    final byte[] transport;
    final boolean cut;
    int proto;
    int id;
    int fragmentOffset;
    boolean moreFragments;
    boolean dontFragment;
    private byte[] finalDestination;

    IpPacket(byte[] bytes) {
        ipv6 = u8(bytes, 0) >> 4 == 6;
        if (bytes.length < (ipv6 ? 40 : 20)) {
            throw new IllegalStateException("the frame ends " + bytes.length + " bytes into its IP header");
        }
        source = ipv6 ? slice(bytes, 8, 24) : slice(bytes, 12, 16);
        destination = ipv6 ? slice(bytes, 24, 40) : slice(bytes, 16, 20);
        finalDestination = destination;
        ttl = u8(bytes, ipv6 ? 7 : 8);
        tos = u16(bytes, 0) >> (ipv6 ? 4 : 0) & 0xff;
        proto = u8(bytes, ipv6 ? 6 : 9);
        int headerBytes = ipv6 ? readIpv6(bytes) : readIpv4(bytes);
        int totalBytes = ipv6 ? 40 + u16(bytes, 4) : u16(bytes, 2);
        headers = slice(bytes, 0, headerBytes);
        transport = slice(bytes, headerBytes, totalBytes);
        cut = totalBytes > bytes.length;
    }

    private int readIpv4(byte[] bytes) {
        id = u16(bytes, 4);
        dontFragment = (bytes[6] & 0x40) != 0;
        moreFragments = (bytes[6] & 0x20) != 0;
        fragmentOffset = 8 * (u16(bytes, 6) & 0x1fff);
        return 4 * (bytes[0] & 0xf);
    }

    private int readIpv6(byte[] bytes) {
        int at = 40;
        while (fragmentOffset == 0 && isExtension(proto)) {
            int units = u8(bytes, at + 1);
            int length = proto == Numbers.AUTHENTICATION ? 4 * (units + 2) : 8 * (units + 1);
            if (proto == Numbers.FRAGMENT) {
                length = 8;
                fragmentOffset = u16(bytes, at + 2) & ~7;
                moreFragments = (bytes[at + 3] & 1) != 0;
                id = (int) Bytes.u32(bytes, at + 4);
            } else if (proto == Numbers.ROUTING) {
                finalDestination = Checksums.finalDestination(slice(bytes, at, at + length), finalDestination);
            }
            proto = u8(bytes, at);
            at += length;
        }
        return at;
    }

    private static boolean isExtension(int proto) {
        return switch (proto) {
            case Numbers.HOP_BY_HOP,
                    Numbers.ROUTING,
                    Numbers.FRAGMENT,
                    Numbers.AUTHENTICATION,
                    Numbers.DESTINATION_OPTIONS -> true;
            default -> false;
        };
    }

    /** Whether every byte that the transport checksum covers is here. */
    boolean isWhole() {
        return !cut && !moreFragments && fragmentOffset == 0;
    }

    /** Whether the transport header of this protocol is here. */
    boolean starts(int protocol) {
        return proto == protocol && fragmentOffset == 0 && transport.length >= 8;
    }

    boolean sumsWithPseudoHeader() {
        byte[] pseudoHeader = Checksums.pseudoHeader(source, finalDestination, proto, transport.length);
        return Checksums.internet(pseudoHeader, transport) == 0;
    }
}
