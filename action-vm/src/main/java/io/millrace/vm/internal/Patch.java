package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.i64;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;

/**
 * The bytes that one instruction writes, as a running one's complement difference (RFC 1624).
 *
 * <p>A checksum that encloses everything written so far, an ICMP error's or a tunnel's, moves by that total. Its own
 * change then joins the total, so working from the inside out keeps any nesting right. Checksums are only ever moved,
 * never recomputed, so a wrong one stays wrong and the payload is not read. Every header starts at an even offset.
 */
final class Patch {
    /** One's complement minus zero. Added to every update, so that the result never depends on how it was reached. */
    private static final int ZERO = 0xffff;

    private static final int GRE_HAS_CHECKSUM = 0x80;
    private static final int GRE_CHECKSUM = 4;
    private static final int GTP_LENGTH = 2;

    private long total;

    void begin() {
        total = 0;
    }

    long total() {
        return total;
    }

    /** Returns the difference that it made, as the other writes do. */
    long put16(long address, int value) {
        long change = Sums.change16(u16(address), value);
        Memory.put16(address, value);
        return add(change);
    }

    long put32(long address, int value) {
        long change = Sums.change32(i32(address), value);
        Memory.put32(address, value);
        return add(change);
    }

    long put64(long address, long value) {
        long change = Sums.change64(i64(address), value);
        Memory.put64(address, value);
        return add(change);
    }

    /** Writes the low bytes of a value at an offset that may be odd. */
    long putUnaligned(long base, int at, int bytes, int value) {
        long change = 0;
        for (int i = 0; i < bytes; i++) {
            int next = value >>> 8 * (bytes - 1 - i) & 0xff;
            int shift = (at + i & 1) == 0 ? 8 : 0;
            change += Sums.change16(u8(base + at + i) << shift, next << shift);
            Memory.put8(base + at + i, next);
        }
        return add(change);
    }

    /** Counts words that have joined the packet. */
    void inserted(long address, int bytes) {
        add(Sums.of(address, bytes));
    }

    /** Counts words that are about to leave it. */
    void removed(long address, int bytes) {
        add(Sums.finish(Sums.of(address, bytes)));
    }

    void moveIpChecksum(long base, Group group, long change) {
        if (group.ipVersion == 4) {
            long at = base + group.l3 + Wire.IPV4_CHECKSUM;
            put16(at, moved(u16(at), change));
        }
    }

    /** Moves the TCP, UDP, ICMP or GRE checksum, if the group has one before {@code end}. */
    void moveTransportChecksum(long base, Group group, int end, long change) {
        int at = checksumAt(base, group);
        if (at == ABSENT || at + 2 > end) {
            return;
        }
        int old = u16(base + at);
        boolean udp = group.proto == Wire.UDP;
        if (udp && old == 0) { // none was sent, RFC 768
            return;
        }
        int checksum = moved(old, change);
        put16(base + at, checksum == 0 && (udp || mayBeAllZeros(base, group)) ? 0xffff : checksum);
    }

    /** Brings up to date the tunnels around a group that has been edited, and has grown by so many bytes. */
    void finish(Packet packet, int group, int growth) {
        for (int outer = group - 1; outer >= 0; outer--) {
            if (growth == 0) {
                moveTransportChecksum(packet.address, packet.groups[outer], packet.length, total);
            } else {
                resize(packet, packet.groups[outer], growth);
            }
        }
    }

    static int moved(int checksum, long change) {
        return Sums.update(checksum, change + ZERO);
    }

    static boolean hasGreChecksum(long base, Group group) {
        return group.tunnel == TunnelType.GRE && (u8(base + group.tunnelHeader) & GRE_HAS_CHECKSUM) != 0;
    }

    static int checksumAt(long base, Group group) {
        if (group.l4 == ABSENT) {
            return hasGreChecksum(base, group) ? group.tunnelHeader + GRE_CHECKSUM : ABSENT;
        }
        return switch (group.proto) {
            case Wire.TCP -> group.l4 + Wire.TCP_CHECKSUM;
            case Wire.UDP -> group.l4 + Wire.UDP_CHECKSUM;
            case Wire.SCTP -> ABSENT;
            default -> group.l4 + Wire.ICMP_CHECKSUM;
        };
    }

    private void resize(Packet packet, Group tunnel, int growth) {
        long base = packet.address;
        if (tunnel.tunnel == TunnelType.GTPU) {
            growLength(base + tunnel.tunnelHeader + GTP_LENGTH, growth);
        }
        long pseudoHeader = 0;
        if (tunnel.proto == Wire.UDP) {
            growLength(base + tunnel.l4 + Wire.UDP_LENGTH, growth);
            pseudoHeader = (long) ZERO + growth;
        }
        moveTransportChecksum(base, tunnel, packet.length, total + pseudoHeader);
        moveIpChecksum(base, tunnel, growLength(base + Ip.lengthAt(tunnel), growth));
    }

    /** A length that segmentation offload left 0 stays so. */
    private long growLength(long address, int growth) {
        int length = u16(address);
        return length == 0 ? 0 : put16(address, length + growth);
    }

    /** An ICMP echo reply can be nothing but zeros, and then only 0xffff verifies. */
    private static boolean mayBeAllZeros(long base, Group group) {
        return group.icmpType != ABSENT && u16(base + group.l4) == 0 && i32(base + group.l4 + Wire.ICMP_ECHO_ID) == 0;
    }

    private long add(long change) {
        total += change;
        return change;
    }
}
