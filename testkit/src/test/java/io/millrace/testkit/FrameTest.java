package io.millrace.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class FrameTest {
    private static final String A = "10.0.0.5:40000";
    private static final String B = "198.51.100.7:5000";
    private static final String A6 = "[fd00::5]:40000";
    private static final String B6 = "[2001:db8:0:1::]:5000";

    @Test
    void aDatagramHasTheBytesOfTheRfcs() {
        assertThat(HexFormat.of().formatHex(Frame.udp(A, B).payload("hi").bytes()))
                .isEqualTo("020000000002" + "020000000001" + "0800" + "4500001e000100004011468f0a000005c6336407"
                        + "9c401388000ab368" + "6869");
    }

    @Test
    void aCapturedRocePacketHasRightChecksumsUntilItsQueuePairChanges() {
        byte[] send = HexFormat.of()
                .parseHex("45010040047840004011b4d5c0a80007c0a80007c00012b7002caca2"
                        + "2460ffff000000d300cf17104630818be28935d90e9a95505401be885e50000078f353f3");
        assertThat(Dissection.ofIp(send).badChecksums()).isEmpty();
        send[35]++;
        assertThat(Dissection.ofIp(send).badChecksums()).containsExactly("UDP", "ICRC");
    }

    @Test
    void everyTransportReadsBackFromEveryTunnel() {
        for (Frame bare : List.of(Frame.tcp(A, B), Frame.udp(A, B), Frame.sctp(A, B))) {
            Frame inner = bare.payload(5);
            for (Frame outer : List.of(
                    inner.inVxlan("192.0.2.1", "192.0.2.2", 7),
                    inner.inGeneve("fd00::1", "fd00::2", 7),
                    inner.inNvgre("192.0.2.1", "192.0.2.2", 7).entropy(9),
                    inner.inVxlanGpe("192.0.2.1", "192.0.2.2", 7),
                    inner.inGre("192.0.2.1", "192.0.2.2", 7),
                    inner.inGtpu("192.0.2.1", "192.0.2.2", 7))) {
                var read =
                        Dissection.of(outer.vlans(3, 4).tpid(0x88a8).padTo(200).bytes());
                assertThat(read.vlans()).containsExactly(3, 4);
                assertThat(read.tunnelId()).isEqualTo(7);
                assertThat(read.inner().source()).isEqualTo(A);
                assertThat(read.inner().payload()).containsExactly(1, 2, 3, 4, 5);
                assertThat(read.badChecksums()).isEmpty();
            }
        }
    }

    @Test
    void aSegmentReadsBackBehindExtensionHeaders() {
        var segment = Frame.tcp(A6, B6)
                .flags("AS")
                .seq(0xffff_fff0L)
                .windowScale(7)
                .tos(0xb9)
                .extension(60, new byte[9]);
        var read = Dissection.of(segment.bytes());
        assertThat(List.of(read.source(), read.destination(), read.flags())).containsExactly(A6, B6, "SA");
        assertThat(read.seq()).isEqualTo(0xffff_fff0L);
        assertThat(read.tos()).isEqualTo(0xb9);
        assertThat(read.badChecksums()).isEmpty();
    }

    @Test
    void anEchoIdIsTheAskersPort() {
        assertThat(Dissection.of(Frame.ping(A, "192.0.2.1").bytes())).hasToString("protocol 1 " + A + " > 192.0.2.1");
        assertThat(Dissection.of(Frame.pong("::1", A6).bytes())).hasToString("protocol 58 ::1 > " + A6);
    }

    @Test
    void aWrongChecksumIsNamedWithItsDepth() {
        byte[] quoted = Frame.tcp(A, B).ipBytes();
        quoted[12]++;
        var error = Frame.icmpError("192.0.2.9", "10.0.0.5", 3, 4, 1400, quoted).inIp("fd00::1", "fd00::2");
        assertThat(Dissection.of(error.bytes()).badChecksums()).containsExactly("inner quote IPv4", "inner quote TCP");
    }

    @Test
    void fragmentsFitTheMtuAndOnlyTheFirstHasPorts() {
        List<byte[]> frames = Frame.udp(A6, B6).payload(100).fragments(100);
        assertThat(frames).extracting(frame -> frame.length - 14).containsExactly(96, 96, 60);
        assertThat(frames).extracting(frame -> Dissection.of(frame).source()).containsExactly(A6, "fd00::5", "fd00::5");
    }
}
