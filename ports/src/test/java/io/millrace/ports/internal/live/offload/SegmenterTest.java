package io.millrace.ports.internal.live.offload;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class SegmenterTest {
    private static final Frame V4 = Frame.tcp("10.0.0.5:4000", "192.0.2.9:80").df();
    private static final Frame V6 = Frame.tcp("[fd00::5]:4000", "[2001:db8::9]:80");
    private static final byte[] DATA = new byte[2500];

    static {
        new Random(1).nextBytes(DATA);
    }

    /** Builds the packet that has this index, around a TCP header and payload. */
    interface Shape extends BiFunction<Frame, Integer, Frame> {}

    static Stream<Named<Shape>> shapes() {
        return Stream.of(
                Named.of("plain", (frame, i) -> frame),
                Named.of("two tags", (frame, i) -> frame.vlans(7, 8)),
                Named.of("TCP options", (frame, i) -> frame.tcpOptions(new byte[] {1, 1, 1, 1})),
                Named.of(
                        "VXLAN",
                        (frame, i) -> frame.inVxlan("192.0.2.1", "192.0.2.2", 5)
                                .entropy(50_000)
                                .id(i)),
                Named.of(
                        "Geneve over IPv6",
                        (frame, i) -> frame.inGeneve("fd01::1", "fd01::2", 5).entropy(50_000)),
                Named.of(
                        "GRE",
                        (frame, i) -> frame.inGre("192.0.2.1", "192.0.2.2", 9).id(i)),
                Named.of(
                        "GTP-U",
                        (frame, i) -> frame.inGtpu("192.0.2.1", "192.0.2.2", 9)
                                .entropy(50_000)
                                .id(i)),
                Named.of(
                        "IP in IP",
                        (frame, i) -> frame.inIp("192.0.2.1", "192.0.2.2").id(i)));
    }

    @ParameterizedTest
    @MethodSource("shapes")
    void makesWhatTheSenderWouldHaveSentOneByOne(Shape shape) {
        for (Frame tcp : List.of(V4, V6)) {
            long seq = 0xffffff00L; // wraps, as does the id
            byte[] whole = shape.apply(tcp.flags("CAPF").seq(seq).id(0xffff).payload(DATA), 0)
                    .bytes();
            assertThat(cut(whole, VnetHeader.TCP_V4, 999, transportOf(whole, tcp, shape)))
                    .containsExactly(
                            shape.apply(tcp.flags("CA").seq(seq).id(0xffff).payload(part(0, 999)), 0)
                                    .bytes(),
                            shape.apply(tcp.flags("A").seq(743).id(0).payload(part(999, 1998)), 1)
                                    .bytes(),
                            shape.apply(tcp.flags("APF").seq(1742).id(1).payload(part(1998, 2500)), 2)
                                    .bytes());
        }
    }

    @Test
    void cutsUdpIntoWholeDatagrams() {
        Frame udp = Frame.udp("10.0.0.5:4000", "192.0.2.9:443");
        assertThat(cut(udp.id(4).payload(DATA).bytes(), VnetHeader.UDP_DATAGRAMS, 1250, 34))
                .containsExactly(
                        udp.id(4).payload(part(0, 1250)).bytes(),
                        udp.id(5).payload(part(1250, 2500)).bytes());
    }

    @Test
    void sumsTheFinalDestinationOfARoutingHeader() {
        byte[] route = new byte[22];
        route[0] = 4;
        route[1] = 1;
        Arrays.fill(route, 6, 22, (byte) 0x22);
        assertThat(cut(V6.extension(43, route).payload(DATA).bytes(), VnetHeader.TCP_V6, 1300, 78))
                .hasSize(2)
                .allSatisfy(packet ->
                        assertThat(Dissection.of(packet).badChecksums()).isEmpty());
    }

    @Test
    void refusesWhatItCannotCut() {
        byte[] whole = V4.payload(DATA).bytes();
        assertThat(cut(whole, VnetHeader.TCP_V4, 0, 34)).as("no segment size").isEmpty();
        assertThat(cut(whole, 3, 1000, 34)).as("an unknown type").isEmpty();
        assertThat(cut(whole, VnetHeader.UDP_DATAGRAMS, 1000, 34))
                .as("another protocol")
                .isEmpty();
        assertThat(cut(whole, VnetHeader.TCP_V4, 1000, 38))
                .as("no header there")
                .isEmpty();
        assertThat(cut(Arrays.copyOf(whole, 2000), VnetHeader.TCP_V4, 1000, 34))
                .as("cut short")
                .isEmpty();
        assertThat(cut(V4.payload(DATA).fragments(2000).get(0), VnetHeader.TCP_V4, 1000, 34))
                .isEmpty();
    }

    @Test
    void refusesAnInnerHeaderThatLiesWhereGtpHasItsLength() {
        byte[] inner = V4.payload(DATA).ipBytes();
        byte[] unknown =
                Frame.udp("192.0.2.1:9", "192.0.2.2:5555").payload(inner).bytes();
        byte[] gtp = Frame.udp("192.0.2.1:9", "192.0.2.2:2152").payload(inner).bytes();

        assertThat(cut(unknown, VnetHeader.TCP_V4, 1000, 62)).hasSize(3);
        assertThat(cut(gtp, VnetHeader.TCP_V4, 1000, 62)).isEmpty();
    }

    @Test
    void staysInsideItsBuffersWhateverTheHeadersSay() {
        var random = new Random(2);
        List<Shape> shapes = shapes().map(Named::getPayload).toList();
        int accepted = 0;
        for (int i = 0; i < 4000; i++) {
            Shape shape = shapes.get(i % shapes.size());
            Frame tcp = random.nextBoolean() ? V4 : V6;
            byte[] frame = shape.apply(tcp.payload(part(0, 100)), 0).bytes();
            int transport = frame.length - 120 + (random.nextInt(4) == 0 ? random.nextInt(200) - 30 : 0);
            for (int flips = random.nextInt(4); flips > 0; flips--) {
                frame[random.nextInt(frame.length - 100)] = (byte) random.nextInt();
            }
            int type = random.nextInt(4) == 0 ? VnetHeader.UDP_DATAGRAMS : VnetHeader.TCP_V4;
            accepted += cut(frame, type, 30 + random.nextInt(100), transport).isEmpty() ? 0 : 1;
        }
        assertThat(accepted).isBetween(1000, 3500);
    }

    /** Empty if it is refused. */
    static List<byte[]> cut(GuardedBuffer header, GuardedBuffer frame, int length) {
        var segmenter = new Segmenter();
        var packets = new ArrayList<byte[]>();
        boolean started = segmenter.start(header.address, frame.address, length, true);
        assertThat(segmenter.hasNext()).isEqualTo(started);
        while (segmenter.hasNext()) {
            var packet = new GuardedBuffer(length);
            packets.add(packet.first(segmenter.writeNext(packet.address)));
        }
        header.bytes();
        frame.bytes();
        return packets;
    }

    private static List<byte[]> cut(byte[] frame, int type, int segmentBytes, int transport) {
        var header = new GuardedBuffer(VnetHeader.BYTES);
        VnetHeader.writeOffloaded(header.address, type, 0, segmentBytes, transport, 16);
        return cut(header, new GuardedBuffer(frame), frame.length);
    }

    private static int transportOf(byte[] whole, Frame tcp, Shape shape) {
        Dissection headers = Dissection.of(shape.apply(tcp, 0).bytes());
        int options = headers.proto() == 6 ? headers.tcpOptions().length : 0;
        return whole.length - DATA.length - 20 - options;
    }

    private static byte[] part(int from, int to) {
        return Arrays.copyOfRange(DATA, from, to);
    }
}
