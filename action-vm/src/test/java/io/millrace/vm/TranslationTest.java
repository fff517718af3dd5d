package io.millrace.vm;

import static io.millrace.parser.DropReason.UNTRANSLATABLE;
import static io.millrace.testkit.Frame.icmpError;
import static io.millrace.testkit.Frame.ping;
import static io.millrace.testkit.Frame.tcp;
import static io.millrace.testkit.Frame.udp;
import static io.millrace.vm.Run.HOST;
import static io.millrace.vm.Run.HOST6;
import static io.millrace.vm.Run.ROUTER;
import static io.millrace.vm.Run.ROUTER6;
import static io.millrace.vm.Run.SERVER;
import static io.millrace.vm.Run.hex;
import static io.millrace.vm.Run.patched;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.parser.DropReason;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Packets go from the server to the host, and errors quote those of the host. */
class TranslationTest {
    private static final String SERVER_AS_6 = "[2001:db8:64::c633:6407]:5000";
    private static final String ROUTER_AS_6 = "2001:db8:64::c633:64fe";
    private static final List<BiFunction<String, String, Frame>> PROTOCOLS =
            List.of(Frame::tcp, Frame::udp, Frame::sctp, Frame::ping, Frame::pong);

    private final Run toIpv6 = Run.of("to_ipv6 src 2001:db8:64::c633:6407 dst fd00::5 prefix 2001:db8:64::/96");
    private final Run toIpv4 =
            Run.of("to_ipv4 src $0 dst $4 prefix 2001:db8:64::/96").operands("c6336407 0a000005");
    private final byte[] quote4 = udp(HOST, SERVER).ttl(60).payload(5).ipBytes();
    private final byte[] quote6 = udp(HOST6, SERVER_AS_6).ttl(60).payload(5).ipBytes();

    private void becomesIpv4(Frame frame, Frame expected) {
        toIpv4.turns(frame, expected.id(Dissection.of(toIpv4.forwarded(frame)).id()));
    }

    @Test
    void eachProtocolCrossesBothWays() {
        for (var protocol : PROTOCOLS) {
            Frame v4 = protocol.apply(SERVER, HOST).tos(0xb9).ttl(9).vlans(3).payload(5);
            Frame v6 =
                    protocol.apply(SERVER_AS_6, HOST6).tos(0xb9).ttl(9).vlans(3).payload(5);
            toIpv6.turns(v4.ipOptions(hex("01010101")).padTo(99), v6);
            becomesIpv4(v6.extension(0, new byte[6]).extension(43, new byte[22]), v4);
        }
        toIpv6.leaves(udp(SERVER_AS_6, HOST6));
        toIpv4.leaves(Frame.arp());
    }

    @Test
    void roceGetsTheIcrcOfItsNewHeader() {
        toIpv6.turns(Frame.roce(SERVER, "10.0.0.5", 7).noChecksum(), Frame.roce(SERVER_AS_6, "fd00::5", 7));
        becomesIpv4(Frame.roce(SERVER_AS_6, "fd00::5", 7), Frame.roce(SERVER, "10.0.0.5", 7));
    }

    @Test
    void dfIsSetOnlyAbove1260Bytes() {
        becomesIpv4(udp(SERVER_AS_6, HOST6).payload(1232), udp(SERVER, HOST).payload(1232));
        becomesIpv4(
                udp(SERVER_AS_6, HOST6).payload(1233),
                udp(SERVER, HOST).payload(1233).df());
    }

    @Test
    void differentDatagramsGetDifferentIds() {
        assertThat(List.of("one", "two", "six").stream()
                        .map(text -> Dissection.of(
                                        toIpv4.forwarded(udp(SERVER_AS_6, HOST6).payload(text)))
                                .id()))
                .doesNotHaveDuplicates();
    }

    @Test
    void fragmentsKeepTheirIdsAndOffsets() {
        List<byte[]> v4 = udp(SERVER, HOST).payload(3000).id(77).fragments(1252);
        List<byte[]> v6 = udp(SERVER_AS_6, HOST6).payload(3000).id(77).fragments(1280);
        assertThat(v4.stream().map(toIpv6::forwarded)).containsExactlyElementsOf(v6);
        assertThat(v6.stream().map(toIpv4::forwarded)).containsExactlyElementsOf(v4);
    }

