package io.millrace.vm;

import static io.millrace.testkit.Frame.icmpError;
import static io.millrace.testkit.Frame.ping;
import static io.millrace.testkit.Frame.pong;
import static io.millrace.testkit.Frame.roce;
import static io.millrace.testkit.Frame.sctp;
import static io.millrace.testkit.Frame.tcp;
import static io.millrace.testkit.Frame.udp;
import static io.millrace.vm.Run.HOST;
import static io.millrace.vm.Run.HOST6;
import static io.millrace.vm.Run.OUTSIDE;
import static io.millrace.vm.Run.OUTSIDE6;
import static io.millrace.vm.Run.ROUTER;
import static io.millrace.vm.Run.ROUTER6;
import static io.millrace.vm.Run.SERVER;
import static io.millrace.vm.Run.SERVER6;
import static io.millrace.vm.Run.hex;
import static io.millrace.vm.Run.patched;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;

class RewriteTest {
    private static final List<BiFunction<String, String, Frame>> PROTOCOLS =
            List.of(Frame::tcp, Frame::udp, Frame::sctp, Frame::ping);

    private final Run out = Run.of("set ipv4.src 203.0.113.1", "set ipv6.src 2001:db8:1::1", "set src_port 61000");
    private final Run in = Run.of("set ipv4.dst 10.0.0.5", "set ipv6.dst fd00::5", "set dst_port 40000");

    @Test
    void oneProgramTranslatesEveryProtocolInBothFamilies() {
        for (var protocol : PROTOCOLS) {
            out.turns(
                    protocol.apply(HOST, SERVER).payload(5001),
                    protocol.apply(OUTSIDE, SERVER).payload(5001));
            out.turns(
                    protocol.apply(HOST6, SERVER6).vlans(7),
                    protocol.apply(OUTSIDE6, SERVER6).vlans(7));
        }
        out.leaves(Frame.arp());
    }

    @Test
    void anEchoIdIsThePortOfTheAskerAlone() {
        in.turns(pong(SERVER, OUTSIDE), pong(SERVER, HOST));
        in.turns(ping(SERVER, OUTSIDE), ping(SERVER, HOST));
        out.turns(pong(HOST6, SERVER6), pong(OUTSIDE6, SERVER6));
    }

    @Test
    void anEchoReplyOfNothingButZerosStillVerifies() {
        Run.of("set dst_port 0").turns(pong(SERVER, HOST), pong(SERVER, "10.0.0.5:0"));
    }

    @Test
    void anAbsentUdpChecksumStaysAbsent() {
        out.turns(udp(HOST, SERVER).noChecksum(), udp(OUTSIDE, SERVER).noChecksum());
    }

    @Test
    void aUdpChecksumThatComesToZeroIsSentAsOnes() {
        byte[] balancing =
                Arrays.copyOfRange(udp(OUTSIDE, SERVER).payload(new byte[2]).bytes(), 40, 42);
        assertThat(out.forwarded(udp(HOST, SERVER).payload(balancing))).containsSequence(hex("000a ffff"));
    }

    @Test
    void aTcpChecksumOfZeroIsUpdatedLikeAnyOther() {
        byte[] frame = tcp(HOST, SERVER).window(0).bytes();
        int window = (frame[50] & 0xff) << 8 | frame[51] & 0xff;
        assertThat(tcp(HOST, SERVER).window(window).bytes()).endsWith(0, 0, 0, 0);
        out.turns(tcp(HOST, SERVER).window(window), tcp(OUTSIDE, SERVER).window(window));
    }

    @Test
    void aCorruptPacketStaysCorrupt() {
        for (var protocol : PROTOCOLS) {
            byte[] sent = protocol.apply(HOST, SERVER).payload(40).bytes();
            byte[] expected = protocol.apply(OUTSIDE, SERVER).payload(40).bytes();
            assertThat(out.forwarded(patched(sent, 60, "ee"))).isEqualTo(patched(expected, 60, "ee"));
        }
    }

    @Test
    void paddingIsNoPartOfACrc() {
        out.turns(sctp(HOST, SERVER).padTo(90), sctp(OUTSIDE, SERVER).padTo(90));
    }

    @Test
    void aCutPacketGetsTheChecksumOfTheWholeOne() {
        for (var protocol : PROTOCOLS) {
            byte[] whole = protocol.apply(OUTSIDE, SERVER).payload(900).bytes();
            assertThat(out.cutTo(64).forwarded(protocol.apply(HOST, SERVER).payload(900)))
                    .isEqualTo(Arrays.copyOf(whole, 64));
        }
    }

