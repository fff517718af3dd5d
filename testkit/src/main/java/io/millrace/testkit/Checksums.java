package io.millrace.testkit;

import java.util.Arrays;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/** Every checksum from scratch, in the plainest way. */
final class Checksums {
    private Checksums() {}

    /** RFC 1071. Zero when the bytes already hold a right checksum. */
    static int internet(byte[] pseudoHeader, byte[] bytes) {
        byte[] words = Bytes.padded(new Bytes().put(pseudoHeader).put(bytes).toArray(), 2);
        int sum = 0;
        for (int at = 0; at < words.length; at += 2) {
            sum += Bytes.u16(words, at);
            sum = (sum & 0xffff) + (sum >> 16);
        }
        return ~sum & 0xffff;
    }

    /** In IPv6's form, which sums to the same as IPv4's. */
    static byte[] pseudoHeader(byte[] source, byte[] destination, int proto, int length) {
        return new Bytes().put(source).put(destination).u32(length).u32(proto).toArray();
    }

    /** The address that a pseudo-header holds, given a whole routing header (RFC 8200, 8.1). */
    static byte[] finalDestination(byte[] routing, byte[] destination) {
        if (routing.length < 24 || routing[3] == 0) {
            return destination;
        }
        boolean listedBackwards = routing[2] == 4; // Segment routing, RFC 8754
        return listedBackwards ? Bytes.slice(routing, 8, 24) : Bytes.from(routing, routing.length - 16);
    }

    static int sctp(byte[] packet) {
        byte[] zeroed = packet.clone();
        Arrays.fill(zeroed, 8, 12, (byte) 0);
        var crc = new CRC32C();
        crc.update(zeroed);
        return (int) crc.getValue();
    }

    /** RoCEv2's invariant CRC, of a datagram whose last four bytes are its place. */
    static int icrc(byte[] ipHeaders, byte[] datagram) {
        byte[] masked = new Bytes().u32(-1).u32(-1).put(ipHeaders).put(datagram).toArray();
        int ip = 8;
        int udp = ip + ipHeaders.length;
        int[] variant = ipHeaders[0] >> 4 == 4 ? new int[] {1, 8, 10, 11} : new int[] {1, 2, 3, 7};
        for (int at : variant) {
            masked[ip + at] = -1;
        }
        if (ipHeaders[0] >> 4 == 6) {
            masked[ip] |= 0x0f;
        }
        Bytes.set16(masked, udp + 6, 0xffff);
        masked[udp + 8 + 4] = -1;
        var crc = new CRC32();
        crc.update(masked, 0, masked.length - 4);
        return (int) crc.getValue();
    }
}
