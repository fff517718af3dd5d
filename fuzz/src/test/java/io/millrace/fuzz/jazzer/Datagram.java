package io.millrace.fuzz.jazzer;

import io.millrace.fuzz.InternetChecksum;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** A view of one IP packet in any bytes, which shares no code with the product. */
final class Datagram {
    static final int ICMP = 1;
    static final int TCP = 6;
    static final int UDP = 17;
    static final int ICMPV6 = 58;

    private static final int GRE = 47;
    private static final int ROUTING = 43;
    private static final int FRAGMENT = 44;

    final byte[] bytes;
    final int l3;
    final boolean v4;
    final int addressBytes;
    final int source;
    final int destination;
    int l4;
    int proto;
    int fragmentOffset;
    boolean moreFragments;

    private final ByteBuffer buffer;
    private int finalDestination;

    private Datagram(byte[] bytes, int l3) {
        this.bytes = bytes;
        this.l3 = l3;
        buffer = ByteBuffer.wrap(bytes);
        v4 = u8(l3) >> 4 == 4;
        addressBytes = v4 ? 4 : 16;
        source = l3 + (v4 ? 12 : 8);
        finalDestination = destination = source + addressBytes;
    }

    /** Null unless the frame holds all of an IP header. */
    static Datagram in(byte[] frame, boolean ethernet) {
        if (!ethernet) {
            return at(frame, 0);
        }
        int l3 = networkOffset(frame);
        Datagram ip = at(frame, l3);
        return ip != null && ip.u16(l3 - 2) == (ip.v4 ? 0x0800 : 0x86dd) ? ip : null;
    }

    /** Null unless all of an IP header lies there. */
    static Datagram at(byte[] bytes, int l3) {
        if (l3 < 0 || l3 + 20 > bytes.length) {
            return null;
        }
        var ip = new Datagram(bytes, l3);
        return (ip.v4 ? ip.readIpv4() : ip.readIpv6()) && ip.l4 <= bytes.length ? ip : null;
    }

    /** Past an Ethernet header and its tags, which may be past the end. */
    static int networkOffset(byte[] frame) {
        int at = 12;
        while (at + 2 <= frame.length && isTag(ByteBuffer.wrap(frame).getChar(at))) {
            at += 4;
        }
        return at + 2;
    }

    int u8(int at) {
        return bytes[at] & 0xff;
    }

    int u16(int at) {
        return buffer.getChar(at);
    }

    int i32(int at) {
        return buffer.getInt(at);
    }

    byte[] slice(int from, int count) {
        return Arrays.copyOfRange(bytes, from, from + count);
    }

    /** As its header states it. */
    int end() {
        return v4 ? l3 + u16(l3 + 2) : l3 + 40 + u16(l3 + 4);
    }

    int ttl() {
        return u8(l3 + (v4 ? 8 : 7));
    }

    /** -1 if it is not ICMP. */
    int icmpType() {
        return proto == (v4 ? ICMP : ICMPV6) && fragmentOffset == 0 && l4 + 8 <= bytes.length ? u8(l4) : -1;
    }

    boolean hasRightHeaderChecksum() {
        return !v4 || InternetChecksum.of(InternetChecksum.sum(bytes, l3, l4 - l3)) == 0;
    }

    /** Also true if there is none to judge. */
    boolean hasRightTransportChecksum() {
        return checksumAt() < 0 || transportChecksum() == 0;
    }

    /** Makes its lengths reach the end of the bytes. */
    void stretch() {
        buffer.putChar(l3 + (v4 ? 2 : 4), (char) (bytes.length - l3 - (v4 ? 0 : 40)));
        if (proto == UDP && l4 + 8 <= bytes.length) {
            buffer.putChar(l4 + 4, (char) (bytes.length - l4));
        }
    }

    void mendChecksums() {
        if (v4) {
            buffer.putChar(l3 + 10, (char) 0);
            buffer.putChar(l3 + 10, InternetChecksum.of(InternetChecksum.sum(bytes, l3, l4 - l3)));
        }
        int at = checksumAt();
        if (at >= 0) {
            buffer.putChar(at, (char) 0);
            char checksum = transportChecksum();
            buffer.putChar(at, checksum == 0 && proto == UDP ? 0xffff : checksum);
        }
    }

    /** Leaves a TCP or UDP checksum as a sender does for its network card. */
    void unfinishChecksum() {
        buffer.putChar(checksumAt(), (char) ~InternetChecksum.of(pseudoHeader()));
    }

    /** -1 if it has none, or not all that it covers is here. */
    int checksumAt() {
        if (fragmentOffset != 0 || moreFragments || end() > bytes.length || end() - l4 < (proto == TCP ? 20 : 8)) {
            return -1;
        }
        return switch (proto) {
            case TCP -> l4 + 16;
            case UDP -> u16(l4 + 6) == 0 ? -1 : l4 + 6;
            case GRE -> u8(l4) < 0x80 ? -1 : l4 + 4;
            default -> icmpType() < 0 ? -1 : l4 + 2;
        };
    }

    private char transportChecksum() {
        int pseudoHeader = proto == ICMP || proto == GRE ? 0 : pseudoHeader();
        return InternetChecksum.of(pseudoHeader + InternetChecksum.sum(bytes, l4, end() - l4));
    }

    private int pseudoHeader() {
        int addresses = InternetChecksum.sum(bytes, source, addressBytes)
                + InternetChecksum.sum(bytes, finalDestination, addressBytes);
        return addresses + proto + end() - l4;
    }

    private boolean readIpv4() {
        l4 = l3 + 4 * (u8(l3) & 0xf);
        proto = u8(l3 + 9);
        fragmentOffset = 8 * (u16(l3 + 6) & 0x1fff);
        moreFragments = (u8(l3 + 6) & 0x20) != 0;
        return l4 >= l3 + 20;
    }

    private boolean readIpv6() {
        l4 = l3 + 40;
        proto = u8(l3 + 6);
        while (fragmentOffset == 0 && (proto == 0 || proto == ROUTING || proto == FRAGMENT || proto == 60)) {
            if (l4 + 8 > bytes.length) {
                return false;
            }
            int units = proto == FRAGMENT ? 0 : u8(l4 + 1);
            if (proto == FRAGMENT) {
                fragmentOffset = u16(l4 + 2) & ~7;
                moreFragments = (u8(l4 + 3) & 1) != 0;
            } else if (proto == ROUTING && u8(l4 + 3) != 0) { // RFC 8200, 8.1; segment routing lists it first
                finalDestination = units < 2 ? destination : l4 + 8 + (u8(l4 + 2) == 4 ? 0 : 16 * (units / 2 - 1));
            }
            proto = u8(l4);
            l4 += 8 + 8 * units;
        }
        return u8(l3) >> 4 == 6;
    }

    private static boolean isTag(int type) {
        return type == 0x8100 || type == 0x88a8 || type == 0x9100;
    }
}