    @Test
    void everyFragmentGetsTheAddressAndOnlyTheFirstThePort() {
        assertThat(udp(HOST, SERVER).payload(3000).fragments(1280).stream().map(out::forwarded))
                .containsExactlyElementsOf(udp(OUTSIDE, SERVER).payload(3000).fragments(1280));
        assertThat(udp(HOST6, SERVER6).payload(3000).fragments(1280).stream().map(out::forwarded))
                .containsExactlyElementsOf(udp(OUTSIDE6, SERVER6).payload(3000).fragments(1280));
    }

    @Test
    void aFragmentOfSctpCanKeepItsPortButNotChangeIt() {
        byte[] first = sctp(HOST, SERVER).payload(3000).fragments(1280).get(0);
        assertThat(Run.of("set src_port 40000").forwarded(first)).isEqualTo(first);
        Run.of("set src_port 61000").drops(first, DropReason.INCOMPLETE);
        Run.of("swap ipv4.id src_port").drops(first, DropReason.INCOMPLETE);
    }

    @Test
    void theNextStopOfASourceRouteIsNotInThePseudoHeader() {
        byte[] route = hex("0001 00000000 20010db8000000000000000000000099");
        in.turns(
                udp(SERVER6, OUTSIDE6).extension(43, route), udp(SERVER6, HOST6).extension(43, route));

        byte[] routed = udp(SERVER, HOST).ipOptions(hex("01 830704 c0000263")).bytes();
        byte[] after = Run.of("set ipv4.dst 192.0.2.1").forwarded(routed);
        assertThat(after).endsWith(Arrays.copyOfRange(routed, 34, routed.length));
    }

    @Test
    void anErrorIsTranslatedWithItsQuote() {
        for (var protocol : PROTOCOLS) {
            in.turns(
                    icmpError(
                            ROUTER,
                            OUTSIDE,
                            3,
                            4,
                            1400,
                            protocol.apply(OUTSIDE, SERVER).payload(9).ipBytes()),
                    icmpError(
                            ROUTER,
                            HOST,
                            3,
                            4,
                            1400,
                            protocol.apply(HOST, SERVER).payload(9).ipBytes()));
            in.turns(
                    icmpError(
                            ROUTER6,
                            OUTSIDE6,
                            2,
                            0,
                            1400,
                            protocol.apply(OUTSIDE6, SERVER6).ipBytes()),
                    icmpError(
                            ROUTER6,
                            HOST6,
                            2,
                            0,
                            1400,
                            protocol.apply(HOST6, SERVER6).ipBytes()));
        }
        out.turns(
                icmpError("10.0.0.1", SERVER, 11, 0, 0, udp(SERVER, HOST).ipBytes()),
                icmpError(OUTSIDE, SERVER, 11, 0, 0, udp(SERVER, OUTSIDE).ipBytes()));
    }

    @Test
    void aQuoteMayEndBeforeItsChecksum() {
        in.turns(
                icmpError(
                                ROUTER,
                                OUTSIDE,
                                11,
                                0,
                                0,
                                Arrays.copyOf(tcp(OUTSIDE, SERVER).ipBytes(), 28))
                        .padTo(99),
                icmpError(
                                ROUTER,
                                HOST,
                                11,
                                0,
                                0,
                                Arrays.copyOf(tcp(HOST, SERVER).ipBytes(), 28))
                        .padTo(99));
    }

    @Test
    void roceGetsANewIcrcAndThenANewUdpChecksum() {
        out.turns(
                roce(HOST, "198.51.100.7", 9).payload(4096),
                roce(OUTSIDE, "198.51.100.7", 9).payload(4096));
        out.turns(
                roce(HOST6, "2001:db8::2", 9).noChecksum(),
                roce(OUTSIDE6, "2001:db8::2", 9).noChecksum());
        Run.of("set roce.qp 77", "set roce.psn 5", "set ipv4.id 3", "set ip.ecn 3")
                .turns(
                        roce(HOST, ROUTER, 9),
                        roce(HOST, ROUTER, 77).seq(5).id(3).tos(3));
    }

    @Test
    void aCapturedCongestionNotificationGetsTheKnownIcrc() {
        byte[] captured = hex("45c2003c718c4000401191610a0011010a001201 000012b700280000 8100ffff4000011800000000"
                + "00000000000000000000000000000000 82fd002a");
        assertThat(Run.of("set ipv4.src 192.0.2.1", "set ipv4.dst 198.51.100.1")
                        .bareIp()
                        .forwarded(captured))
                .endsWith(hex("7913e23c"));
    }

    @Test
    void otherTrafficToTheRocePortKeepsItsPayload() {
        in.turns(udp(SERVER, "203.0.113.1:4791").payload(40), udp(SERVER, HOST).payload(40));
    }

