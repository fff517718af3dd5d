package io.millrace.engine.internal.slowpath;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.FrameShape;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Summary;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;

/** Finds checksums that are surely wrong. One that cannot be checked, or that its sender left for a card to finish, is not. */
public final class Checksums {
    private Checksums() {}

    /** Whether a segment that the quick parser took has the right checksum, and its IP header too. */
    public static boolean areRight(long frame, long summary) {
        long tcp = frame + Summary.transportAt(summary);
        int bytes = Summary.transportBytes(summary);
        // The addresses end where the segment begins.
        boolean ipv6 = FrameShape.isIpv6(Summary.shape(summary));
        int addressBytes = ipv6 ? 32 : 8;
        return Sums.finish(Sums.of(tcp - addressBytes, addressBytes + bytes) + Wire.TCP + bytes) == 0
                && (ipv6 || Sums.finish(Sums.of(tcp - Wire.IPV4_BYTES, Wire.IPV4_BYTES)) == 0);
    }

    static boolean isHeaderWrong(Packet packet, Group group) {
        return group.ipVersion == 4 && Sums.finish(Sums.of(packet.address + group.l3, group.ipPayload - group.l3)) != 0;
    }

    /** A sender that offloads the IPv4 header's leaves 0. That says nothing against the segment, though no router may forward it. */
    static boolean isHeaderUnfinished(Packet packet, Group group) {
        return Memory.u16(packet.address + group.l3 + Wire.IPV4_CHECKSUM) == 0;
    }

    /** A sender that offloads it leaves the pseudo-header's sum: without the length, if the card is to cut the segment too. */
    static boolean isTcpWrong(Packet packet, Group group) {
        if (!isWhole(packet, group)) {
            return false;
        }
        long addresses = addresses(packet, group) + Wire.TCP;
        int bytes = group.ipEnd - group.l4;
        int field = Memory.u16(packet.address + group.l4 + Wire.TCP_CHECKSUM);
        return Sums.finish(addresses + bytes + Sums.of(packet.address + group.l4, bytes)) != 0
                && field != Sums.fold(addresses + bytes)
                && field != Sums.fold(addresses);
    }

    /** RFC 5508, REQ-3: an error's own checksum, and that of the IP header that it quotes. */
    static boolean isErrorWrong(Packet packet, Group error, Group quote) {
        if (isHeaderWrong(packet, quote)) {
            return true;
        }
        int bytes = error.ipEnd - error.l4;
        long pseudoHeader = error.ipVersion == 4 ? 0 : addresses(packet, error) + Wire.ICMPV6 + bytes;
        return isWhole(packet, error) && Sums.finish(pseudoHeader + Sums.of(packet.address + error.l4, bytes)) != 0;
    }

    /** Whether all that the transport's checksum covers is at hand. A source route hides the destination that it has. */
    private static boolean isWhole(Packet packet, Group group) {
        return !group.moreFragments && group.ipEnd <= packet.length && !group.has(Tuple.SOURCE_ROUTED);
    }

    private static long addresses(Packet packet, Group group) {
        long ip = packet.address + group.l3;
        return group.ipVersion == 4 ? Sums.of(ip + Wire.IPV4_SRC, 8) : Sums.of(ip + Wire.IPV6_SRC, 32);
    }
}
