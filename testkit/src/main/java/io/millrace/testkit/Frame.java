package io.millrace.testkit;

import static io.millrace.testkit.Arguments.atMost;
import static io.millrace.testkit.Arguments.inRange;
import static io.millrace.testkit.Arguments.mac;
import static io.millrace.testkit.Arguments.size;
import static io.millrace.testkit.Arguments.unsigned;

import io.millrace.testkit.Fields.Kind;
import java.nio.ByteBuffer;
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
 *
 * <p>Each modifier returns a changed copy, so frames may be shared by tests and threads. An address is a literal, and is
 * never looked up. A malformed address, a mix of IP families or a number that does not fit its field throws {@link
 * IllegalArgumentException}. A modifier for TCP or GTP-U throws {@link IllegalStateException} on any other frame. Those
 * for one IP family do nothing in the other, so that one test serves both. To make a malformed frame, edit its {@link
 * #bytes}.
 */
public final class Frame {
    /** All that a worker's one-packet form will use. */
    private static final int HEADROOM = 256;

    private static final int MAX_OPTION_BYTES = 40;
    private static final int MAX_EXTENSION_BODY_BYTES = 2046;

    private final Fields fields;

    private Frame(Fields fields) {
        this.fields = fields;
    }

    private static Frame of(Kind kind, String source, String destination, int proto) {
        return new Frame(new Fields(kind, source, destination, proto));
    }

    /** A datagram between two endpoints such as {@code 10.0.0.5:40000}. A port that is left out is 0. */
    public static Frame udp(String source, String destination) {
        return of(Kind.UDP, source, destination, Numbers.UDP);
    }

    /** An ACK with both numbers zero and a window of 65,535. */
    public static Frame tcp(String source, String destination) {
        return of(Kind.TCP, source, destination, Numbers.TCP);
    }

    /** An SCTP common header with a verification tag of 1. The payload is its chunks. */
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

    /**
     * ICMP or ICMPv6, by the addresses.
     *
     * @param restOfHeader the header's second word, such as an MTU or a pointer
     * @param quotedIpPacket all or the start of another frame's {@link #ipBytes}
     */
    public static Frame icmpError(
            String source, String destination, int type, int code, int restOfHeader, byte[] quotedIpPacket) {
        return icmp(source, destination, type, code, restOfHeader).payload(quotedIpPacket);
    }

    private static Frame icmp(String source, String destination, int type, int code, int restOfHeader) {
        int proto = Endpoint.parse(source).isIpv6() ? Numbers.ICMPV6 : Numbers.ICMP;
        return of(Kind.ICMP, source, destination, proto).with(f -> {
            f.icmpType = unsigned("an ICMP type", type, 8);
            f.icmpCode = unsigned("an ICMP code", code, 8);
            f.restOfHeader = restOfHeader;
        });
    }

    /** An IP header followed directly by the payload. */
    public static Frame ip(String source, String destination, int proto) {
        return of(Kind.RAW, source, destination, unsigned("a protocol", proto, 8));
    }

    /** A broadcast in which 10.0.0.5 asks for 10.0.0.1. */
    public static Frame arp() {
        return of(Kind.ARP, "10.0.0.5", "10.0.0.1", 0).with(f -> f.destinationMac = "ff:ff:ff:ff:ff:ff");
    }

    /** A RoCEv2 send with a valid ICRC. */
    public static Frame roce(String source, String destination, int queuePair) {
        return of(Kind.ROCE, source, destination, Numbers.UDP)
                .with(f -> f.queuePair = unsigned("a queue pair", queuePair, 24));
    }

    /** TCP's flags, as any of the letters {@code FSRPAUEC}: a SYN-ACK is "SA". */
    public Frame flags(String letters) {
        if (!letters.matches("[" + Numbers.FLAG_LETTERS + "]*")) {
            throw new IllegalArgumentException("flags " + letters + " are not among " + Numbers.FLAG_LETTERS);
        }
        int bits = letters.chars()
                .map(letter -> 1 << Numbers.FLAG_LETTERS.indexOf(letter))
                .reduce(0, (a, b) -> a | b);
        return withTcp("flags", f -> f.flags = bits);
    }

    /** The sequence number of TCP or an echo, or RoCE's PSN. It wraps around as the field does. */
    public Frame seq(long seq) {
        return with(f -> f.seq = seq);
    }

    /** TCP's acknowledgment number. It wraps around at 32 bits. */
    public Frame ack(long ack) {
        return withTcp("ack", f -> f.ack = ack);
    }

    /** TCP's window field, before scaling. */
    public Frame window(int window) {
        return withTcp("window", f -> f.window = unsigned("a window", window, 16));
    }

    /** Adds TCP's window scale option, or with -1 leaves it out. */
    public Frame windowScale(int shift) {
        return withTcp("windowScale", f -> f.windowScale = inRange("a window scale", shift, -1, 255));
    }

    /** TCP's options, after any window scale and padded with zeros to whole words. There is room for 40 bytes in all. */
    public Frame tcpOptions(byte[] options) {
        return withTcp("tcpOptions", f -> f.tcpOptions = options.clone());
    }

    /** What follows the transport header. In a tunnel it replaces the inner packet. */
    public Frame payload(byte[] payload) {
        return with(f -> f.payload = payload.clone());
    }

    /** The text in UTF-8. */
    public Frame payload(String text) {
        return payload(text.getBytes(StandardCharsets.UTF_8));
    }

    /** Bytes that count up from 1, so that a shifted or cut payload shows. */
    public Frame payload(int size) {
        byte[] payload = new byte[size("a payload", size)];
        for (int i = 0; i < size; i++) {
            payload[i] = (byte) (i + 1);
        }
        return payload(payload);
    }

    /** The time to live or hop limit. */
    public Frame ttl(int ttl) {
        return with(f -> f.ttl = unsigned("a TTL", ttl, 8));
    }

    /** The whole byte: DSCP and ECN. */
    public Frame tos(int tos) {
        return with(f -> f.tos = unsigned("the TOS byte", tos, 8));
    }

    /** The id of IPv6 fragments, or of IPv4, which keeps the low 16 bits. */
    public Frame id(int id) {
        return with(f -> f.id = id);
    }

    /** Sets IPv4's "don't fragment" flag. */
    public Frame df() {
        return with(f -> f.dontFragment = true);
    }

    /** Up to 40 bytes of IPv4 options, padded with zeros to whole words. */
    public Frame ipOptions(byte[] options) {
        return with(f -> f.ipOptions = Bytes.padded(atMost("IPv4 options", options, MAX_OPTION_BYTES), 4));
    }

    /** Appends an IPv6 extension header. The body follows its next-header and length bytes, and is padded. */
    public Frame extension(int type, byte[] body) {
        var chain = new ArrayList<>(fields.extensions);
        chain.add(new Fields.Extension(
                unsigned("an extension's type", type, 8),
                atMost("an extension's body", body, MAX_EXTENSION_BODY_BYTES)));
        return with(f -> f.extensions = chain);
    }

    /** Leaves the transport checksum zero. */
    public Frame noChecksum() {
        return with(f -> f.checksum = false);
    }

    /** Replaces the VLAN tags, outermost first. Each is 16 bits, so it may carry a priority above its id. */
    public Frame vlans(int... tags) {
        for (int tag : tags) {
            unsigned("a VLAN tag", tag, 16);
        }
        return with(f -> f.vlans = tags.clone());
    }

    /** The type of the outermost VLAN tag. */
    public Frame tpid(int tpid) {
        return with(f -> f.tpid = unsigned("a TPID", tpid, 16));
    }

    /** Each is written as {@code 02:00:00:00:00:01}. */
    public Frame macs(String source, String destination) {
        return with(f -> {
            f.sourceMac = mac(source);
            f.destinationMac = mac(destination);
        });
    }

    /** Pads the Ethernet frame with zeros. */
    public Frame padTo(int frameBytes) {
        return with(f -> f.padTo = size("a frame", frameBytes));
    }

    /** A tunnel's UDP source port, at first 49152, or in the low 8 bits NVGRE's flow id. */
    public Frame entropy(int entropy) {
        return with(f -> f.entropy = unsigned("entropy", entropy, 16));
    }

    /** Carries the whole frame, to UDP port 4789. In every UDP tunnel, ports given with the addresses replace the usual ones. */
    public Frame inVxlan(String source, String destination, int vni) {
        return frameIn(of(Kind.VXLAN, source, destination, Numbers.UDP), unsigned("a VNI", vni, 24));
    }

    /** Carries the whole frame, without options, to UDP port 6081. */
    public Frame inGeneve(String source, String destination, int vni) {
        return frameIn(of(Kind.GENEVE, source, destination, Numbers.UDP), unsigned("a VNI", vni, 24));
    }

    /** Carries the whole frame, with any tags that it has. */
    public Frame inNvgre(String source, String destination, int vsid) {
        return frameIn(of(Kind.NVGRE, source, destination, Numbers.GRE), unsigned("a VSID", vsid, 24));
    }

    /** Carries the bare IP packet, or the whole frame if it is not IP. */
    public Frame inVxlanGpe(String source, String destination, int vni) {
        unsigned("a VNI", vni, 24);
        var outer = of(Kind.GPE, source, destination, Numbers.UDP);
        return fields.kind == Kind.ARP ? frameIn(outer, vni) : packetIn(outer, vni);
    }

    /** Carries the bare IP packet, with no key. */
    public Frame inGre(String source, String destination) {
        return packetIn(of(Kind.GRE, source, destination, Numbers.GRE), Fields.NO_TUNNEL_ID);
    }

    /** Carries the bare IP packet. All 32 bits of the key count. */
    public Frame inGre(String source, String destination, int key) {
        return packetIn(of(Kind.GRE, source, destination, Numbers.GRE), Integer.toUnsignedLong(key));
    }

    /** Carries the bare IP packet, to UDP port 2152. All 32 bits of the TEID count. For 5G, add {@link #downlinkQfi} or {@link #uplinkQfi}. */
    public Frame inGtpu(String source, String destination, int teid) {
        return packetIn(of(Kind.GTPU, source, destination, Numbers.UDP), Integer.toUnsignedLong(teid));
    }

    /** Gives GTP-U a PDU session container of the downlink type, with a QoS flow identifier from 0 to 63. */
    public Frame downlinkQfi(int qfi) {
        return withContainer("downlinkQfi", Numbers.DOWNLINK, qfi);
    }

    /** As {@link #downlinkQfi}, with the uplink type. */
    public Frame uplinkQfi(int qfi) {
        return withContainer("uplinkQfi", Numbers.UPLINK, qfi);
    }

    /** Carries the bare IP packet in Generic UDP Encapsulation: variant 0, without optional fields, to port 6080. */
    public Frame inGue(String source, String destination) {
        return packetIn(of(Kind.GUE, source, destination, Numbers.UDP), Fields.NO_TUNNEL_ID);
    }

    /** Carries the bare IP packet directly in IP, of either family. */
    public Frame inIp(String source, String destination) {
        return ip(source, destination, fields.isIpv6() ? Numbers.IPV6 : Numbers.IPV4)
                .payload(ipBytes());
    }

    /** The Ethernet frame, without a frame check sequence. It throws as {@link #ipBytes} does. */
    public byte[] bytes() {
        return new Encoder(fields).ethernet(ipBytes());
    }

    /**
     * The Ethernet frame between the position and limit of a new heap buffer, as a worker takes one packet. Before it are
     * 256 bytes of headroom, for tunnels and tags to grow into. Read the result with {@link Dissection#ofBuffer}.
     */
    public ByteBuffer buffer() {
        byte[] frame = bytes();
        return ByteBuffer.allocate(HEADROOM + frame.length).put(HEADROOM, frame).position(HEADROOM);
    }

    /**
     * The packet without its Ethernet header, tags or padding.
     *
     * @throws IllegalStateException if it is too long for IP's length field
     */
    public byte[] ipBytes() {
        byte[] packet = new Encoder(fields).packet();
        int maxBytes = 0xffff + (fields.isIpv6() ? 40 : 0);
        if (packet.length > maxBytes) {
            throw new IllegalStateException(this + " comes to " + packet.length + " bytes, and IP has room for "
                    + maxBytes + "; shorten its payload");
        }
        return packet;
    }

    /** Ethernet frames, in order, whose IP packets are at most {@code mtu} bytes. */
    public List<byte[]> fragments(int mtu) {
        return new Encoder(fields).fragments(mtu);
    }

    @Override
    public String toString() {
        return fields.kind + " " + fields.source + " > " + fields.destination;
    }

    private Frame withTcp(String modifier, Consumer<Fields> change) {
        if (fields.kind != Kind.TCP) {
            throw new IllegalStateException(
                    modifier + " is for TCP, not " + this + "; call it on Frame.tcp, before any wrapping");
        }
        Frame changed = with(change);
        int optionBytes = changed.fields.tcpOptions.length + (changed.fields.windowScale < 0 ? 0 : 4);
        inRange("the size of TCP's options", optionBytes, 0, MAX_OPTION_BYTES);
        return changed;
    }

    private Frame withContainer(String modifier, int pduType, int qfi) {
        if (fields.kind != Kind.GTPU) {
            throw new IllegalStateException(modifier + " is for GTP-U, not " + this + "; call inGtpu first");
        }
        return with(f -> {
            f.pduType = pduType;
            f.qfi = unsigned("a QFI", qfi, 6);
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
