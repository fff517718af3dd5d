package io.millrace.parser;

import static io.millrace.parser.ParseStatus.BAD_FRAGMENT;
import static io.millrace.parser.ParseStatus.BAD_IP_HEADER;
import static io.millrace.parser.ParseStatus.BAD_TRANSPORT_HEADER;
import static io.millrace.parser.ParseStatus.TOO_MANY_VLANS;
import static io.millrace.parser.ParseStatus.TRUNCATED_ETHERNET;
import static io.millrace.parser.ParseStatus.TRUNCATED_IP;
import static io.millrace.parser.ParseStatus.TRUNCATED_TRANSPORT;
import static io.millrace.parser.ParseStatus.TRUNCATED_TUNNEL;
import static io.millrace.parser.Parsing.hex;
import static io.millrace.parser.Parsing.parse;
import static io.millrace.parser.Parsing.patch;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class ParseStatusTest {
    private static final Frame TCP = Frame.tcp("10.0.0.5:40000", "10.0.0.6:80");
    private static final Frame UDP = Frame.udp("10.0.0.5:40000", "10.0.0.6:53");
    private static final Frame UDP6 = Frame.udp("[fd00::5]:40000", "[fd00::6]:53");

    static Stream<Arguments> faults() {
        Frame longChain = UDP6;
        for (int count = 0; count < 17; count++) {
            longChain = longChain.extension(60, new byte[6]);
        }
        return Stream.of(
                fault("no bytes", TRUNCATED_ETHERNET, new byte[0]),
                fault("13 bytes", TRUNCATED_ETHERNET, Arrays.copyOf(TCP.bytes(), 13)),
                fault(
                        "a cut tag",
                        TRUNCATED_ETHERNET,
                        Arrays.copyOf(TCP.vlans(1).bytes(), 17)),
                fault("five tags", TOO_MANY_VLANS, TCP.vlans(1, 2, 3, 4, 5).bytes()),
                fault("a cut IPv4 header", TRUNCATED_IP, Arrays.copyOf(TCP.bytes(), 33)),
                fault("options past the end", TRUNCATED_IP, patch(TCP.bytes(), 14, "4f000040")),
                fault("a length past the end", TRUNCATED_IP, patch(TCP.bytes(), 16, "0029")),
                fault("a cut IPv6 header", TRUNCATED_IP, Arrays.copyOf(UDP6.bytes(), 53)),
                fault(
                        "a long extension",
                        TRUNCATED_IP,
                        patch(UDP6.extension(0, new byte[6]).bytes(), 55, "02")),
                fault("version 5", BAD_IP_HEADER, patch(TCP.bytes(), 14, "55")),
                fault("IPv6 under IPv4's type", BAD_IP_HEADER, patch(UDP6.bytes(), 12, "0800")),
                fault("a 16-byte header", BAD_IP_HEADER, patch(TCP.bytes(), 14, "44")),
                fault("a length under the header's", BAD_IP_HEADER, patch(TCP.bytes(), 16, "0013")),
                fault("17 extensions", BAD_IP_HEADER, longChain.bytes()),
                fault(
                        "a fragment of a fragment",
                        BAD_IP_HEADER,
                        UDP6.extension(44, hex("0001 00000007"))
                                .extension(44, hex("0001 00000007"))
                                .bytes()),
                fault("TCP at offset 1", BAD_FRAGMENT, patch(TCP.bytes(), 20, "0001")),
                fault(
                        "a fragment past 65,535",
                        BAD_FRAGMENT,
                        patch(UDP.payload(8).bytes(), 20, "1fff")),
                fault("TCP that ends in padding", TRUNCATED_TRANSPORT, patch(TCP.bytes(), 16, "0027")),
                fault("a tiny first fragment", TRUNCATED_TRANSPORT, patch(TCP.bytes(), 16, "001c 0001 2000")),
                fault("7 bytes of UDP", TRUNCATED_TRANSPORT, carrying(17, "00010002 000700")),
                fault("11 bytes of SCTP", TRUNCATED_TRANSPORT, carrying(132, "00010002 00000000 000000")),
                fault("4 bytes of ICMP", TRUNCATED_TRANSPORT, carrying(1, "08000000")),
                fault("a data offset of 4", BAD_TRANSPORT_HEADER, patch(TCP.bytes(), 46, "40")),
                fault("a data offset past the end", BAD_TRANSPORT_HEADER, patch(TCP.bytes(), 46, "60")),
                fault("a UDP length of 7", BAD_TRANSPORT_HEADER, patch(UDP.bytes(), 38, "0007")),
                fault("a UDP length past the end", BAD_TRANSPORT_HEADER, patch(UDP.bytes(), 38, "0009")),
                fault("a cut GRE key", TRUNCATED_TUNNEL, carrying(47, "20000800 0000")),
                fault("cut Geneve options", TRUNCATED_TUNNEL, carrying(17, "000117c1 00100000 01006558 00000700")),
                fault(
                        "a cut GTP extension",
                        TRUNCATED_TUNNEL,
                        carrying(17, "00010868 00000000 34ff0008 00000001 00000085 02000000")));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("faults")
    void aMalformedFrameGetsANamedStatus(String what, ParseStatus expected, byte[] frame) {
        assertThat(parse(frame).status()).as(what).isEqualTo(expected);
        assertThat(expected.isMalformed()).isTrue();
    }

    @Test
    void theHeadersBeforeAFaultCanBeRead() {
        Headers headers = parse(patch(TCP.inVxlan("192.0.2.1", "192.0.2.2", 7).bytes(), 64, "55"));

        assertThat(headers.status()).isEqualTo(BAD_IP_HEADER);
        assertThat(headers.group(0).tunnelId()).isEqualTo(7);
        assertThat(headers.group(1).hasEthernet()).isTrue();
        assertThat(headers.group(1).hasIp()).isFalse();
    }

    @Test
    void anInnerPacketCannotReachIntoTheOuterPadding() {
        byte[] frame = TCP.inIp("192.0.2.1", "192.0.2.2").padTo(200).bytes();

        assertThat(parse(patch(frame, 36, "0029")).status()).isEqualTo(TRUNCATED_IP);
    }

    static Stream<Arguments> limits() {
        Frame longChain = UDP6;
        for (int count = 0; count < 16; count++) {
            longChain = longChain.extension(60, new byte[6]);
        }
        byte[] arp = Frame.arp().bytes();
        return Stream.of(
                Arguments.of("a bare Ethernet header", Arrays.copyOf(arp, 14)),
                Arguments.of("a bare tag", Arrays.copyOf(Frame.arp().vlans(1).bytes(), 18)),
                Arguments.of("a bare IPv4 header", Arrays.copyOf(carrying(253, ""), 34)),
                Arguments.of(
                        "a bare IPv6 header",
                        Frame.ip("fd00::5", "fd00::6", 59).padTo(0).bytes()),
                Arguments.of(
                        "a bare extension",
                        Frame.ip("fd00::5", "fd00::6", 59)
                                .extension(60, new byte[6])
                                .bytes()),
                Arguments.of("16 extensions", longChain.bytes()),
                Arguments.of("TCP at offset 2", patch(TCP.bytes(), 20, "0002")),
                Arguments.of("a fragment that ends at 65,535", patch(carrying(253, "00000000 000000"), 20, "1fff")),
                Arguments.of("a bare GRE header of another protocol", carrying(47, "0000880b")),
                Arguments.of("seven bytes to VXLAN's port", carrying(17, "000112b5 000f0000 08000000 000007")),
                Arguments.of("a bare GTP header", carrying(17, "00010868 00100000 30ff0000 00000001")));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("limits")
    void aFrameOnTheSoundSideOfALimitIsSound(String what, byte[] frame) {
        assertThat(parse(frame).status().isMalformed()).as(what).isFalse();
    }

    /** What lies after the cut would parse, so only the bounds can refuse it. */
    @Test
    void aCaptureThatEndsInsideAHeaderIsTruncatedThere() {
        assertCutsGive(TRUNCATED_ETHERNET, TCP.vlans(1), 0, 18);
        assertCutsGive(TRUNCATED_IP, TCP.ipOptions(new byte[8]), 14, 42);
        assertCutsGive(TRUNCATED_IP, UDP6.extension(60, new byte[14]), 14, 70);
        assertCutsGive(TRUNCATED_TUNNEL, TCP.inGre("192.0.2.1", "192.0.2.2", 7), 34, 42);
        assertCutsGive(TRUNCATED_ETHERNET, TCP.inVxlan("192.0.2.1", "192.0.2.2", 7), 50, 64);
    }

    private static void assertCutsGive(ParseStatus status, Frame whole, int from, int to) {
        ByteBuffer memory = ByteBuffer.allocateDirect(256).put(whole.bytes());
        Burst burst = new Burst(1);
        Parser parser = new Parser();
        for (int kept = from; kept < to; kept++) {
            burst.setWireLength(burst.clear().add(memory, 0, kept), memory.position());
            parser.parse(burst);
            assertThat(parser.headers(0).status()).as("cut at %d", kept).isEqualTo(status);
        }
    }

    private static byte[] carrying(int protocol, String payload) {
        return Frame.ip("10.0.0.5", "10.0.0.6", protocol).payload(hex(payload)).bytes();
    }

    private static Arguments fault(String what, ParseStatus status, byte[] frame) {
        return Arguments.of(what, status, frame);
    }
}