    @Test
    void aMissingUdpChecksumIsComputedIfTheWholeDatagramIsThere() {
        toIpv6.turns(
                udp(SERVER, HOST).payload(5).noChecksum(),
                udp(SERVER_AS_6, HOST6).payload(5));
        toIpv6.drops(
                udp(SERVER, HOST).payload(3000).noChecksum().fragments(1252).get(0), UNTRANSLATABLE);
        toIpv6.cutTo(60).drops(udp(SERVER, HOST).payload(99).noChecksum(), DropReason.INCOMPLETE);
    }

    @Test
    void whatHasNoEquivalentIsDroppedUnchanged() {
        toIpv6.drops(udp(SERVER, HOST).ipOptions(hex("830704 c0000263")), UNTRANSLATABLE);
        toIpv6.drops(Frame.ip(ROUTER, "10.0.0.5", 44).payload(8), UNTRANSLATABLE);
        toIpv6.drops(icmpError(ROUTER, HOST, 13, 0, 0, new byte[12]), UNTRANSLATABLE);
        ping(SERVER, HOST).payload(3000).fragments(1252).forEach(piece -> toIpv6.drops(piece, UNTRANSLATABLE));
        toIpv6.drops(patched(udp(SERVER, HOST).bytes(), 24, "0000"), DropReason.BAD_IP_HEADER);
        toIpv4.drops(udp(SERVER_AS_6, HOST6).extension(43, Arrays.copyOf(hex("0001"), 22)), UNTRANSLATABLE);
        toIpv4.drops(icmpError(ROUTER6, HOST6, 135, 0, 0, new byte[16]), UNTRANSLATABLE);
        byte[] nested = icmpError(HOST, SERVER, 3, 3, 0, quote4).ipBytes();
        toIpv6.drops(icmpError(ROUTER, HOST, 11, 0, 0, nested), UNTRANSLATABLE);
        toIpv6.headroom(19).drops(udp(SERVER, HOST), DropReason.NO_HEADROOM);
        toIpv6.headroom(39).drops(icmpError(ROUTER, HOST, 3, 3, 0, quote4), DropReason.NO_HEADROOM);
    }

    @ParameterizedTest
    @CsvSource({
        "3,0,0,1,0,0",
        "3,12,0,1,0,0",
        "3,13,0,1,1,0",
        "3,3,0,1,4,0",
        "3,2,0,4,1,6",
        "3,4,1400,2,0,1420",
        "3,4,576,2,0,1280",
        "3,4,0,2,0,1280",
        "11,1,0,3,1,0",
        "12,0,0x08000000,4,0,7",
        "12,2,0x11000000,4,0,24",
        "12,0,0x04000000,-1,0,0",
        "12,1,0,-1,0,0",
        "3,14,0,-1,0,0"
    })
    void errorsBecomeTheirIpv6Equivalents(int type, int code, int rest, int newType, int newCode, int newRest) {
        Frame error = icmpError(ROUTER, HOST, type, code, rest, quote4);
        if (newType < 0) {
            toIpv6.drops(error, UNTRANSLATABLE);
        } else {
            toIpv6.turns(error, icmpError(ROUTER_AS_6, HOST6, newType, newCode, newRest, quote6));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "1,0,0,3,1,0",
        "1,3,0,3,1,0",
        "1,1,0,3,10,0",
        "1,4,0,3,3,0",
        "2,0,1420,3,4,1400",
        "2,0,99999,3,4,65535",
        "3,1,0,11,1,0",
        "4,0,7,12,0,0x08000000",
        "4,0,39,12,0,0x10000000",
        "4,1,6,3,2,0",
        "4,0,2,-1,0,0",
        "4,0,40,-1,0,0",
        "4,2,0,-1,0,0",
        "1,5,0,-1,0,0"
    })
    void errorsBecomeTheirIpv4Equivalents(int type, int code, int rest, int newType, int newCode, int newRest) {
        Frame error = icmpError(ROUTER_AS_6, HOST6, type, code, rest, quote6);
        if (newType < 0) {
            toIpv4.drops(error, UNTRANSLATABLE);
        } else {
            int id = Dissection.of(toIpv4.forwarded(error)).quote().id();
            byte[] quote = udp(HOST, SERVER).ttl(60).payload(5).id(id).ipBytes();
            becomesIpv4(error, icmpError(ROUTER, HOST, newType, newCode, newRest, quote));
        }
    }

