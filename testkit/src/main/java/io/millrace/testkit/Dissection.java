package io.millrace.testkit;

import static io.millrace.testkit.Bytes.u16;
import static io.millrace.testkit.Bytes.u32;
import static io.millrace.testkit.Bytes.u8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/**
 * Reads a frame back, sharing no code with the product. Accessors describe the outermost headers; {@link #inner} and
 * {@link #quote} go deeper. Asking for a field that the frame lacks, or that is cut off, throws {@link
 * IllegalStateException}, which fails the test. A dissection has its own copy of the bytes, and is immutable.
 *
 * <pre>{@code
 * Dissection sent = Dissection.of(bytes);
 * assertEquals("198.51.100.7:80", sent.inner().destination());
 * assertEquals(List.of(), sent.badChecksums());
 * }</pre>
 *
 * <p>It knows VXLAN, VXLAN-GPE, Geneve, GTP-U and GUE by their usual UDP ports, and GRE, NVGRE and IP in IP.
 */
public final class Dissection {
    private final byte[] link;
    private final byte[] network;

    private Dissection(byte[] link, byte[] network) {
        this.link = link;
        this.network = network;
    }

    /**
     * Reads an Ethernet frame.
     *
     * @throws IllegalArgumentException if it ends before its EtherType
     */
    public static Dissection of(byte[] ethernetFrame) {
        int at = 12;
        while (at + 2 <= ethernetFrame.length
                && List.of(Numbers.ETHER_VLAN, 0x88a8, 0x9100).contains(u16(ethernetFrame, at))) {
            at += 4;
        }
        if (at + 2 > ethernetFrame.length) {
            throw new IllegalArgumentException(
                    "a frame of " + ethernetFrame.length + " bytes ends inside its Ethernet header");
        }
        return new Dissection(Bytes.slice(ethernetFrame, 0, at + 2), Bytes.from(ethernetFrame, at + 2));
    }

    /** As {@link #of}, for the frame between a buffer's position and limit, which stay where they are. */
    public static Dissection ofBuffer(ByteBuffer ethernetFrame) {
        byte[] bytes = new byte[ethernetFrame.remaining()];
        ethernetFrame.get(ethernetFrame.position(), bytes);
        return of(bytes);
    }

    /** Reads a bare IPv4 or IPv6 packet. */
    public static Dissection ofIp(byte[] packet) {
        return new Dissection(Bytes.NONE, packet.clone());
    }

    /** In lower case, as {@code 02:00:00:00:00:01}. */
    public String srcMac() {
        return HexFormat.ofDelimiter(":").formatHex(ethernet(), 6, 12);
    }

    /** Written as {@link #srcMac} is. */
    public String dstMac() {
        return HexFormat.ofDelimiter(":").formatHex(ethernet(), 0, 6);
    }

    /** The VLAN ids, outermost first. */
    public List<Integer> vlans() {
        var ids = new ArrayList<Integer>();
        for (int at = 14; at < link.length; at += 4) {
            ids.add(u16(link, at) & 0xfff);
        }
        return ids;
    }

    /** Whether it is IPv4 or IPv6. If not, only the MACs and VLANs can be read. */
    public boolean isIp() {
        return link.length == 0 || isIpType(u16(link, link.length - 2));
    }

    /** As {@link Frame} takes it: {@code 10.0.0.5:40000}, {@code [fd00::5]:40000} or the address alone. An echo's id is the asker's port. */
    public String source() {
        return new Endpoint(ip().source, port(0, 8, 128)).toString();
    }

    /** Written as {@link #source} is. */
    public String destination() {
        return new Endpoint(ip().destination, port(2, 0, 129)).toString();
    }

    /** The protocol after any extension headers. */
    public int proto() {
        return ip().proto;
    }

    /** The time to live or hop limit. */
    public int ttl() {
        return ip().ttl;
    }

    /** The whole byte: DSCP in the upper six bits, and ECN. */
    public int tos() {
        return ip().tos;
    }

    /** The id of IPv4 or of an IPv6 fragment; 0 for other IPv6. */
    public int id() {
        return ip().id;
    }

