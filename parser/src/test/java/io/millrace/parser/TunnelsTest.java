package io.millrace.parser;

import static io.millrace.parser.Parsing.join;
import static io.millrace.parser.Parsing.parse;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TunnelsTest {
    private static final Frame INNER = Frame.tcp("10.0.0.5:40000", "10.0.0.6:80");
    private static final Frame INNER6 = Frame.tcp("[fd00::5]:40000", "[fd00::6]:80");

    @ParameterizedTest
    @CsvSource({
        "udp, 4789, 08000000 abcdef00,                   ethernet, VXLAN,     0xabcdef",
        "udp, 4789, 88401234 00000700,                   ethernet, VXLAN,     7",
        "udp, 4790, 0c000001 00000700,                   ipv4,     VXLAN_GPE, 7",
        "udp, 4790, 0c000002 00000700,                   ipv6,     VXLAN_GPE, 7",
        "udp, 4790, 0c000003 ffffff00,                   ethernet, VXLAN_GPE, 0xffffff",
        "udp, 4790, 08000000 00000700,                   ethernet, VXLAN_GPE, 7",
        "udp, 6081, 00006558 00000000,                   ethernet, GENEVE,    0",
        "udp, 6081, 024086dd 00000900 01028001 00000000, ipv6,     GENEVE,    9",
        "udp, 2152, 30ff0028 fffffffe,                   ipv4,     GTPU,      0xfffffffe",
        "udp, 2152, 32ff0040 00000005 00010085,          ipv6,     GTPU,      5",
        "udp, 2152, 34ff0034 00000005 00000085 01100940 01000000, ipv4, GTPU, 5",
        "udp, 2152, 34ff0030 fffffffe 00000085 01000900, ipv4, GTPU, 0xfffffffe",
        "udp, 2152, 34ff0048 00000005 00000085 02008920 00000000, ipv6, GTPU, 5",
        "ip,  47,   00000800,                            ipv4,     GRE,       -1",
        "ip,  47,   00006558,                            ethernet, GRE,       -1",
        "ip,  47,   b00086dd 00000000 80000001 00000009, ipv6,     GRE,       0x80000001",
        "ip,  47,   20006558 fedcba98,                   ethernet, NVGRE,     0xfedcba98",
        "ip,  4,    '',                                  ipv4,     IPIP,      -1",
        "ip,  41,   '',                                  ipv6,     IPIP,      -1"
    })
    void aTunnelIsDescendedInto(String over, int number, String header, String payload, TunnelType type, long id) {
        Headers headers = parse(wrap(over, number, header, payload).bytes());

        assertThat(headers.status()).isEqualTo(ParseStatus.OK);
        assertThat(headers.groupCount()).isEqualTo(2);
        assertThat(headers.group(0).tunnel()).isEqualTo(type);
        assertThat(headers.group(0).tunnelId()).isEqualTo(id);
        assertThat(headers.group(1).hasEthernet()).isEqualTo(payload.equals("ethernet"));
        assertThat(headers.group(1).dstPort()).isEqualTo(80);
    }

    @ParameterizedTest
    @CsvSource({
        "udp, 8472, 08000000 00000700, VXLAN on another port",
        "udp, 4790, 0c000004 00000700, NSH in GPE",
        "udp, 6081, 00008847 00000700, MPLS in Geneve",
        "udp, 2152, 30010028 00000005, a GTP echo",
        "udp, 2152, 48ff0028 00000005, GTP version 2",
        "udp, 6080, 00040000,          GUE",
        "ip,  47,   200088be 00000007, ERSPAN",
        "ip,  47,   20010800 00000007, GRE version 1"
    })
    void anyOtherEncapsulationIsPayload(String over, int number, String header, String what) {
        Headers headers = parse(wrap(over, number, header, "ipv4").bytes());

        assertThat(headers.status()).as(what).isEqualTo(ParseStatus.OK);
        assertThat(headers.groupCount()).as(what).isOne();
        assertThat(headers.group(0).tunnel()).isEqualTo(TunnelType.NONE);
        assertThat(headers.group(0).tunnelId()).isEqualTo(HeaderGroup.ABSENT);
    }

    @Test
    void aThirdGroupThatIsATunnelIsTooDeepButKeepsItsId() {
        Frame three = INNER.inGre("10.1.0.1", "10.1.0.2", 3).inVxlan("10.2.0.1", "10.2.0.2", 2);
        Headers four = parse(three.inGeneve("fd00::1", "fd00::2", 1).bytes());

        assertThat(parse(three.bytes()).status()).isEqualTo(ParseStatus.OK);
        assertThat(four.status()).isEqualTo(ParseStatus.TOO_DEEP);
        assertThat(four.status().isMalformed()).isFalse();
        assertThat(four.groupCount()).isEqualTo(3);
        assertThat(four.innermost().tunnelId()).isEqualTo(3);
    }

    @Test
    void aFragmentIsNeverDescendedInto() {
        Frame large = INNER.payload(2000);
        for (Frame outer : new Frame[] {large.inVxlan("10.1.0.1", "10.1.0.2", 7), large.inGre("fd00::1", "fd00::2")}) {
            Headers first = parse(outer.fragments(1280).get(0));

            assertThat(first.groupCount()).isOne();
            assertThat(first.group(0).tunnel()).isEqualTo(TunnelType.NONE);
        }
    }

    @Test
    void innerOffsetsCountFromTheStartOfTheFrame() {
        Headers headers = parse(
                INNER.vlans(5).padTo(70).inVxlan("10.1.0.1", "10.1.0.2", 7).bytes());

        assertThat(headers.group(0).tunnelOffset()).isEqualTo(42);
        assertThat(headers.group(0).payloadOffset()).isEqualTo(50);
        assertThat(headers.group(1).ethernetOffset()).isEqualTo(50);
        assertThat(headers.group(1).transportOffset()).isEqualTo(88);
        assertThat(headers.group(1).payloadLength()).isZero();
    }

    private static Frame wrap(String over, int number, String header, String payload) {
        Frame outer = over.equals("udp")
                ? Frame.udp("192.0.2.1:50000", "192.0.2.2:" + number)
                : Frame.ip("192.0.2.1", "192.0.2.2", number);
        byte[] inner = switch (payload) {
            case "ethernet" -> INNER.bytes();
            case "ipv4" -> INNER.ipBytes();
            default -> INNER6.ipBytes();
        };
        return outer.payload(join(header, inner));
    }
}
