package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.put16;
import static io.millrace.hash.internal.Memory.put32;
import static io.millrace.hash.internal.Memory.put8;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;

/**
 * Cuts a packet's outermost IP datagram into fragments, one at a time, without allocating. One thread uses it at a time.
 *
 * <p>It splits IPv4 without DF (RFC 791), and IPv6 that already has a fragment header, which is how {@code to_ipv6}
 * passes that permission on. It also splits IPv6 of up to 1,280 bytes, and adds that header: every link must carry so
 * much (RFC 8200, 5), so a sender cannot be asked for less. The receiver joins the pieces into the packet that was sent.
 *
 * <p>Each piece has the packet's own link header. The packet is not changed, and its bytes must stay as they are until
 * the last piece is written; the {@link Packet} itself may be reused at once.
 */
public final class Fragmenter {
    /** Enough for a fixed TCP header, so that no piece is one that RFC 3128 refuses. */
    private static final int MIN_DATA_BYTES = 24;

    private static final int OPTION_IS_COPIED = 0x80;
    private static final int NO_OPERATION = 1;
    private static final int IPV6_FRAGMENT_BITS = 2;

    private long source;
    private boolean ipv4;
    private int l3;
    /** All that each piece repeats, link header included. */
    private int headerBytes;
    /** Where the packet's data starts: short of {@link #headerBytes} if the pieces gain a fragment header. */
    private int dataAt;

    // For that header: the byte that will name it, and its id.
    private int protocolAt;
    private int id;

    private int dataBytes;
    private int bytesPerPiece;
    private int baseOffset;
    private boolean moreAfterLast;
    private int written;

    /** Whether the outermost IP header of a parsed packet lets it be split. */
    public static boolean permits(Packet packet) {
        Group group = packet.groups[0];
        if (group.ipPayload == ABSENT) {
            return false;
        }
        return group.ipVersion == 4
                ? (u16(packet.address + group.l3 + Wire.IPV4_FRAGMENT) & Wire.IPV4_DF) == 0
                : group.fragmentHeader != ABSENT;
    }

    /** Whether a packet that is too long for a link is split there, and not reported to its sender. */
    public static boolean isForLinkToSplit(Packet packet) {
        Group group = packet.groups[0];
        return group.ipVersion == 4
                ? permits(packet)
                : group.ipPayload != ABSENT && group.ipEnd - group.l3 <= Ip.MIN_IPV6_MTU;
    }

    /**
     * Begins on a parsed packet, for pieces of at most {@code mtu} IP bytes.
     *
     * @return 0, or the result that drops it: {@code TOO_BIG} if it cannot be split so, {@code INCOMPLETE} if it is cut
     */
    public int start(Packet packet, int mtu) {
        written = dataBytes = 0;
        if (!permits(packet) && !isForLinkToSplit(packet)) {
            return Results.TOO_BIG;
        }
        Group group = packet.groups[0];
        source = packet.address;
        ipv4 = group.ipVersion == 4;
        l3 = group.l3;
        boolean addsHeader = !ipv4 && group.fragmentHeader == ABSENT;
        dataAt = ipv4 || addsHeader ? group.ipPayload : group.fragmentHeader + Wire.IPV6_FRAGMENT_BYTES;
        headerBytes = dataAt + (addsHeader ? Wire.IPV6_FRAGMENT_BYTES : 0);
        bytesPerPiece = (Math.max(0, Math.min(mtu, Ip.MAX_LENGTH)) - (headerBytes - l3)) & ~7;
        baseOffset = group.fragmentOffset;
        moreAfterLast = group.moreFragments;
        int data = group.ipEnd - dataAt;
        if (bytesPerPiece < MIN_DATA_BYTES || data == 0 || baseOffset + data > Ip.MAX_LENGTH) {
            return Results.TOO_BIG;
        }
        if (group.ipEnd > packet.length) {
            return Results.INCOMPLETE;
        }
        if (addsHeader) {
            protocolAt = Ip.protocolAt(source, group);
            // From the content, not a counter: every worker picks the same, and equal datagrams cannot clash.
            id = Entropy.ofBytes(source + dataAt, data, 0);
        }
        dataBytes = data;
        return Results.GO_ON;
    }

    /** How many pieces are still to be written. */
    public int piecesLeft() {
        return written == dataBytes ? 0 : (dataBytes - written + bytesPerPiece - 1) / bytesPerPiece;
    }

    /** The size of the next piece, link header included, or 0 after the last. */
    public int nextBytes() {
        return written == dataBytes ? 0 : headerBytes + Math.min(bytesPerPiece, dataBytes - written);
    }

    /** Writes the next piece, of {@link #nextBytes} bytes, to memory apart from the packet's, and returns that size. */
    public int next(long address) {
        int bytes = nextBytes();
        if (bytes == 0) {
            return 0;
        }
        int data = bytes - headerBytes;
        Memory.copy(source, address, dataAt);
        Memory.copy(source + dataAt + written, address + headerBytes, data);
        if (headerBytes > dataAt) {
            put32(address + dataAt, u8(source + protocolAt) << 24);
            put32(address + dataAt + Integer.BYTES, id);
            put8(address + protocolAt, Wire.FRAGMENT);
        }
        int offset = baseOffset + written;
        written += data;
        boolean more = moreAfterLast || written < dataBytes;
        if (ipv4) {
            finishIpv4(address, bytes - l3, offset, more);
        } else {
            put16(address + l3 + Wire.IPV6_LENGTH, bytes - l3 - Wire.IPV6_BYTES);
            put16(address + headerBytes - Wire.IPV6_FRAGMENT_BYTES + IPV6_FRAGMENT_BITS, offset | (more ? 1 : 0));
        }
        return bytes;
    }

    private void finishIpv4(long piece, int length, int offset, boolean more) {
        long ip = piece + l3;
        put16(ip + Wire.IPV4_LENGTH, length);
        put16(ip + Wire.IPV4_FRAGMENT, (more ? Wire.IPV4_MF : 0) | offset / 8);
        if (offset != 0) {
            blankUncopiedOptions(piece);
        }
        long change = Sums.finish(Sums.of(source + l3, headerBytes - l3)) + Sums.of(ip, headerBytes - l3);
        put16(ip + Wire.IPV4_CHECKSUM, Patch.moved(u16(ip + Wire.IPV4_CHECKSUM), change));
    }

    /** No-ops take their place, so every piece has a header of one size. */
    private void blankUncopiedOptions(long piece) {
        for (int at = l3 + Wire.IPV4_BYTES; at < headerBytes; ) {
            int bytes = Ip.optionBytes(piece, at, headerBytes);
            if (bytes == 0) {
                return;
            }
            if ((u8(piece + at) & OPTION_IS_COPIED) == 0) {
                Memory.fill(piece + at, bytes, NO_OPERATION);
            }
            at += bytes;
        }
    }
}
