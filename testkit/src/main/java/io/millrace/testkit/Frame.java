package io.millrace.testkit;

import io.millrace.testkit.Fields.Kind;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * An immutable frame that spells out only the fields that matter; lengths and checksums come out right.
 *
 * <pre>{@code
 * Frame.tcp("10.0.0.5:40000", "198.51.100.7:80").flags("S").inVxlan("192.0.2.1", "192.0.2.2", 7).ttl(9).bytes()
 * }</pre>
 *
 * <p>IPv6 endpoints are written {@code [fd00::5]:40000}. After a wrapping, modifiers apply to the outer headers. By
 * default a frame goes from 02:00:00:00:00:01 to 02:00:00:00:00:02 with TTL 64, id 1, no payload and no padding.
 */
public final class Frame {
    private final Fields fields;

    private Frame(Fields fields) {
        this.fields = fields;
    }

    private static Frame of(Kind kind, String source, String destination, int proto) {
        return new Frame(new Fields(kind, source, destination, proto));
    }

    public static Frame udp(String source, String destination) {
        return of(Kind.UDP, source, destination, Numbers.UDP);
    }

    /** An ACK with both numbers zero and a window of 65,535. */
    public static Frame tcp(String source, String destination) {
        return of(Kind.TCP, source, destination, Numbers.TCP);
    }

    public static Frame sctp(String source, String destination) {
        return of(Kind.SCTP, source, destination, Numbers.SCTP);
    }

    /** An echo request whose id is the source's port. */
    public static Frame ping(String source, String destination) {
        var asker = Endpoint.parse(source);
        return icmp(source, destination, asker.isIpv6() ? 128 : 8, 0, asker.portOr(0) << 16);
    }

    /** An echo reply whose id is the destination's port. */
    public static Frame pong(String source, String destination) {
        var asker = Endpoint.parse(destination);
        return icmp(source, destination, asker.isIpv6() ? 129 : 0, 0, asker.portOr(0) << 16);
    }

    /** ICMP or ICMPv6, by the addresses. */
    public static Frame icmpError(
            String source, String destination, int type, int code, int restOfHeader, byte[] quotedIpPacket) {
        return icmp(source, destination, type, code, restOfHeader).payload(quotedIpPacket);
    }

    private static Frame icmp(String source, String destination, int type, int code, int restOfHeader) {
        int proto = Endpoint.parse(source).isIpv6() ? Numbers.ICMPV6 : Numbers.ICMP;
        return of(Kind.ICMP, source, destination, proto).with(f -> {
            f.icmpType = type;
            f.icmpCode = code;
            f.restOfHeader = restOfHeader;
        });
    }

    /** An IP header followed directly by the payload. */
    public static Frame ip(String source, String destination, int proto) {
        return of(Kind.RAW, source, destination, proto);
    }

    /** A broadcast in which 10.0.0.5 asks for 10.0.0.1. */
    public static Frame arp() {
        return of(Kind.ARP, "10.0.0.5", "10.0.0.1", 0).with(f -> f.destinationMac = "ff:ff:ff:ff:ff:ff");
    }

    /** A RoCEv2 send with a valid ICRC. */
    public static Frame roce(String source, String destination, int queuePair) {
        return of(Kind.ROCE, source, destination, Numbers.UDP).with(f -> f.queuePair = queuePair);
    }

    /** Any of the letters {@code FSRPAUEC}. */
    public Frame flags(String letters) {
        if (!letters.matches("[" + Numbers.FLAG_LETTERS + "]*")) {
            throw new IllegalArgumentException("flags " + letters + " are not among " + Numbers.FLAG_LETTERS);
        }
        int bits = letters.chars()
                .map(letter -> 1 << Numbers.FLAG_LETTERS.indexOf(letter))
                .reduce(0, (a, b) -> a | b);
        return with(f -> f.flags = bits);
    }

    /** The sequence number of TCP or an echo, or RoCE's PSN. */
    public Frame seq(long seq) {
        return with(f -> f.seq = seq);
    }

    public Frame ack(long ack) {
        return with(f -> f.ack = ack);
    }

    public Frame window(int window) {
        return with(f -> f.window = window);
    }

    public Frame windowScale(int shift) {
        return with(f -> f.windowScale = shift);
    }

    /** Padded with zeros to whole words. */
    public Frame tcpOptions(byte[] options) {
        return with(f -> f.tcpOptions = options.clone());
    }

    public Frame payload(byte[] payload) {
        return with(f -> f.payload = payload.clone());
    }

    public Frame payload(String text) {
        return payload(text.getBytes(StandardCharsets.UTF_8));
    }

    /** Bytes that count up from 1, so that a shifted or cut payload shows. */
    public Frame payload(int size) {
        byte[] payload = new byte[size];
        for (int i = 0; i < size; i++) {
            payload[i] = (byte) (i + 1);
        }
        return payload(payload);
    }

    public Frame ttl(int ttl) {
        return with(f -> f.ttl = ttl);
    }

    /** The whole byte: DSCP and ECN. */
    public Frame tos(int tos) {
        return with(f -> f.tos = tos);
    }

    /** The id of IPv4, or of IPv6 fragments. */
    public Frame id(int id) {
        return with(f -> f.id = id);
    }