    /** IPv4's "don't fragment" flag; false for IPv6. */
    public boolean df() {
        return ip().dontFragment;
    }

    /** Where this fragment starts in its datagram, in bytes; 0 for a whole packet. */
    public int fragmentOffset() {
        return ip().fragmentOffset;
    }

    /** Whether it is a fragment, and not the last. */
    public boolean moreFragments() {
        return ip().moreFragments;
    }

    /** TCP's flags, as letters in the order {@code FSRPAUEC}: a SYN-ACK is "SA". */
    public String flags() {
        int bits = u8(tcp(), 13);
        var letters = new StringBuilder();
        for (int bit = 0; bit < 8; bit++) {
            if ((bits >> bit & 1) != 0) {
                letters.append(Numbers.FLAG_LETTERS.charAt(bit));
            }
        }
        return letters.toString();
    }

    /** TCP's sequence number, unsigned. */
    public long seq() {
        return u32(tcp(), 4);
    }

    /** TCP's acknowledgment number, unsigned. */
    public long ack() {
        return u32(tcp(), 8);
    }

    /** TCP's window field, before scaling. */
    public int window() {
        return u16(tcp(), 14);
    }

    /** With their padding. */
    public byte[] tcpOptions() {
        return Bytes.slice(tcp(), 20, transportHeaderBytes());
    }

    /** Of ICMP or ICMPv6, which number their types differently. */
    public int icmpType() {
        return u8(icmp(), 0);
    }

    /** Of ICMP or ICMPv6. */
    public int icmpCode() {
        return u8(icmp(), 1);
    }

    /** The ICMP header's second word: an MTU, a pointer, or an echo's id and sequence number. */
    public int restOfHeader() {
        return (int) u32(icmp(), 4);
    }

    /** What follows the transport header, without Ethernet padding. */
    public byte[] payload() {
        return Bytes.from(ip().transport, transportHeaderBytes());
    }

    /** The VNI, VSID, GRE key or TEID; -1 for a tunnel that has none. */
    public long tunnelId() {
        return tunnel().id();
    }

    /** The QoS flow identifier in GTP-U's PDU session container; -1 for a tunnel that has none. */
    public int qfi() {
        return tunnel().qfi();
    }

    /** The type of GTP-U's PDU session container: 0 for downlink, 1 for uplink, and -1 for a tunnel that has none. */
    public int pduType() {
        return tunnel().pduType();
    }

    /** The frame or bare IP packet that a tunnel carries. */
    public Dissection inner() {
        byte[] inner = Bytes.from(ip().transport, tunnel().innerAt());
        return tunnel().etherType() == Numbers.ETHER_BRIDGED ? of(inner) : ofIp(inner);
    }

    /** The packet that an ICMP error quotes. */
    public Dissection quote() {
        require(isIcmpError(), "an ICMP error");
        return ofIp(payload());
    }

    /**
     * Names every wrong checksum at any depth, such as "IPv4", "inner TCP" or "quote UDP". One whose bytes are not all
     * here, as in a fragment or a short quote, is not judged.
     */
    public List<String> badChecksums() {
        var bad = new ArrayList<String>();
        if (!isIp()) {
            return bad;
        }
        IpPacket ip = ip();
        if (!ip.ipv6 && Checksums.internet(Bytes.NONE, ip.headers) != 0) {
            bad.add("IPv4");
        }
        if (ip.isWhole() && ip.transport.length >= 8) {
            judgeTransport(ip, bad);
        }
        if (isIcmpError() && payload().length >= (ip.ipv6 ? 40 : 20)) {
            quote().badChecksums().forEach(name -> bad.add("quote " + name));
        } else if (carriesReadableHeaders(ip)) {
            inner().badChecksums().forEach(name -> bad.add("inner " + name));
        }
        return bad;
    }

    @Override
    public String toString() {
        return isIp() ? "protocol " + proto() + " " + source() + " > " + destination() : srcMac() + " > " + dstMac();
    }

