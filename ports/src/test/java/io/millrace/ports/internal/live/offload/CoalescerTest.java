package io.millrace.ports.internal.live.offload;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CoalescerTest {
    private static final Frame V4 = Frame.tcp("10.0.0.5:4000", "192.0.2.9:80").df();
    private static final Frame V6 = Frame.tcp("[fd00::5]:4000", "[2001:db8::9]:80");
    private static final Frame UDP = Frame.udp("10.0.0.5:4000", "192.0.2.9:443");
    private static final int MSS = 1001;

    private final GuardedBuffer frame = new GuardedBuffer(Coalescer.MAX_FRAME_BYTES);
    private final Coalescer run = new Coalescer(frame.address, true, true);

    @ParameterizedTest
    @ValueSource(ints = {4, 6})
    void aRunIsCutBackIntoTheSameBytes(int version) {
        Frame tcp = (version == 4 ? V4 : V6).tcpOptions(new byte[] {1, 1, 1, 1});
        List<byte[]> packets = List.of(
                segment(tcp, 0).bytes(),
                segment(tcp, 1).bytes(),
                segment(tcp, 2).flags("AP").payload(7).bytes());

        assertThat(join(packets)).isEqualTo(3);
        assertThat(run.wireBytes())
                .isEqualTo(packets.stream().mapToInt(each -> each.length).sum());
        var header = new GuardedBuffer(VnetHeader.BYTES);
        run.seal(header.address);
        assertThat(SegmenterTest.cut(header, frame, run.length())).containsExactlyElementsOf(packets);
    }

    @Test
    void soAreUpTo64Datagrams() {
        List<byte[]> packets = IntStream.range(0, 70)
                .mapToObj(id -> UDP.id(id).payload(19).bytes())
                .toList();
        assertThat(join(packets)).isEqualTo(64);
        var header = new GuardedBuffer(VnetHeader.BYTES);
        run.seal(header.address);
        assertThat(SegmenterTest.cut(header, frame, run.length())).containsExactlyElementsOf(packets.subList(0, 64));

        Frame first = UDP.id(0).payload(19);
        assertThat(List.of(
                        first,
                        first.id(1).noChecksum(),
                        first.id(1).payload(20),
                        Frame.udp("10.0.0.5:4000", "192.0.2.9:444").id(1).payload(19)))
                .allSatisfy(other -> assertThat(join(first, other)).isEqualTo(1));
    }

    @Test
    void aRunOfOneIsThePacket() {
        byte[] packet = segment(V4, 0).bytes();
        assertThat(join(List.of(packet))).isEqualTo(1);
        assertThat(frame.first(run.length())).isEqualTo(packet);
    }

    @Test
    void endsBeforeTheFrameOverflows() {
        assertThat(join(IntStream.range(0, 70)
                        .mapToObj(i -> segment(V4, i).bytes())
                        .toList()))
                .isEqualTo((Coalescer.MAX_FRAME_BYTES - 54) / MSS);
        assertThat(frame.bytes()).isNotEmpty();
    }

    @Test
    void endsAtAPushOrAShortSegment() {
        assertThat(join(segment(V4, 0), segment(V4, 1).flags("AP"), segment(V4, 2)))
                .isEqualTo(2);
        assertThat(join(
                        segment(V4, 0),
                        segment(V4, 1).payload(9),
                        segment(V4, 2).seq(MSS + 9)))
                .isEqualTo(2);
    }

    @Test
    void joinsNothingThatSegmentationWouldChange() {
        Frame next = segment(V4, 1);
        assertThat(List.of(
                        next.seq(MSS + 1),
                        next.id(7),
                        next.ack(1),
                        next.window(9),
                        next.ttl(3),
                        next.tos(3),
                        next.flags("AF"),
                        next.flags("AE"),
                        next.payload(MSS + 1),
                        next.payload(0),
                        next.payload(1).padTo(60),
                        next.tcpOptions(new byte[4]).payload(MSS - 4),
                        next.macs("02:00:00:00:00:77", "02:00:00:00:00:78"),
                        segment(Frame.tcp("10.0.0.5:4001", "192.0.2.9:80").df(), 1),
                        segment(Frame.tcp("10.0.0.6:4000", "192.0.2.9:80").df(), 1),
                        segment(V6, 1).payload(MSS - 20)))
                .allSatisfy(other -> assertThat(join(segment(V4, 0), other)).isEqualTo(1));
        assertThat(join(segment(V6, 0), segment(V6, 1).tos(3))).isEqualTo(1);
        assertThat(join(segment(V6, 0), segment(V6, 1).ttl(3))).isEqualTo(1);
    }

    @Test
    void startsOnlyWithPlainBulkTcpOrSummedUdp() {
        Frame first = segment(V4, 0);
        assertThat(List.of(
                        first.flags("S"),
                        first.flags("AC"),
                        first.flags("AU"),
                        first.payload(10),
                        first.vlans(5),
                        first.ipOptions(new byte[4]),
                        UDP.payload(MSS).noChecksum(),
                        UDP.payload(0),
                        UDP.payload(1).padTo(60),
                        Frame.udp("10.0.0.5:1", "192.0.2.9:4789").payload(MSS),
                        Frame.ping("10.0.0.5:1", "192.0.2.9").payload(MSS)))
                .allSatisfy(other -> assertThat(join(other)).isZero());
    }

    @ParameterizedTest
    @ValueSource(ints = {25, 500})
    void neverMendsACorruptSegment(int offset) {
        for (int corrupt = 0; corrupt < 2; corrupt++) {
            List<byte[]> packets =
                    List.of(segment(V4, 0).bytes(), segment(V4, 1).bytes());
            packets.get(corrupt)[offset] ^= 1;
            assertThat(join(packets)).isEqualTo(1);
        }
    }

    private static Frame segment(Frame tcp, int index) {
        return tcp.seq((long) index * MSS).id(index).payload(MSS);
    }

    private int join(Frame... packets) {
        return join(List.of(packets).stream().map(Frame::bytes).toList());
    }

    private int join(List<byte[]> packets) {
        run.clear();
        for (byte[] bytes : packets) {
            var packet = new GuardedBuffer(bytes);
            boolean taken = run.segments() == 0
                    ? run.start(packet.address, packet.length)
                    : run.append(packet.address, packet.length);
            assertThat(packet.bytes()).isEqualTo(bytes);
            if (!taken) {
                break;
            }
        }
        return run.segments();
    }
}
