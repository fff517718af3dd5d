package io.millrace.fuzz.simulation;

import io.millrace.fuzz.InternetChecksum;
import java.nio.ByteBuffer;

/** How one simulation's packets look on the wire. Each choice takes another path through the engine. */
record Encoding(boolean ipv6, boolean tagged) {
    private static final long IPV6_HIGH = 0x2001_0db8_0000_0000L;

    String address(int bits) {
        return (ipv6 ? "2001:db8::" : "") + Tuple.dotted(bits);
    }

    String prefix(int bits, int length) {
        return address(bits) + "/" + (ipv6 ? 96 + length : length);
    }

    String endpoint(int bits, int port) {
        return (ipv6 ? "[" + address(bits) + "]" : address(bits)) + ":" + port;
    }

    int protocol(int protocol) {
        return ipv6 && protocol == Tuple.ECHO ? 58 : protocol;
    }

    /** The packet with these ends, and checksums computed afresh. */
    byte[] write(Packet packet, Tuple ends) {
        int transportBytes = (ends.protocol() == Tuple.TCP ? 20 : 8) + packet.payloadBytes();
        byte[] frame = new byte[transportAt() + transportBytes];
        ByteBuffer out = ByteBuffer.wrap(frame);
        out.putChar((char) 0x0200).putInt(9).putChar((char) 0x0200).putInt(packet.mac());
        if (tagged) {
            out.putInt(0x8100_0007);
        }
        int protocol = protocol(ends.protocol());
        if (ipv6) {
            out.putChar((char) 0x86dd).putInt(0x6000_0000).putInt(transportBytes << 16 | protocol << 8 | 64);
            out.putLong(IPV6_HIGH).putInt(0).putInt(ends.source());
            out.putLong(IPV6_HIGH).putInt(0).putInt(ends.destination());
        } else {
            out.putChar((char) 0x0800).putInt(0x4500_0014 + transportBytes).putInt(0x4000);
            out.putInt(64 << 24 | protocol << 16).putInt(ends.source()).putInt(ends.destination());
            out.putChar(ipAt() + 10, InternetChecksum.of(InternetChecksum.sum(frame, ipAt(), 20)));
        }
        int checksumAt = transportAt() + writeTransport(out, packet, ends);
        int summedAt = protocol == Tuple.ECHO ? transportAt() : ipAt() + (ipv6 ? 8 : 12);
        int pseudoHeader = protocol == Tuple.ECHO ? 0 : protocol + transportBytes;
        char checksum =
                InternetChecksum.of(pseudoHeader + InternetChecksum.sum(frame, summedAt, frame.length - summedAt));
        out.putChar(checksumAt, checksum == 0 && protocol == Tuple.UDP ? 0xffff : checksum);
        return frame;
    }

    /** The ends of a request. */
    Tuple read(byte[] frame, int protocol) {
        ByteBuffer in = ByteBuffer.wrap(frame);
        int at = transportAt();
        boolean echo = protocol == Tuple.ECHO;
        return new Tuple(
                protocol,
                in.getInt(at - (ipv6 ? 20 : 8)),
                in.getChar(echo ? at + 4 : at),
                in.getInt(at - 4),
                echo ? 0 : in.getChar(at + 2));
    }

    /** Returns the checksum's offset in the header. */
    private int writeTransport(ByteBuffer out, Packet packet, Tuple ends) {
        int ports = ends.sourcePort() << 16 | ends.destinationPort();
        switch (ends.protocol()) {
            case Tuple.TCP -> {
                out.putInt(ports).putInt(packet.seq()).putInt(packet.ack());
                out.putInt(0x5000_ffff | packet.flags() << 16);
                return 16;
            }
            case Tuple.UDP -> {
                out.putInt(ports).putInt(8 + packet.payloadBytes() << 16);
                return 6;
            }
            default -> {
                boolean asks = ends.sourcePort() != 0;
                out.putInt((ipv6 ? (asks ? 128 : 129) : (asks ? 8 : 0)) << 24);
                out.putInt(ends.sourcePort() + ends.destinationPort() << 16 | 1);
                return 2;
            }
        }
    }

    private int ipAt() {
        return tagged ? 18 : 14;
    }

    private int transportAt() {
        return ipAt() + (ipv6 ? 40 : 20);
    }
}
