package io.millrace.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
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
    void aPduSessionContainerHasTheBytesOfTheStandardAndReadsBack() {
        Frame plain = Frame.udp(A, B).inGtpu("192.0.2.1", "192.0.2.2", 0xfedc_ba98);
        assertThat(hex(plain.downlinkQfi(9))).contains("34ff0024" + "fedcba98" + "00000085" + "01000900" + "45");
        assertThat(hex(plain.uplinkQfi(63))).contains("34ff0024" + "fedcba98" + "00000085" + "01103f00" + "45");

        var read = Dissection.of(plain.uplinkQfi(63).bytes());
        assertThat(List.of(read.pduType(), read.qfi())).containsExactly(1, 63);
        assertThat(read.tunnelId()).isEqualTo(0xfedc_ba98L);
        assertThat(read.inner().source()).isEqualTo(A);
        assertThat(Dissection.of(plain.bytes()).qfi()).isEqualTo(-1);
    }

    @Test
    void aContainerIsFoundBehindAnotherExtensionAndWithoutItsFlags() {
        String gtpu = "34ff0028" + "00000007" + "00000040" + "01086885" + "01004900";
        byte[] payload = HexFormat.of()
                .parseHex(gtpu + HexFormat.of().formatHex(Frame.udp(A, B).ipBytes()));
        var read = Dissection.of(Frame.udp(A, "192.0.2.2:2152").payload(payload).bytes());
        assertThat(List.of(read.pduType(), read.qfi())).containsExactly(0, 9);
        assertThat(read.inner().destination()).isEqualTo(B);
    }

    @Test
    void gueNamesTheInnerFamilyAndOtherTrafficToItsPortIsPlain() {
        Frame ipv6 = Frame.udp(A6, B6).inGue("192.0.2.1", "192.0.2.2");
        assertThat(hex(Frame.udp(A, B).inGue("fd00::1", "fd00::2").noChecksum()))
                .contains("c00017c000280000" + "00040000" + "45");
        assertThat(hex(ipv6.noChecksum())).contains("c00017c0003c0000" + "00290000" + "60");
        assertThat(Dissection.of(ipv6.bytes()).inner().source()).isEqualTo(A6);

        var plain = Dissection.of(Frame.udp(A, "192.0.2.2:6080").payload(64).bytes());
        assertThat(plain.badChecksums()).isEmpty();
        lacks(plain::inner, "is not a tunnel");
    }

    @Test
    void aBufferHasHeadroomAndIsReadWhereItStands() {
        ByteBuffer buffer = Frame.udp(A, B).payload(2).buffer();
        assertThat(Dissection.ofBuffer(buffer).payload()).containsExactly(1, 2);
        assertThat(List.of(buffer.position(), buffer.remaining())).containsExactly(256, 44);
    }

    @Test
    void aBadArgumentIsRefusedAtOnceByName() {
        Frame tcp = Frame.tcp(A, B);
        refuses(() -> Frame.udp("example.com:53", B), "example.com is not an IP address");
        refuses(() -> Frame.udp("10.0.0.5:65536", B), "a port from 0 to 65535");
        refuses(() -> Frame.udp("10.0.0.5:http", B), "a port from 0 to 65535");
        refuses(() -> Frame.udp(A, B6), "different IP families");
        refuses(() -> tcp.ttl(256), "a TTL is 0 to 255, not 256");
        refuses(() -> tcp.payload(-1), "a payload is 0 or more bytes");
        refuses(() -> tcp.macs("02:00", "02:00:00:00:00:02"), "02:00 is not a MAC");
        refuses(() -> tcp.windowScale(7).tcpOptions(new byte[37]), "0 to 40, not 41");
        refuses(() -> tcp.inVxlan(A, B, 1 << 24), "a VNI is 0 to 16777215");
        refuses(() -> tcp.inGtpu(A, B, 1).uplinkQfi(64), "a QFI is 0 to 63");
        lacks(() -> tcp.downlinkQfi(1), "call inGtpu first");
        lacks(() -> tcp.inGre(A, B).flags("S"), "before any wrapping");
        lacks(() -> tcp.payload(65_496).bytes(), "65536 bytes");
    }

    @Test
    void aFieldThatIsMissingOrCutOffIsNamed() {
        byte[] frame = Frame.tcp(A, B).bytes();
        refuses(() -> Dissection.of(Arrays.copyOf(frame, 13)), "ends inside its Ethernet header");
        lacks(() -> Dissection.of(Arrays.copyOf(frame, 30)).source(), "16 bytes into its IP header");
        lacks(() -> Dissection.of(Arrays.copyOf(frame, 44)).window(), "ends inside a header");
        lacks(() -> Dissection.of(frame).icmpType(), "is not ICMP");
        lacks(() -> Dissection.ofIp(Frame.tcp(A, B).ipBytes()).srcMac(), "is not an Ethernet frame");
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

    private static String hex(Frame frame) {
        return HexFormat.of().formatHex(frame.bytes());
    }

    private static void refuses(ThrowingCallable call, String message) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(message);
    }

    private static void lacks(ThrowingCallable call, String message) {
        assertThatIllegalStateException().isThrownBy(call).withMessageContaining(message);
    }
}
