package io.millrace.testkit;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/** Turns {@link Fields} into bytes, from the transport header outward. */
final class Encoder {
    private final Fields fields;

    Encoder(Fields fields) {
        this.fields = fields;
    }

    byte[] ethernet(byte[] packet) {
        var out = new Bytes().put(mac(fields.destinationMac)).put(mac(fields.sourceMac));
        for (int i = 0; i < fields.vlans.length; i++) {
            out.u16(i == 0 ? fields.tpid : Numbers.ETHER_VLAN).u16(fields.vlans[i]);
        }
        byte[] frame = out.u16(fields.etherType()).put(packet).toArray();
        return Arrays.copyOf(frame, Math.max(frame.length, fields.padTo));
    }

    byte[] packet() {
        if (fields.kind == Fields.Kind.ARP) {
            return arp();
        }
        byte[] transport = transport();
        return new Bytes().put(ipHeaders(transport.length)).put(transport).toArray();
    }

    List<byte[]> fragments(int mtu) {
        byte[] whole = packet();
        if (whole.length <= mtu) {
            return List.of(ethernet(whole));
        }
        byte[] transport = transport();
        int step = (mtu - fragmentHeaders(0, 0, true).length) & ~7;
        if (step <= 0) {
            throw new IllegalArgumentException("an MTU of " + mtu + " leaves no room for data");
        }
        var frames = new ArrayList<byte[]>();
        for (int offset = 0; offset < transport.length; offset += step) {
            byte[] piece = Bytes.slice(transport, offset, offset + step);
            byte[] headers = fragmentHeaders(piece.length, offset, offset + step < transport.length);
            frames.add(ethernet(new Bytes().put(headers).put(piece).toArray()));
        }
        return frames;
    }

    private static byte[] mac(String text) {
        return HexFormat.ofDelimiter(":").parseHex(text);
    }

    private byte[] arp() {
        var request = new Bytes().u16(1).u16(Numbers.ETHER_IPV4).u8(6).u8(4).u16(1);
        request.put(mac(fields.sourceMac)).put(fields.source.address);
        return request.zeros(6).put(fields.destination.address).toArray();
    }

    private byte[] ipHeaders(int payloadBytes) {
        return fields.isIpv6()
                ? ipv6(payloadBytes, fields.extensions)
                : ipv4(payloadBytes, fields.dontFragment ? 0x4000 : 0);
    }

    private byte[] fragmentHeaders(int payloadBytes, int offset, boolean more) {
        if (!fields.isIpv6()) {
            return ipv4(payloadBytes, (more ? 0x2000 : 0) | offset / 8);
        }
        var chain = new ArrayList<>(fields.extensions);
        byte[] body = new Bytes().u16(offset | (more ? 1 : 0)).u32(fields.id).toArray();
        chain.add(new Fields.Extension(Numbers.FRAGMENT, body));
        return ipv6(payloadBytes, chain);
    }

    private byte[] ipv4(int payloadBytes, int flagsAndOffset) {
        int headerBytes = 20 + fields.ipOptions.length;
        var out = new Bytes().u8(0x40 | headerBytes / 4).u8(fields.tos).u16(headerBytes + payloadBytes);
        out.u16(fields.id).u16(flagsAndOffset).u8(fields.ttl).u8(fields.proto).u16(0);
        out.put(fields.source.address).put(fields.destination.address).put(fields.ipOptions);
        return summed(Bytes.NONE, out.toArray(), 10);
    }

    private byte[] ipv6(int payloadBytes, List<Fields.Extension> chain) {
        int next = fields.proto;
        byte[] extensions = Bytes.NONE;
        for (int i = chain.size() - 1; i >= 0; i--) {
            extensions = new Bytes().put(chain.get(i).header).put(extensions).toArray();
            extensions[0] = (byte) next;
            next = chain.get(i).type;
        }
        var out = new Bytes().u32(6 << 28 | fields.tos << 20).u16(extensions.length + payloadBytes);
        out.u8(next).u8(fields.ttl).put(fields.source.address).put(fields.destination.address);
        return out.put(extensions).toArray();
    }

    private byte[] transport() {
        long id = fields.tunnelId;
        int inner = fields.innerEtherType;
        return switch (fields.kind) {
            case ARP, RAW -> fields.payload;
            case TCP -> tcp();
            case UDP -> udpSummed(datagram(0, 0, fields.payload));
            case SCTP -> sctp();
            case ICMP -> icmp();
            case ROCE -> roce();
            case VXLAN ->
                udpTunnel(Numbers.VXLAN_PORT, new Bytes().u32(0x0800_0000).u32(id << 8));
            case GPE ->
                udpTunnel(
                        Numbers.GPE_PORT,
                        new Bytes().u32(0x0c00_0000 | gpeNext()).u32(id << 8));
            case GENEVE -> udpTunnel(Numbers.GENEVE_PORT, new Bytes().u32(inner).u32(id << 8));
            case GTPU -> udpTunnel(Numbers.GTPU_PORT, gtpu());
            case GUE ->
                udpTunnel(
                        Numbers.GUE_PORT,
                        new Bytes()
                                .u16(inner == Numbers.ETHER_IPV6 ? Numbers.IPV6 : Numbers.IPV4)
                                .u16(0));
            case NVGRE ->
                withPayload(new Bytes().u16(0x2000).u16(inner).u32(id << 8 | Math.max(fields.entropy, 0) & 0xff));
            case GRE ->
                withPayload(
                        id < 0
                                ? new Bytes().u32(inner)
                                : new Bytes().u16(0x2000).u16(inner).u32(id));
        };
    }

