package io.millrace.cli.handlers;

import io.millrace.cli.UsageException;
import io.millrace.cli.report.Protocols;
import io.millrace.cli.socket.Request;
import io.millrace.engine.Address;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Port;
import io.millrace.hash.Checksum;
import io.millrace.parser.Addresses;
import io.millrace.parser.Link;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.OptionalInt;
import java.util.zip.CRC32C;
import org.agrona.concurrent.UnsafeBuffer;

/** A protocol and two endpoints as typed for {@code explain}, from which it builds a valid packet. */
@SuppressWarnings("ByteBufferBackingArray") // every buffer is allocated here
final class Tuple {
    static final int SYN = 2;
    static final int ACK = 16;

    private static final String TCP_FLAGS = "FSRPAUEC";
    private static final int FIRST_EPHEMERAL_PORT = 49_152;
    private static final int MAX_PAYLOAD_BYTES = 65_000;
    private static final int DONT_FRAGMENT = 0x4000;

    private final Request flags;
    private final int protocol;
    private final Endpoint source;
    private final Endpoint destination;
    private int seq;
    private int ack;

    /** Reads the request's "tuple" values: the protocol, the source and the destination. */
    Tuple(Request request) {
        flags = request;
        List<String> words = request.values("tuple");
        int named = Protocols.number(words.get(0));
        boolean hasPorts = named == Protocols.TCP || named == Protocols.UDP || named == Protocols.SCTP;
        source = end(words.get(1), hasPorts ? FIRST_EPHEMERAL_PORT : 0);
        destination = end(words.get(2), 0);
        if (source.address().version() != destination.address().version()) {
            throw new UsageException("the source and the destination must both be IPv4, or both IPv6");
        }
        if (hasPorts && !hasPort(words.get(2))) {
            throw new UsageException("the destination needs a port, as in 192.0.2.1:443 or [2001:db8::1]:443");
        }
        protocol = named == Protocols.ICMP && !isIpv4() ? Protocols.ICMPV6 : named;
        seq = sequence("--seq");
        ack = sequence("--ack");
    }

    static boolean hasPort(String end) {
        return end.startsWith("[") || end.chars().filter(c -> c == ':').count() == 1;
    }

    boolean isFrom(Endpoint end) {
        return source.equals(end);
    }

    boolean isTcp() {
        return protocol == Protocols.TCP;
    }

    void number(int nextSeq, int nextAck) {
        seq = nextSeq;
        ack = nextAck;
    }

    /**
     * Builds the packet, with the port's own tag unless the request has {@code --vlan}. It uses {@code tcpFlags} unless
     * the request has {@code --flags}.
     */
    byte[] packet(Port from, int tcpFlags) {
        byte[] transport = transport(flags.value("--flags").map(Tuple::tcpFlags).orElse(tcpFlags));
        ByteBuffer packet = ByteBuffer.allocate(64 + transport.length);
        if (from.link() == Link.ETHERNET) {
            packet.put(mac("--dst-mac", 2)).put(mac("--src-mac", 1));
            flags.number("--vlan", 0, 4095)
                    .map(id -> OptionalInt.of(id.intValue()))
                    .orElse(from.policy().vlan())
                    .ifPresent(id -> packet.putInt(0x8100_0000 | id));
            packet.putShort((short) (isIpv4() ? 0x0800 : 0x86dd));
        }
        packet.put(ipHeader(transport.length)).put(transport);
        return Arrays.copyOf(packet.array(), packet.position());
    }

    private byte[] ipHeader(int transportBytes) {
        byte ttl = flags.number("--ttl", 0, 255).orElse(64L).byteValue();
        if (!isIpv4()) {
            ByteBuffer header = ByteBuffer.allocate(40).putInt(6 << 28).putShort((short) transportBytes);
            return header.put((byte) protocol).put(ttl).put(addresses()).array();
        }
        ByteBuffer header = ByteBuffer.allocate(20)
                .putInt(0x4500_0000 | 20 + transportBytes)
                .putInt(DONT_FRAGMENT);
        header.put(ttl).put((byte) protocol).putShort((short) 0).put(addresses());
        return header.putShort(10, checksum(header.array())).array();
    }