    private static void judgeTransport(IpPacket ip, List<String> bad) {
        byte[] bytes = ip.transport;
        switch (ip.proto) {
            case Numbers.TCP -> judge("TCP", ip.sumsWithPseudoHeader(), bad);
            case Numbers.ICMPV6 -> judge("ICMPv6", ip.sumsWithPseudoHeader(), bad);
            case Numbers.ICMP -> judge("ICMP", Checksums.internet(Bytes.NONE, bytes) == 0, bad);
            case Numbers.GRE -> judge("GRE", (bytes[0] & 0x80) == 0 || Checksums.internet(Bytes.NONE, bytes) == 0, bad);
            case Numbers.SCTP ->
                judge("SCTP", bytes.length >= 12 && Checksums.sctp(bytes) == Bytes.lowByteFirst(bytes, 8), bad);
            case Numbers.UDP -> {
                boolean mayBeAbsent = !ip.ipv6
                        || u16(bytes, 2) == Numbers.ROCE_PORT
                        || Tunnel.in(ip).isPresent();
                judge("UDP", u16(bytes, 6) == 0 ? mayBeAbsent : ip.sumsWithPseudoHeader(), bad);
                if (u16(bytes, 2) == Numbers.ROCE_PORT && bytes.length >= 8 + 12 + 4) {
                    judge(
                            "ICRC",
                            Checksums.icrc(ip.headers, bytes) == Bytes.lowByteFirst(bytes, bytes.length - 4),
                            bad);
                }
            }
            default -> {}
        }
    }

    private static void judge(String name, boolean right, List<String> bad) {
        if (!right) {
            bad.add(name);
        }
    }

    private static boolean carriesReadableHeaders(IpPacket ip) {
        return Tunnel.in(ip)
                .filter(tunnel -> {
                    boolean bridged = tunnel.etherType() == Numbers.ETHER_BRIDGED;
                    int innerBytes = ip.transport.length - tunnel.innerAt();
                    return bridged ? innerBytes >= 14 + 20 : isIpType(tunnel.etherType()) && innerBytes >= 20;
                })
                .isPresent();
    }

    private static boolean isIpType(int etherType) {
        return etherType == Numbers.ETHER_IPV4 || etherType == Numbers.ETHER_IPV6;
    }

    private int port(int at, int echoType, int echoTypeV6) {
        IpPacket ip = ip();
        if (ip.starts(Numbers.TCP) || ip.starts(Numbers.UDP) || ip.starts(Numbers.SCTP)) {
            return u16(ip.transport, at);
        }
        boolean asker = isIcmp() && icmpType() == (ip.ipv6 ? echoTypeV6 : echoType);
        return asker ? u16(ip.transport, 4) : Endpoint.NO_PORT;
    }

    private int transportHeaderBytes() {
        IpPacket ip = ip();
        if (ip.starts(Numbers.TCP)) {
            return ip.transport.length > 12 ? 4 * (u8(ip.transport, 12) >> 4) : 20;
        }
        if (ip.starts(Numbers.SCTP)) {
            return 12;
        }
        return ip.starts(Numbers.UDP) || isIcmp() ? 8 : 0;
    }

    private boolean isIcmp() {
        return ip().starts(ip().ipv6 ? Numbers.ICMPV6 : Numbers.ICMP);
    }

    private boolean isIcmpError() {
        return isIcmp()
                && (ip().ipv6 ? icmpType() < 128 : List.of(3, 4, 5, 11, 12).contains(icmpType()));
    }

    private byte[] ethernet() {
        require(link.length != 0, "an Ethernet frame");
        return link;
    }

    private IpPacket ip() {
        require(isIp(), "IP");
        return new IpPacket(network);
    }

    private byte[] tcp() {
        require(ip().starts(Numbers.TCP), "TCP");
        return ip().transport;
    }

    private byte[] icmp() {
        require(isIcmp(), "ICMP");
        return ip().transport;
    }

    private Tunnel tunnel() {
        return Tunnel.in(ip()).orElseThrow(() -> new IllegalStateException(this + " is not a tunnel"));
    }

    private void require(boolean holds, String what) {
        if (!holds) {
            throw new IllegalStateException(this + " is not " + what);
        }
    }
}