    @Test
    void aQuotedEchoOrShortSegmentIsTranslatedToo() {
        toIpv6.turns(
                icmpError(
                        ROUTER,
                        HOST,
                        11,
                        0,
                        0,
                        Arrays.copyOf(ping(HOST, SERVER).payload(56).ipBytes(), 28)),
                icmpError(
                        ROUTER_AS_6,
                        HOST6,
                        3,
                        0,
                        0,
                        Arrays.copyOf(ping(HOST6, SERVER_AS_6).payload(56).ipBytes(), 48)));
        toIpv6.turns(
                icmpError(
                        ROUTER, HOST, 11, 0, 0, Arrays.copyOf(tcp(HOST, SERVER).ipBytes(), 28)),
                icmpError(
                        ROUTER_AS_6,
                        HOST6,
                        3,
                        0,
                        0,
                        Arrays.copyOf(tcp(HOST6, SERVER_AS_6).ipBytes(), 48)));
    }

    @Test
    void aLongErrorIsCutToWhatCrossesAnyPath() {
        toIpv6.turns(
                icmpError(ROUTER, HOST, 3, 4, 0, udp(HOST, SERVER).payload(1473).ipBytes()),
                icmpError(
                        ROUTER_AS_6,
                        HOST6,
                        2,
                        0,
                        1492 + 20,
                        body(udp(HOST6, SERVER_AS_6).payload(1473), 1232, 1232, 0)));
        Frame error = icmpError(
                ROUTER_AS_6,
                HOST6,
                3,
                0,
                0,
                udp(HOST6, SERVER_AS_6).payload(1400).ipBytes());
        Frame quoted = udp(HOST, SERVER)
                .payload(1400)
                .df()
                .id(Dissection.of(toIpv4.forwarded(error)).quote().id());
        becomesIpv4(error, icmpError(ROUTER, HOST, 11, 0, 0, body(quoted, 1232, 1232, 0)));
    }

    /** The quoted datagram's payload; the padded quote and the extensions; what is kept of each, and the new padded size. */
    @ParameterizedTest
    @CsvSource({
        "5, 128, 12, 53, 12, 128", // a short datagram's padding shrinks
        "100, 128, 12, 148, 12, 152",
        "1400, 132, 13, 152, 13, 152",
        "1400, 1020, 300, 928, 300, 928", // the quote gives way first
        "1400, 128, 1200, 128, 1104, 128"
    })
    void extensionsReachIpv6(int payload, int padded, int extensions, int kept, int keptExtensions, int newPadded) {
        byte[] old = body(udp(HOST, SERVER).payload(payload), padded, padded, extensions);
        byte[] expected = body(udp(HOST6, SERVER_AS_6).payload(payload), kept, newPadded, keptExtensions);
        toIpv6.turns(
                icmpError(ROUTER, HOST, 11, 0, padded / 4 << 16, old),
                icmpError(ROUTER_AS_6, HOST6, 3, 0, newPadded / 8 << 24, expected));
    }

    @ParameterizedTest
    @CsvSource({"5, 128, 33, 128", "1100, 128, 108, 128", "1100, 160, 140, 140", "1100, 1104, 1020, 1020"})
    void extensionsReachIpv4(int payload, int padded, int kept, int newPadded) {
        byte[] old = body(udp(HOST6, SERVER_AS_6).payload(payload), padded, padded, 12);
        Frame error = icmpError(ROUTER_AS_6, HOST6, 1, 4, padded / 8 << 24, old);
        Frame quoted = udp(HOST, SERVER)
                .payload(payload)
                .id(Dissection.of(toIpv4.forwarded(error)).quote().id());
        becomesIpv4(error, icmpError(ROUTER, HOST, 3, 3, newPadded / 4 << 16, body(quoted, kept, newPadded, 12)));
    }

    @Test
    void tooBigHasNoRoomForExtensionsInIpv6() {
        toIpv6.turns(
                icmpError(
                        ROUTER,
                        HOST,
                        3,
                        4,
                        32 << 16 | 1400,
                        body(udp(HOST, SERVER).payload(1473), 128, 128, 12)),
                icmpError(
                        ROUTER_AS_6,
                        HOST6,
                        2,
                        0,
                        1420,
                        body(udp(HOST6, SERVER_AS_6).payload(1473), 148, 148, 0)));
    }