    private byte[] transport(int tcpFlags) {
        int payload = flags.number("--payload", 0, MAX_PAYLOAD_BYTES).orElse(0L).intValue();
        return switch (protocol) {
            case Protocols.TCP -> {
                ByteBuffer tcp = ports(20 + payload).putInt(seq).putInt(ack);
                yield withChecksum(tcp.put((byte) 0x50).put((byte) tcpFlags).putShort((short) 0xffff), 16);
            }
            case Protocols.UDP -> withChecksum(ports(8 + payload).putShort((short) (8 + payload)), 6);
            case Protocols.SCTP -> {
                ByteBuffer sctp = ports(12 + payload);
                var crc = new CRC32C();
                crc.update(sctp.array());
                yield sctp.putInt(8, Integer.reverseBytes((int) crc.getValue())).array();
            }
            case Protocols.ICMP, Protocols.ICMPV6 -> withChecksum(echo(payload), 2);
            default -> new byte[8 + payload];
        };
    }

    /**
     * Builds an ICMP echo. Its id is the client's port, as {@code connections} lists it, so a port on the destination
     * alone makes an echo reply.
     */
    private ByteBuffer echo(int payload) {
        boolean reply = source.port() == 0 && destination.port() != 0;
        int type = protocol == Protocols.ICMP ? (reply ? 0 : 8) : (reply ? 129 : 128);
        return ByteBuffer.allocate(8 + payload).putInt(type << 24).putShort((short)
                (reply ? destination : source).port());
    }

    private ByteBuffer ports(int bytes) {
        return ByteBuffer.allocate(bytes).putShort((short) source.port()).putShort((short) destination.port());
    }

    private byte[] withChecksum(ByteBuffer transport, int at) {
        ByteBuffer covered = ByteBuffer.allocate(40 + transport.capacity());
        if (protocol != Protocols.ICMP) {
            // This layout has the same sum as both the IPv4 and the IPv6 pseudo-header.
            covered.put(addresses()).putInt(transport.capacity()).putInt(protocol);
        }
        short sum = checksum(covered.put(transport.array()).array());
        return transport
                .putShort(at, sum == 0 && protocol == Protocols.UDP ? -1 : sum)
                .array();
    }

    private byte[] addresses() {
        ByteBuffer both = ByteBuffer.allocate(isIpv4() ? 8 : 32);
        for (Address address : List.of(source.address(), destination.address())) {
            if (isIpv4()) {
                both.putInt((int) address.low());
            } else {
                both.putLong(address.high()).putLong(address.low());
            }
        }
        return both.array();
    }

    private int sequence(String flag) {
        return flags.number(flag, 0, 0xffff_ffffL).orElse(0L).intValue();
    }

    private byte[] mac(String flag, int fallback) {
        try {
            long mac = flags.value(flag).map(Addresses::parseMac).orElse(0x0200_0000_0000L | fallback);
            return Arrays.copyOfRange(ByteBuffer.allocate(8).putLong(mac).array(), 2, 8);
        } catch (IllegalArgumentException e) {
            throw new UsageException(flag, e);
        }
    }

    private boolean isIpv4() {
        return source.address().version() == 4;
    }

    private static short checksum(byte[] bytes) {
        return (short) Checksum.of(new UnsafeBuffer(bytes), 0, bytes.length);
    }

    private static int tcpFlags(String letters) {
        int bits = 0;
        for (char letter : letters.toUpperCase(Locale.ROOT).toCharArray()) {
            if (TCP_FLAGS.indexOf(letter) < 0) {
                throw new UsageException("--flags takes letters of " + TCP_FLAGS + ", such as S or FA, not " + letters);
            }
            bits |= 1 << TCP_FLAGS.indexOf(letter);
        }
        return bits;
    }

    private static Endpoint end(String text, int defaultPort) {
        try {
            return hasPort(text) ? Endpoint.of(text) : new Endpoint(Address.of(text), defaultPort);
        } catch (IllegalArgumentException e) {
            throw new UsageException("the tuple", e);
        }
    }
}