    private Bytes gtpu() {
        if (fields.pduType == Fields.NO_CONTAINER) {
            return new Bytes().u16(0x30ff).u16(fields.payload.length).u32(fields.tunnelId);
        }
        var header = new Bytes().u16(0x34ff).u16(8 + fields.payload.length).u32(fields.tunnelId);
        header.zeros(3).u8(Numbers.PDU_SESSION_CONTAINER);
        return header.u8(1).u8(fields.pduType << 4).u8(fields.qfi).u8(0);
    }

    private int gpeNext() {
        return switch (fields.innerEtherType) {
            case Numbers.ETHER_IPV4 -> 1;
            case Numbers.ETHER_IPV6 -> 2;
            default -> 3;
        };
    }

    private byte[] withPayload(Bytes header) {
        return header.put(fields.payload).toArray();
    }

    private Bytes ports(int defaultSource, int defaultDestination) {
        return new Bytes().u16(fields.source.portOr(defaultSource)).u16(fields.destination.portOr(defaultDestination));
    }

    private byte[] tcp() {
        var written = new Bytes();
        if (fields.windowScale >= 0) {
            written.u8(1).u8(3).u8(3).u8(fields.windowScale);
        }
        byte[] options = Bytes.padded(written.put(fields.tcpOptions).toArray(), 4);
        var header = ports(0, 0).u32(fields.seq).u32(fields.ack);
        header.u8((5 + options.length / 4) << 4).u8(fields.flags).u16(fields.window);
        byte[] segment = withPayload(header.u32(0).put(options));
        return fields.checksum ? summed(pseudoHeader(segment), segment, 16) : segment;
    }

    private byte[] datagram(int defaultSource, int defaultDestination, byte[] body) {
        return ports(defaultSource, defaultDestination)
                .u16(8 + body.length)
                .u16(0)
                .put(body)
                .toArray();
    }

    private byte[] udpSummed(byte[] datagram) {
        if (fields.checksum) {
            int sum = Checksums.internet(pseudoHeader(datagram), datagram);
            Bytes.set16(datagram, 6, sum == 0 ? 0xffff : sum);
        }
        return datagram;
    }

    private byte[] udpTunnel(int port, Bytes header) {
        return udpSummed(datagram(fields.entropy < 0 ? 49_152 : fields.entropy, port, withPayload(header)));
    }

    /** A reliable connection's "send only". */
    private byte[] roce() {
        int pad = -fields.payload.length & 3;
        var bth =
                new Bytes().u8(4).u8(pad << 4).u16(0xffff).u32(fields.queuePair).u32(fields.seq & 0xff_ffff);
        byte[] body = bth.put(fields.payload).zeros(pad + 4).toArray();
        byte[] datagram = datagram(49_152, Numbers.ROCE_PORT, body);
        Bytes.setLowByteFirst(datagram, datagram.length - 4, Checksums.icrc(ipHeaders(datagram.length), datagram));
        return udpSummed(datagram);
    }

    private byte[] sctp() {
        byte[] packet = withPayload(ports(0, 0).u32(1).u32(0));
        if (fields.checksum) {
            Bytes.setLowByteFirst(packet, 8, Checksums.sctp(packet));
        }
        return packet;
    }

    private byte[] icmp() {
        var header = new Bytes().u8(fields.icmpType).u8(fields.icmpCode).u16(0);
        byte[] message = withPayload(header.u32(fields.restOfHeader | fields.seq & 0xffff));
        return fields.checksum ? summed(fields.isIpv6() ? pseudoHeader(message) : Bytes.NONE, message, 2) : message;
    }

    private byte[] pseudoHeader(byte[] transport) {
        byte[] destination = fields.destination.address;
        for (var extension : fields.extensions) {
            if (extension.type == Numbers.ROUTING) {
                destination = Checksums.finalDestination(extension.header, destination);
            }
        }
        return Checksums.pseudoHeader(fields.source.address, destination, fields.proto, transport.length);
    }

    private static byte[] summed(byte[] pseudoHeader, byte[] bytes, int checksumAt) {
        Bytes.set16(bytes, checksumAt, Checksums.internet(pseudoHeader, bytes));
        return bytes;
    }
}