    public Frame df() {
        return with(f -> f.dontFragment = true);
    }

    /** Padded with zeros to whole words. */
    public Frame ipOptions(byte[] options) {
        return with(f -> f.ipOptions = Bytes.padded(options, 4));
    }

    /** Appends an IPv6 extension header. The body follows its next-header and length bytes, and is padded. */
    public Frame extension(int type, byte[] body) {
        var chain = new ArrayList<>(fields.extensions);
        chain.add(new Fields.Extension(type, body));
        return with(f -> f.extensions = chain);
    }

    /** Leaves the transport checksum zero. */
    public Frame noChecksum() {
        return with(f -> f.checksum = false);
    }

    /** Outermost first; each may carry priority bits. */
    public Frame vlans(int... tags) {
        return with(f -> f.vlans = tags.clone());
    }

    /** The type of the outermost VLAN tag. */
    public Frame tpid(int tpid) {
        return with(f -> f.tpid = tpid);
    }

    public Frame macs(String source, String destination) {
        return with(f -> {
            f.sourceMac = source;
            f.destinationMac = destination;
        });
    }

    /** Pads the Ethernet frame with zeros. */
    public Frame padTo(int frameBytes) {
        return with(f -> f.padTo = frameBytes);
    }

    /** The outer UDP source port, or NVGRE's flow id. */
    public Frame entropy(int entropy) {
        return with(f -> f.entropy = entropy);
    }

    public Frame inVxlan(String source, String destination, int vni) {
        return frameIn(of(Kind.VXLAN, source, destination, Numbers.UDP), vni);
    }

    public Frame inGeneve(String source, String destination, int vni) {
        return frameIn(of(Kind.GENEVE, source, destination, Numbers.UDP), vni);
    }

    public Frame inNvgre(String source, String destination, int vsid) {
        return frameIn(of(Kind.NVGRE, source, destination, Numbers.GRE), vsid);
    }

    /** Carries the bare IP packet, or the whole frame if it is not IP. */
    public Frame inVxlanGpe(String source, String destination, int vni) {
        var outer = of(Kind.GPE, source, destination, Numbers.UDP);
        return fields.kind == Kind.ARP ? frameIn(outer, vni) : packetIn(outer, vni);
    }

    /** Carries the bare IP packet, with no key. */
    public Frame inGre(String source, String destination) {
        return packetIn(of(Kind.GRE, source, destination, Numbers.GRE), Fields.NO_TUNNEL_ID);
    }

    public Frame inGre(String source, String destination, int key) {
        return packetIn(of(Kind.GRE, source, destination, Numbers.GRE), Integer.toUnsignedLong(key));
    }

    public Frame inGtpu(String source, String destination, int teid) {
        return packetIn(of(Kind.GTPU, source, destination, Numbers.UDP), Integer.toUnsignedLong(teid));
    }

    /** Gives GTP-U a PDU session container of the downlink type, with a QoS flow identifier from 0 to 63. */
    public Frame downlinkQfi(int qfi) {
        return withContainer(Numbers.DOWNLINK, qfi);
    }

    /** As {@link #downlinkQfi}, with the uplink type. */
    public Frame uplinkQfi(int qfi) {
        return withContainer(Numbers.UPLINK, qfi);
    }

    /** Carries the bare IP packet in Generic UDP Encapsulation: variant 0, without optional fields, to port 6080. */
    public Frame inGue(String source, String destination) {
        return packetIn(of(Kind.GUE, source, destination, Numbers.UDP), Fields.NO_TUNNEL_ID);
    }

    public Frame inIp(String source, String destination) {
        return ip(source, destination, fields.isIpv6() ? Numbers.IPV6 : Numbers.IPV4)
                .payload(ipBytes());
    }

    /** The Ethernet frame. */
    public byte[] bytes() {
        return new Encoder(fields).ethernet(ipBytes());
    }

    /** The packet without its Ethernet header, tags or padding. */
    public byte[] ipBytes() {
        return new Encoder(fields).packet();
    }

    /** Ethernet frames, in order, whose IP packets are at most {@code mtu} bytes. */
    public List<byte[]> fragments(int mtu) {
        return new Encoder(fields).fragments(mtu);
    }

    @Override
    public String toString() {
        return fields.kind + " " + fields.source + " > " + fields.destination;
    }

    private Frame withContainer(int pduType, int qfi) {
        return with(f -> {
            f.pduType = pduType;
            f.qfi = qfi;
        });
    }

    private Frame frameIn(Frame outer, long tunnelId) {
        return outer.carrying(Numbers.ETHER_BRIDGED, bytes(), tunnelId);
    }

    private Frame packetIn(Frame outer, long tunnelId) {
        return outer.carrying(fields.etherType(), ipBytes(), tunnelId);
    }

    private Frame carrying(int etherType, byte[] inner, long tunnelId) {
        return with(f -> {
            f.innerEtherType = etherType;
            f.payload = inner;
            f.tunnelId = tunnelId;
        });
    }

    private Frame with(Consumer<Fields> change) {
        Fields copy = fields.copy();
        change.accept(copy);
        return new Frame(copy);
    }
}
