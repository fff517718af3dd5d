package io.millrace.fuzz.jazzer;

import static io.millrace.fuzz.jazzer.LinkTarget.MENDED;
import static io.millrace.fuzz.jazzer.LinkTarget.STRETCHED;

import io.millrace.ports.internal.live.offload.VnetHeader;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/** Sound inputs for {@link LinkTarget}. The last arrival of each is answered, passed on, finished, cut or joined. */
final class LinkSeeds {
    private static final String OURS = "02:00:00:00:00:01";
    private static final String HOST = "02:00:00:00:00:05";
    private static final String ROUTER = "02:00:00:00:00:fe";
    private static final String HOST_V6 = "fd000000000000000000000000000005";
    private static final String GATEWAY_V6 = "fd000000000000000000000000000001";
    private static final int OVER_MTU = FencedLink.MTU + 20;
    private static final int TCP_V4 = 1;
    private static final int TCP_V6 = 4;
    private static final int DATAGRAMS = 5;

    private static final Frame UDP4 = Frame.udp("10.0.0.5:5000", "198.51.100.7:53");
    private static final Frame UDP6 = Frame.udp("[fd00::5]:5000", "[2001:db8:7::7]:53");
    private static final Frame TCP4 = Frame.tcp("10.0.0.5:5000", "198.51.100.7:80");
    private static final Frame TCP6 = Frame.tcp("[fd00::5]:5000", "[2001:db8:7::7]:80");

    private LinkSeeds() {}

    static List<List<Arrival>> all() {
        List<List<Arrival>> seeds = new ArrayList<>(discovery());
        seeds.addAll(pingsAndMtus());
        offloaded().forEach(arrival -> seeds.add(List.of(arrival)));
        for (Frame frame : List.of(TCP4, TCP6, UDP4, UDP6)) {
            Frame first = frame.payload(260);
            Frame second = (frame == TCP4 || frame == TCP6 ? first.seq(260) : first).id(1);
            first = (frame == TCP4 || frame == TCP6 ? first.seq(0) : first).id(0);
            seeds.add(List.of(
                    new Arrival(LinkTarget.SENT, MENDED, first.bytes()),
                    new Arrival(LinkTarget.SENT, MENDED | STRETCHED, second.bytes())));
            seeds.add(List.of(new Arrival(LinkTarget.UNAIDED, 0, unfinished(frame.payload(9)))));
        }
        seeds.replaceAll(seed -> isOneSmallFrame(seed) ? List.of(oneByteShort(seed.get(0)), seed.get(0)) : seed);
        return seeds;
    }

    /** A second "too big" would only wait, unseen, behind the question that the first set off. */
    private static boolean isOneSmallFrame(List<Arrival> seed) {
        return seed.size() == 1 && seed.get(0).packet().length < FencedLink.MTU;
    }

    /** Mutation is slow to reach the very edge of a length check. */
    private static Arrival oneByteShort(Arrival whole) {
        return new Arrival(whole.port(), whole.switches(), Arrays.copyOf(whole.packet(), whole.packet().length - 1));
    }

    private static List<List<Arrival>> discovery() {
        Frame solicitation = icmpv6("fd00::5", "ff02::1:ff00:1", "8700000000000000" + GATEWAY_V6 + "0101020000000005");
        Frame advertisement = icmpv6("fd00::5", "fd00::1", "8800000060000000" + HOST_V6 + "0201020000000005");
        Frame listener = icmpv6("fe80::5", "ff02::16", "8f00000000000000").ttl(1);
        Frame inbound = Frame.udp("198.51.100.7:53", "203.0.113.1:5000").macs(ROUTER, OURS);
        return List.of(
                List.of(on("routed", arp("", 1, "0a000001"))),
                List.of(on("routed", arp("88a8000781000008", 1, "0a000001"))),
                List.of(on("wan", arp("", 1, "cb007101"))),
                List.of(on("bridged", arp("81000064", 1, "0a000009"))),
                List.of(on("tunnelled", arp("", 1, "0a000009"))),
                List.of(on("routed", solicitation)),
                List.of(on("routed", icmpv6("::", "ff02::1:ff00:1", "8700000000000000" + GATEWAY_V6))),
                List.of(on(
                        "bridged",
                        icmpv6("fe80::5", "ff02::2", "8500000000000000").vlans(100))),
                List.of(on(
                        "wan",
                        icmpv6("fe80::1", "ff02::1", "86" + "00".repeat(15)).vlans(100))),
                List.of(on(
                        "bridged",
                        listener.extension(0, new byte[] {5, 2, 0, 0, 1, 0}).vlans(100))),
                List.of(on("routed", UDP4.macs(HOST, OURS)), on("wan", inbound), on("routed", arp("", 2, "0a000001"))),
                List.of(
                        on("routed", UDP6.macs(HOST, OURS)),
                        on(
                                "wan",
                                Frame.udp("[2001:db8:7::7]:53", "[2001:db8:1::1]:5000")
                                        .macs(ROUTER, OURS)),
                        on("routed", advertisement.macs(HOST, OURS))),
                List.of(on("wan", UDP4.inVxlan("192.0.2.2", "192.0.2.1", 100).macs(ROUTER, OURS))));
    }