    @Test
    void roceWithoutItsIcrcTakesOnlyTheChangesThatTheIcrcLeavesOut() {
        Frame send = roce(HOST, ROUTER, 9).payload(200);
        out.cutTo(100).drops(send, DropReason.INCOMPLETE);
        assertThat(Run.of("dec_ttl").cutTo(100).forwarded(send))
                .isEqualTo(Arrays.copyOf(send.ttl(63).bytes(), 100));
    }

    @Test
    void anInnerEditMovesEveryEnclosingChecksum() {
        Run.of("set ipv4.src@2 203.0.113.1", "set src_port@2 61000", "dec_ttl@2", "set tunnel.id@1 8")
                .turns(
                        tcp(HOST, SERVER).inGtpu(ROUTER, "192.0.2.1", 7).inGeneve(ROUTER6, "2001:db8::1", 9),
                        tcp(OUTSIDE, SERVER)
                                .ttl(63)
                                .inGtpu(ROUTER, "192.0.2.1", 8)
                                .inGeneve(ROUTER6, "2001:db8::1", 9));
    }

    @Test
    void aGreChecksumFollowsItsKeyAndItsPayload() {
        byte[] inner = udp(HOST, SERVER).noChecksum().ipBytes();
        byte[] gre = Arrays.copyOf(hex("a000 0800 0000 0000 00000007"), 12 + inner.length);
        System.arraycopy(inner, 0, gre, 12, inner.length);
        byte[] summed = Frame.ip(ROUTER, "192.0.2.1", 47)
                .payload(patched(gre, 4, "a827"))
                .bytes();
        assertThat(Dissection.of(summed).badChecksums()).isEmpty();

        Dissection after =
                Dissection.of(Run.of("set tunnel.id 9", "set src_port@1 1").forwarded(summed));
        assertThat(after.badChecksums()).isEmpty();
        assertThat(after.tunnelId()).isEqualTo(9);
        assertThat(after.inner().source()).isEqualTo("10.0.0.5:1");
    }

    @Test
    void narrowFieldsLeaveTheirNeighboursAlone() {
        Run run = Run.of("set ip.dscp 10", "set vlan.id 9", "set tcp.flags 0x12", "set ip.ttl 7", "set ipv4.df 1");
        run.turns(
                tcp(HOST, SERVER).tos(0xff).vlans(0xa001),
                tcp(HOST, SERVER).tos(43).vlans(0xa009).flags("SA").ttl(7).df());
        run.turns(udp(HOST6, SERVER6).tos(0xfd), udp(HOST6, SERVER6).tos(41).ttl(7));
        Run.of("set tunnel.id 5")
                .turns(
                        Frame.arp().inNvgre(ROUTER, ROUTER, 1).entropy(9),
                        Frame.arp().inNvgre(ROUTER, ROUTER, 5).entropy(9));
    }

    @Test
    void swapsAndCopiesMoveValuesBetweenFields() {
        Run.of("swap ipv6.src ipv6.dst", "swap src_port dst_port", "copy vlan.pcp ip.dscp", "copy ip.ttl@1 ip.ttl")
                .turns(
                        tcp(HOST6, SERVER6).vlans(0xa001),
                        tcp(SERVER6, HOST6).vlans(0xa001).tos(5 << 2));
    }

    @Test
    void operandsAreAsWideAsTheirField() {
        Run.of("set eth.src $0", "set ipv6.src $6", "set src_port $22", "set ip.dscp $24")
                .operands("0a0b0c0d0e0f 20010db8000100000000000000000001 ee48 c1")
                .turns(
                        udp(HOST6, SERVER6),
                        udp(OUTSIDE6, SERVER6).tos(4).macs("0a:0b:0c:0d:0e:0f", "02:00:00:00:00:02"));
    }

    @Test
    void theLastHopIsDroppedUnchanged() {
        Run hop = Run.of("dec_ttl");
        hop.turns(udp(HOST, SERVER).ttl(2), udp(HOST, SERVER).ttl(1));
        hop.drops(udp(HOST, SERVER).ttl(1), DropReason.TTL_EXPIRED);
        hop.drops(udp(HOST6, SERVER6).ttl(0), DropReason.TTL_EXPIRED);
    }

    @Test
    void aNewPortThatMakesATunnelRevealsItsInside() {
        Frame hidden = udp(HOST, SERVER).inVxlan(ROUTER, "192.0.2.1:8472", 7);
        Run.of("set dst_port 4789", "dec_ttl@1")
                .turns(hidden, udp(HOST, SERVER).ttl(63).inVxlan(ROUTER, "192.0.2.1", 7));
    }
}