    /** The start of a datagram, padded with zeros, and then bytes that stand for extensions. */
    private static byte[] body(Frame datagram, int quotedBytes, int paddedBytes, int extensionBytes) {
        byte[] body = Arrays.copyOf(Arrays.copyOf(datagram.ipBytes(), quotedBytes), paddedBytes + extensionBytes);
        for (int i = 0; i < extensionBytes; i++) {
            body[paddedBytes + i] = (byte) (0x20 + i);
        }
        return body;
    }

    @Test
    void aMappedRouterKeepsItsAddress() {
        Program built = Program.builder()
                .toIpv6(
                        Value.of("2001:db8:64::c633:6407"),
                        Value.of("fd00::5"),
                        "2001:db8:64::/96",
                        1500,
                        Map.of(ROUTER, "2001:db8::fe", "192.0.2.1", "2001:db8::1"))
                .build();
        assertThat(built.disassemble()).contains("map 192.0.2.1=2001:db8::1," + ROUTER + "=2001:db8::fe");
        assertThat(Program.assemble(built.disassemble())).isEqualTo(built);
        new Run(built)
                .turns(icmpError(ROUTER, HOST, 11, 0, 0, quote4), icmpError("2001:db8::fe", HOST6, 3, 0, 0, quote6));
    }

    @ParameterizedTest
    @CsvSource({
        "10.0.0.1, expected a pair",
        "::1=10.0.0.1, from an IPv4 address",
        "'10.0.0.1=::2,10.0.0.1=::3', mapped twice"
    })
    void aBadMapIsNamed(String map, String message) {
        assertThatThrownBy(() -> Program.assemble("to_ipv6 src $0 dst $16 map " + map))
                .hasMessageContaining(message);
    }

    @Test
    void aRouterOutsideThePrefixSpeaksAsTheFarEnd() {
        assertThat(Dissection.of(toIpv4.forwarded(icmpError(ROUTER6, HOST6, 3, 0, 0, quote6)))
                        .source())
                .isEqualTo("198.51.100.7");
    }

    /** RFC 6052, 2.4. */
    @ParameterizedTest
    @CsvSource({
        "2001:db8::/32,2001:db8:c000:221::",
        "2001:db8:100::/40,2001:db8:1c0:2:21::",
        "2001:db8:122::/48,2001:db8:122:c000:2:2100::",
        "2001:db8:122:300::/56,2001:db8:122:3c0:0:221::",
        "2001:db8:122:344::/64,2001:db8:122:344:c0:2:2100::",
        "2001:db8:122:344::/96,2001:db8:122:344::c000:221"
    })
    void aRoutersAddressIsEmbeddedUnderEveryPrefixLength(String prefix, String embedded) {
        Frame v6 = icmpError(embedded, HOST6, 3, 0, 0, quote6);
        Run.of("to_ipv6 src 2001:db8:64::c633:6407 dst fd00::5 prefix " + prefix)
                .turns(icmpError("192.0.2.33", HOST, 11, 0, 0, quote4), v6);
        Program back = Program.builder()
                .toIpv4(Value.of("198.51.100.7"), Value.of("10.0.0.5"), prefix)
                .build();
        assertThat(Dissection.of(new Run(back).forwarded(v6)).source()).isEqualTo("192.0.2.33");
    }

    @Test
    void anMtuIsKeptByTheTextAndTheBuilderIfIpv6AllowsIt() {
        Program built = Program.builder()
                .toIpv6(Value.operand(0), Value.operand(16), null, 1500)
                .toIpv4(Value.operand(0), Value.operand(4), null, 1280)
                .build();

        assertThat(built.disassemble()).contains("to_ipv6 src $0 dst $16 mtu 1500", "to_ipv4 src $0 dst $4 mtu 1280");
        assertThat(Program.assemble(built.disassemble())).isEqualTo(built);
        assertThatThrownBy(() -> Program.assemble("to_ipv4 src $0 dst $4 mtu 1279"))
                .hasMessageContaining("1280 to 65535");
    }

    @Test
    void udpOverIpv6WithoutAChecksumIsNotMadeValidUnlessItIsATunnels() {
        toIpv4.drops(udp(SERVER_AS_6, HOST6).noChecksum(), DropReason.BAD_TRANSPORT_HEADER);

        Frame tunnelled = udp(HOST, SERVER)
                .inVxlan("2001:db8:64::c633:6407", "fd00::5", 7)
                .noChecksum();
        assertThat(Dissection.of(toIpv4.forwarded(tunnelled)).source()).startsWith("198.51.100.7");
    }
}