    private static List<List<Arrival>> pingsAndMtus() {
        List<List<Arrival>> seeds = new ArrayList<>();
        for (Frame frame : List.of(
                Frame.ping("10.0.0.5:7", "10.0.0.1").payload(9),
                Frame.ping("[fd00::5]:7", "fd00::1").payload(9),
                UDP4.ipOptions(new byte[] {7, 3, 4, 0}).payload(OVER_MTU),
                UDP4.df().payload(OVER_MTU),
                UDP6.payload(OVER_MTU))) {
            seeds.add(List.of(on("routed", frame.macs(HOST, OURS))));
        }
        seeds.add(List.of(on("bare", Frame.ping("10.6.0.5:7", "10.0.0.1").ipBytes())));
        seeds.add(List.of(on("bare", Frame.ping("[fd00::5]:7", "fd00::1").ipBytes())));
        seeds.add(List.of(on("bridged", UDP4.vlans(100).df().payload(OVER_MTU))));
        return seeds;
    }

    private static List<Arrival> offloaded() {
        Frame tcp = TCP4.flags("CAPF").payload(40);
        byte[] route = new byte[22];
        route[0] = 4;
        route[1] = 1;
        byte[] inUnknownTunnel = tcp.inVxlan("192.0.2.1", "192.0.2.2", 5).bytes();
        ByteBuffer.wrap(inUnknownTunnel).putChar(36, (char) 8472);
        List<Arrival> arrivals = new ArrayList<>();
        for (Frame frame : List.of(
                tcp,
                tcp.vlans(7),
                tcp.inVxlan("192.0.2.1", "192.0.2.2", 5),
                tcp.inGeneve("fd01::1", "fd01::2", 5),
                tcp.inGre("192.0.2.1", "192.0.2.2", 9),
                tcp.inGtpu("192.0.2.1", "192.0.2.2", 9),
                tcp.inIp("192.0.2.1", "192.0.2.2"))) {
            arrivals.add(offloaded(0, TCP_V4, 15, 60, 16, frame.bytes()));
        }
        arrivals.add(offloaded(0, TCP_V4, 15, 60, 16, inUnknownTunnel));
        arrivals.add(offloaded(
                STRETCHED,
                TCP_V6,
                15,
                60,
                16,
                TCP6.extension(43, route).payload(40).bytes()));
        arrivals.add(offloaded(
                Arrival.BARE_IP,
                TCP_V4,
                256,
                620,
                16,
                TCP4.flags("A").payload(600).ipBytes()));
        arrivals.add(offloaded(STRETCHED, DATAGRAMS, 15, 48, 6, UDP6.payload(40).bytes()));
        arrivals.add(offloaded(0, 0, 0, 60, 16, unfinished(tcp)));
        arrivals.add(offloaded(
                0,
                0,
                0,
                12,
                8,
                Frame.sctp("10.0.0.5:1", "10.0.0.9:2").payload(0).bytes()));
        return arrivals;
    }

    /** The transport header starts {@code transportBytes} before the end. */
    private static Arrival offloaded(
            int switches, int type, int segmentBytes, int transportBytes, int checksumOffset, byte[] frame) {
        ByteBuffer bytes = ByteBuffer.allocate(VnetHeader.BYTES + frame.length)
                .order(ByteOrder.nativeOrder())
                .put((byte) 1)
                .put((byte) type)
                .putChar((char) 0)
                .putChar((char) segmentBytes)
                .putChar((char) (frame.length - transportBytes))
                .putChar((char) checksumOffset)
                .put(frame);
        return new Arrival(LinkTarget.OFFLOADED, switches, bytes.array());
    }

    private static byte[] unfinished(Frame frame) {
        Datagram ip = Datagram.in(frame.bytes(), true);
        ip.unfinishChecksum();
        return ip.bytes;
    }

    /** From the host at 10.0.0.5. */
    private static byte[] arp(String tags, int operation, String target) {
        return HexFormat.of()
                .parseHex("ffffffffffff020000000005%s0806000108000604%04x0200000000050a000005000000000000%s"
                        .formatted(tags, operation, target));
    }

    /** Its checksum is left to be mended. */
    private static Frame icmpv6(String source, String destination, String message) {
        return Frame.ip(source, destination, Datagram.ICMPV6)
                .payload(HexFormat.of().parseHex(message))
                .ttl(255)
                .macs(HOST, "33:33:ff:00:00:01");
    }

    private static Arrival on(String link, Frame frame) {
        return on(link, frame.bytes());
    }

    private static Arrival on(String link, byte[] frame) {
        return new Arrival(LinkRig.LINKS.indexOf(link), MENDED | STRETCHED, frame);
    }
}
