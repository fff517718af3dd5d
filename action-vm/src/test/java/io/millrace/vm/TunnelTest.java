package io.millrace.vm;

import static io.millrace.testkit.Frame.tcp;
import static io.millrace.testkit.Frame.udp;
import static io.millrace.vm.Run.HOST;
import static io.millrace.vm.Run.HOST6;
import static io.millrace.vm.Run.SERVER;
import static io.millrace.vm.Run.SERVER6;
import static io.millrace.vm.Run.hex;
import static io.millrace.vm.Run.patched;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.parser.TunnelType;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TunnelTest {
    private static final String LOCAL = "192.0.2.1";
    private static final String PEER = "192.0.2.2";
    private static final String MACS = " src_mac 02:00:00:00:00:01 dst_mac 02:00:00:00:00:02";
    private static final String ENDS = " src 192.0.2.1 dst 192.0.2.2" + MACS;
    private static final String ENDS6 = " src 2001:db8::1 dst 2001:db8::2" + MACS;
    private static final int TUNNEL_HEADER = 14 + 20 + 8;

    private final Frame inner = udp(HOST, SERVER).payload(7);
    private final Run vxlan = Run.of("wrap vxlan id 100" + ENDS);

    private int sourcePort(byte[] frame) {
        return Integer.parseInt(Dissection.of(vxlan.forwarded(frame)).source().replaceAll(".*:", ""));
    }

    @Test
    void vxlanOverIpv4HasDfAndNoUdpChecksum() {
        Frame expected = inner.inVxlan(LOCAL, PEER, 100)
                .entropy(sourcePort(inner.bytes()))
                .df()
                .id(0)
                .noChecksum();
        vxlan.turns(inner.padTo(60), expected);
        Run.of("wrap vxlan id 100 src 192.0.2.1 dst $0" + MACS)
                .operands("c0000202")
                .turns(inner, expected);
    }

    @ParameterizedTest
    @CsvSource({
        "vxlan id 7,7,50",
        "geneve id 7,7,50",
        "nvgre id 7,7,42",
        "gre,-1,24",
        "gre id 0xfffffffe,4294967294,28",
        "ipip,-1,20",
        "gtpu id 7,7,36",
        "gtpu id 0xfffffffe downlink_qfi 63,4294967294,44",
        "gtpu id 7 uplink_qfi 0,7,44"
    })
    void eachTypeCarriesBothFamiliesOverBoth(String tunnel, long id, int overhead) {
        for (String ends : List.of(ENDS, ENDS6)) {
            for (Frame frame : List.of(inner, tcp(HOST6, SERVER6).tos(0xb9).payload(3))) {
                byte[] wrapped = Run.of("wrap " + tunnel + ends).forwarded(frame);
                Dissection read = Dissection.of(wrapped);
                assertThat(wrapped).hasSize(frame.bytes().length + overhead + (ends.equals(ENDS) ? 0 : 20));
                assertThat(wrapped).endsWith(frame.ipBytes());
                assertThat(read.badChecksums()).isEmpty();
                assertThat(read.tunnelId()).isEqualTo(id);
                assertThat(read.tos()).isEqualTo(read.inner().tos() & 3);
                assertThat(Run.of("unwrap " + tunnel.split(" ", -1)[0], "pop_ethernet")
                                .forwarded(wrapped))
                        .isEqualTo(frame.ipBytes());
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"vxlan,0xdcba98", "geneve,0xdcba98", "nvgre,0xdcba98", "gre,0xfedcba98", "gtpu,0xfedcba98"})
    void anIdFromTheOperandsKeepsAsManyLowBitsAsTheTypeHas(String type, String kept) {
        for (String ends : List.of(ENDS, ENDS6)) {
            assertThat(Run.of("wrap " + type + " id $1" + ends)
                            .operands("00 fedcba98")
                            .forwarded(inner))
                    .isEqualTo(Run.of("wrap " + type + " id " + kept + ends).forwarded(inner));
        }
    }

    @Test
    void udpOverIpv6HasAChecksumWhichNeedsTheWholePacket() {
        Run wrap = Run.of("wrap vxlan id 1" + ENDS6);
        assertThat(Arrays.copyOfRange(wrap.forwarded(inner), 60, 62)).isNotEqualTo(new byte[2]);
        wrap.cutTo(60).drops(inner.payload(99), DropReason.INCOMPLETE);
        assertThat(vxlan.cutTo(60).on(inner.payload(99).bytes()).wireLength(0)).isEqualTo(50 + 42 + 99);
    }

    @Test
    void entropySpreadsFlowsAndKeepsEachTogether() {
        int[] ports = IntStream.range(1024, 1280)
                .map(port -> sourcePort(udp("10.0.0.5:" + port, SERVER).bytes()))
                .toArray();
        assertThat(IntStream.of(ports).distinct().count()).isGreaterThan(240);
        assertThat(IntStream.of(ports).min().orElseThrow()).isGreaterThanOrEqualTo(49_152);
        assertThat(sourcePort(inner.payload(99).ttl(3).id(9).bytes())).isEqualTo(sourcePort(inner.bytes()));
        for (Frame large : List.of(inner.payload(3000), udp(HOST6, SERVER6).payload(3000))) {
            assertThat(large.fragments(1280).stream().map(this::sourcePort).distinct())
                    .hasSize(1);
        }
    }

    @Test
    void whatCannotBeWrappedIsDroppedUnchanged() {
        vxlan.drops(inner.inIp(LOCAL, PEER).inIp(LOCAL, PEER), DropReason.TOO_DEEP);
        vxlan.drops(inner.payload(65_535 - 50 - 27), DropReason.TOO_BIG);
        vxlan.headroom(49).drops(inner.padTo(60), DropReason.NO_HEADROOM);
        vxlan.headroom(50).bareIp().drops(inner.ipBytes(), DropReason.MISSING_HEADER);
        Run.of("wrap gre" + ENDS).drops(Frame.arp(), DropReason.MISSING_HEADER);
    }

    @Test
    void nvgreCarriesNoTags() {
        assertThat(Run.of("wrap nvgre id 7" + ENDS, "unwrap nvgre").headroom(34).forwarded(inner.vlans(1, 2)))
                .isEqualTo(inner.bytes());
        Run.of("unwrap nvgre").drops(inner.vlans(1).inNvgre(PEER, LOCAL, 7), DropReason.WRONG_TUNNEL);
    }

    @Test
    void onlyTheNamedTunnelIsUnwrapped() {
        Run unwrap = Run.of("unwrap vxlan");
        unwrap.turns(inner.vlans(4).inVxlan(PEER, LOCAL, 7).vlans(9).padTo(200), inner.vlans(4));
        unwrap.drops(inner, DropReason.WRONG_TUNNEL);
        unwrap.drops(inner.inGeneve(PEER, LOCAL, 7), DropReason.WRONG_TUNNEL);
        unwrap.drops(patched(inner.inVxlan(PEER, LOCAL, 7).bytes(), TUNNEL_HEADER, "00"), DropReason.WRONG_TUNNEL);
    }

    /** RFC 6040, figure 4, by outer codepoint; -1 is a drop. */
    @ParameterizedTest
    @CsvSource({"0,0,0,0,-1", "1,1,1,1,3", "2,2,1,2,3", "3,3,3,3,3"})
    void ecnIsMergedOnTheWayOut(int ecn, int underNotEct, int underEct1, int underEct0, int underCe) {
        int[] merged = {underNotEct, underEct1, underEct0, underCe};
        for (int outer = 0; outer < 4; outer++) {
            for (Frame frame : List.of(inner, udp(HOST6, SERVER6))) {
                Frame wrapped = frame.tos(40 | ecn).inVxlan(PEER, LOCAL, 7).tos(outer);
                if (merged[outer] < 0) {
                    Run.of("unwrap vxlan").drops(wrapped, DropReason.ECN_NOT_CAPABLE);
                } else {
                    Run.of("unwrap vxlan").turns(wrapped, frame.tos(40 | merged[outer]));
                }
            }
        }
    }

    @Test
    void geneveOptionsAreWrittenAndThenJudged() {
        byte[] plain = Run.of("wrap geneve id 7 option 0xffff:1:0a0b0c0d option 0x0102:2:" + ENDS)
                .forwarded(inner);
        byte[] critical = Run.of("wrap geneve id 7 option 0xffff:0x81:" + ENDS).forwarded(inner);
        assertThat(plain).containsSequence(hex("0300 6558 000007 00 ffff0101 0a0b0c0d 01020200"));
        assertThat(critical).containsSequence(hex("0140 6558 000007 00 ffff8100"));

        Run unwrap = Run.of("unwrap geneve");
        assertThat(unwrap.forwarded(plain)).isEqualTo(inner.bytes());
        unwrap.drops(critical, DropReason.TUNNEL_OPTION);
        unwrap.drops(patched(critical, TUNNEL_HEADER + 1, "00"), DropReason.TUNNEL_OPTION);
        unwrap.drops(patched(plain, TUNNEL_HEADER, "43"), DropReason.TUNNEL_OPTION);
        unwrap.drops(patched(plain, TUNNEL_HEADER + 1, "80"), DropReason.TUNNEL_OPTION);
        unwrap.drops(patched(plain, TUNNEL_HEADER + 11, "09"), DropReason.TUNNEL_OPTION);
    }

    @Test
    void geneveIsDroppedIfItHasAChecksumAndThatIsWrong() {
        byte[] sound = Run.of("wrap geneve id 7 src 2001:db8::1 dst 2001:db8::2 src_mac 02:00:00:00:01:01"
                        + " dst_mac 02:00:00:00:01:fe")
                .forwarded(inner);
        int checksum = 14 + 40 + 6;
        byte[] otherVni = patched(sound, checksum + 6, "000008");
        byte[] unsummed = Run.of("wrap geneve id 7" + ENDS).forwarded(inner);

        Run unwrap = Run.of("unwrap geneve");
        assertThat(unwrap.forwarded(sound)).isEqualTo(inner.bytes());
        unwrap.drops(otherVni, DropReason.BAD_TRANSPORT_HEADER);
        unwrap.drops(patched(unsummed, TUNNEL_HEADER - 2, "0001"), DropReason.BAD_TRANSPORT_HEADER);
        assertThat(unwrap.forwarded(patched(otherVni, checksum, "0000"))).isEqualTo(inner.bytes());
        assertThat(unwrap.cutTo(sound.length - 1).forwarded(sound)).hasSize(inner.bytes().length - 1);
    }

    @Test
    void theBuilderWritesTheSameTunnelAsTheText() {
        Encapsulation outer = Encapsulation.of(TunnelType.GENEVE, "2001:db8::1", Value.operand(2))
                .id(7)
                .ttl(9)
                .option(1, 2, hex("0a0b0c0d"));
        Program built =
                Program.builder().clampMss(1400).checkMtu(1430).wrap(outer).build();
        assertThat(built.disassemble()).isEqualTo("""
                        clamp_mss 1400
                        check_mtu 1430
                        wrap geneve id 7 src 2001:db8::1 dst $2 ttl 9 option 0x0001:0x02:0a0b0c0d
                        """);
        assertThat(Program.assemble(built.disassemble())).isEqualTo(built);
        assertThat(built.operandBytes()).isEqualTo(18);
    }

    @Test
    void theMtuCountsTheIpPacketAlone() {
        Run.of("check_mtu 35").leaves(inner.vlans(1).padTo(64));
        Run.of("check_mtu 34").drops(inner, DropReason.TOO_BIG);
        Run.of("check_mtu 1").leaves(Frame.arp());
    }

    @Test
    void onlyALargerMssOnASynIsClamped() {
        Frame syn = tcp(HOST, SERVER).flags("S");
        Run clamp = Run.of("clamp_mss 1360");
        clamp.turns(syn.tcpOptions(hex("020405b4")), syn.tcpOptions(hex("02040550")));
        clamp.turns(syn.tcpOptions(hex("030307 020405b4")), syn.tcpOptions(hex("030307 02040550")));
        clamp.leaves(syn.tcpOptions(hex("02040218")));
        clamp.leaves(syn.tcpOptions(hex("0800 020405b4")));
        clamp.leaves(syn.flags("A").tcpOptions(hex("020405b4")));
        Run.of("clamp_mss@1 1360")
                .turns(
                        syn.tcpOptions(hex("01 020405b4")).inVxlan(LOCAL, PEER, 1),
                        syn.tcpOptions(hex("01 02040550")).inVxlan(LOCAL, PEER, 1));
    }

    @Test
    void congestionIsMarkedOnlyWhereItCanBeCarried() {
        Run.of("mark_ce").leaves(inner.tos(40));
        Run.of("mark_ce").turns(inner.tos(42), inner.tos(43));
        Run.of("mark_ce").turns(udp(HOST6, SERVER6).tos(1), udp(HOST6, SERVER6).tos(3));
    }

    @Test
    void aClampLooksOnlyAtOptionsAndMendsTheChecksumsAroundThem() {
        Frame syn = tcp(HOST, SERVER).flags("S");
        Run.of("clamp_mss 1360").leaves(syn.payload(hex("020405b4")));
        Run.of("clamp_mss@1 1360")
                .turns(
                        syn.tcpOptions(hex("020405b4")).inGeneve("fd00::1", "fd00::2", 1),
                        syn.tcpOptions(hex("02040550")).inGeneve("fd00::1", "fd00::2", 1));
        Run.of("clamp_mss@1 1360").leaves(syn.tcpOptions(hex("020405b4")));
    }

    @Test
    void vxlanGpeOfAnotherVersionOrForOamIsNotUnwrapped() {
        byte[] wrapped = inner.inVxlanGpe(LOCAL, PEER, 1).bytes();
        Run unwrap = Run.of("unwrap vxlan_gpe");
        assertThat(unwrap.forwarded(wrapped)).endsWith(inner.ipBytes());
        unwrap.drops(patched(wrapped, TUNNEL_HEADER, "1c"), DropReason.TUNNEL_OPTION);
        unwrap.drops(patched(wrapped, TUNNEL_HEADER, "0d"), DropReason.TUNNEL_OPTION);
    }
}
