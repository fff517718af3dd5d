package io.millrace.policy;

import static io.millrace.policy.Overlay.HOST6;
import static io.millrace.policy.Overlay.SERVER;
import static io.millrace.policy.Overlay.address;
import static io.millrace.policy.Overlay.fromPeer;
import static io.millrace.policy.Overlay.port;
import static io.millrace.policy.Overlay.vxlan;
import static io.millrace.testkit.Frame.icmpError;
import static io.millrace.testkit.Frame.ping;
import static io.millrace.testkit.Frame.pong;
import static io.millrace.testkit.Frame.sctp;
import static io.millrace.testkit.Frame.tcp;
import static io.millrace.testkit.Frame.udp;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.engine.Match;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class Nat64Test {
    private static final String PREFIX = "2001:db8:64::/96";
    private static final String POOL = "203.0.113.1";
    private static final Nat64 NAT = Nat64.of(PREFIX, POOL);
    private static final Nat64 ONE_PORT = NAT.ports(61000, 61000);
    private static final String MAPPED = POOL + ":61000";
    private static final String SERVER_AS_6 = "[2001:db8:64::c633:6407]:5000";
    private static final String OTHER6 = "[fd00::6]:40000";
    private static final String ROUTER = "198.51.100.254";
    private static final Frame REQUEST = udp(HOST6, SERVER_AS_6).payload("request");

    @RegisterExtension
    final Border border = new Border();

    @Test
    void tcpUdpAndSctpCrossBothWaysAndLoseAHop() {
        border.start(ONE_PORT);
        for (BiFunction<String, String, Frame> protocol :
                List.<BiFunction<String, String, Frame>>of(Frame::tcp, Frame::udp, Frame::sctp)) {
            Border.Outcome sent =
                    border.out(protocol.apply(HOST6, SERVER_AS_6).payload(12).tos(0xb9));
            sent.is(
                    "wan",
                    protocol.apply(MAPPED, SERVER)
                            .payload(12)
                            .tos(0xb9)
                            .ttl(63)
                            .id(sent.only("wan").id()));
            border.in(protocol.apply(SERVER, MAPPED).payload(8).tos(0x2a))
                    .is(
                            "lan",
                            protocol.apply(SERVER_AS_6, HOST6)
                                    .payload(8)
                                    .tos(0x2a)
                                    .ttl(63));
        }
        assertThat(border.counters().slowPath()).isLessThanOrEqualTo(6);
    }

    @Test
    void hostsThatPingWithOneIdGetOneEach() {
        border.start(NAT);
        String first = border.out(ping(HOST6, SERVER_AS_6)).only("wan").source();
        Dissection second = border.out(ping(OTHER6, SERVER_AS_6)).only("wan");
        assertThat(first).isEqualTo(POOL + ":40000").isNotEqualTo(second.source());
        assertThat(second.icmpType()).isEqualTo(8);
        border.in(pong(SERVER, first)).is("lan", pong(SERVER_AS_6, HOST6).ttl(63));
        border.in(pong(SERVER, second.source()))
                .is("lan", pong(SERVER_AS_6, OTHER6).ttl(63));
    }

    @Test
    void anEndpointKeepsItsMappingForEveryServerAndOnlyRepliesComeIn() {
        border.start(NAT.ports(1024, 2047));
        String mapped = border.out(REQUEST).only("wan").source();
        assertThat(port(mapped)).isBetween(1024, 2047);
        assertThat(border.out(udp(HOST6, "[2001:db8:64::c633:6408]:53"))
                        .only("wan")
                        .source())
                .isEqualTo(mapped);
        border.in(udp("198.51.100.9:5000", mapped)).isDropped(DropReason.NO_CONNECTION);
        border.change(engine -> engine.port("lan").replace(Acl.denyIn(), NAT));
        assertThat(border.in(udp(SERVER, mapped)).only("lan").destination()).isEqualTo(HOST6);
    }

    @Test
    void withNoPortLeftTheSenderIsTold() {
        border.start(ONE_PORT);
        border.out(REQUEST);
        Border.Outcome refused = border.out(udp(OTHER6, SERVER_AS_6));
        assertThat(refused.drop()).isEqualTo("nat-ports-exhausted");
        assertThat(refused.only("lan").quote().source()).isEqualTo(OTHER6);

        border.start(NAT.portsPerSource(1));
        border.out(REQUEST);
        assertThat(border.out(udp("[fd00::5]:40001", SERVER_AS_6)).drop()).isEqualTo("nat-source-limit");
    }

    @Test
    void itSharesAPoolWithSnatButNeverAPort() {
        border.start(Snat.to(POOL), NAT);
        assertThat(border.out(udp("10.0.0.5:40000", SERVER)).only("wan").source())
                .isEqualTo(POOL + ":40000");
        String mapped = border.out(REQUEST).only("wan").source();
        assertThat(border.in(udp(SERVER, mapped)).only("lan").destination()).isEqualTo(HOST6);
    }

    @Test
    void whatIsNeitherForThePrefixNorForThePoolPasses() {
        border.start(NAT);
        for (Frame frame : List.of(udp(HOST6, "[2001:db8:7::7]:1"), udp("10.0.0.5:1", SERVER), Frame.arp())) {
            border.out(frame).is("wan", frame);
            border.in(frame).is("lan", frame);
        }
    }

    @Test
    void whatHasNoEquivalentIsDroppedAndLeavesTheRestOfItsBurstAlone() {
        border.start(NAT);
        byte[] good = REQUEST.bytes();
        Border.Outcome alone = border.from("lan", good);
        for (Frame bad : List.of(
                icmpError(HOST6, SERVER_AS_6, 135, 0, 0, new byte[16]),
                pong(HOST6, SERVER_AS_6),
                udp("[2001:db8:64::a00:5]:1", SERVER_AS_6))) {
            Border.Outcome outcome = border.once("lan", bad.bytes(), good, bad.bytes());
            assertThat(outcome).isEqualTo(new Border.Outcome(alone.sent(), "untranslatable"));
        }
    }

    @Test
    void theSenderOfAnUntranslatablePacketIsToldWhy() {
        Frame esp = Frame.ip(HOST6, SERVER_AS_6, 50).payload(20);
        Frame inboundEsp = Frame.ip(SERVER, POOL, 50).payload(20);
        Frame routed = REQUEST.extension(0, new byte[6]).extension(43, Arrays.copyOf(new byte[] {4, 1}, 22));
        Frame routedReply = udp(SERVER, MAPPED).ipOptions(new byte[] {(byte) 131, 7, 4, 10, 0, 0, 1});
        Frame toGroup = udp(HOST6, "[2001:db8:64::ef00:1]:1");
        border.start(ONE_PORT.address("fd00::1", "203.0.113.64"));
        border.out(REQUEST);

        assertThat(border.out(esp).answer("lan", esp)).isEqualTo("fd00::1 1/4 0");
        assertThat(border.in(inboundEsp).answer("wan", inboundEsp)).isEqualTo("203.0.113.64 3/2 0");
        assertThat(border.out(routed).answer("lan", routed)).isEqualTo("fd00::1 4/0 51");
        assertThat(border.in(routedReply).answer("wan", routedReply)).isEqualTo("203.0.113.64 3/5 0");
        assertThat(border.out(toGroup).answer("lan", toGroup)).isEqualTo("fd00::1 1/1 0");
        assertThat(border.out(esp).drop()).isEqualTo("untranslatable");

        border.start(ONE_PORT);
        assertThat(border.out(esp).answer("lan", esp)).isEqualTo(address(SERVER_AS_6) + " 1/4 0");
    }

    @Test
    void martiansAreDroppedInSilence() {
        border.start(Snat.to("2001:db8:1::1"), NAT.address("fd00::1"));
        for (String source : List.of("::", "::1", "fe80::5", "ff05::1")) {
            border.out(udp("[" + source + "]:1", SERVER_AS_6)).isDropped(DropReason.MARTIAN);
        }
        for (String server : List.of("0.0.0.1", "127.0.0.1", "169.254.0.1", "224.0.0.1", "255.255.255.255")) {
            border.out(udp(HOST6, "[2001:db8:64::" + server + "]:1")).isDropped(DropReason.MARTIAN);
        }
        border.out(REQUEST).only("wan");
        border.out(REQUEST.macs("02:00:00:00:00:05", "33:33:00:00:00:01")).isDropped(DropReason.MARTIAN);
    }

    @Test
    void aLongErrorWithDfIsCutAndNotHeldToTheMtu() {
        border.start(ONE_PORT.mtu(1500));
        border.out(REQUEST);
        byte[] quote = Arrays.copyOf(REQUEST.payload(1444).ipBytes(), 1232);
        border.in(icmpError(
                                SERVER,
                                POOL,
                                3,
                                3,
                                0,
                                udp(MAPPED, SERVER).payload(1444).ipBytes())
                        .df())
                .is("lan", icmpError(SERVER_AS_6, HOST6, 1, 4, 0, quote).ttl(63));
    }

    @Test
    void tooBigComesFromTheTranslatorsAddress() {
        border.start(ONE_PORT.mtu(1500).address("fd00::1", "203.0.113.64"));
        border.out(REQUEST);
        Frame large = udp(SERVER, MAPPED).payload(1453).df();
        assertThat(border.in(large).answer("wan", large)).isEqualTo("203.0.113.64 3/4 1480");
    }

    @Test
    void theWellKnownPrefixReachesOnlyGlobalAddresses() {
        border.start(Nat64.of("64:ff9b::/96", POOL));
        for (String hidden : List.of(
                "10.1.2.3",
                "100.64.0.1",
                "172.31.0.1",
                "192.0.0.8",
                "192.0.2.33",
                "192.168.0.1",
                "198.19.0.1",
                "198.51.100.7",
                "203.0.113.9")) {
            Frame call = udp(HOST6, "[64:ff9b::" + hidden + "]:1");
            assertThat(border.out(call).answer("lan", call)).endsWith(" 1/1 0");
        }
        for (String global : List.of("172.32.0.1", "100.128.0.1", "192.0.0.9")) {
            assertThat(border.out(udp(HOST6, "[64:ff9b::" + global + "]:1"))
                            .only("wan")
                            .destination())
                    .isEqualTo(global + ":1");
        }
        byte[] quote = udp(POOL + ":40000", "172.32.0.1:1").ipBytes();
        assertThat(border.in(icmpError("10.9.9.9", POOL, 11, 0, 0, quote))
                        .only("lan")
                        .source())
                .isEqualTo("64:ff9b::ac20:1");
        assertThat(border.in(icmpError("11.9.9.9", POOL, 11, 0, 0, quote))
                        .only("lan")
                        .source())
                .isEqualTo("64:ff9b::b09:909");
    }

    @Test
    void hostsThatCallEachOthersMappingsGetThrough() {
        border.start(NAT);
        String poolAs6 = "[2001:db8:64::cb00:7101]";
        border.out(udp(HOST6, poolAs6 + ":40001")).isDropped(DropReason.NO_CONNECTION);
        border.out(udp("[fd00::6]:40001", poolAs6 + ":40000"))
                .is("lan", udp(poolAs6 + ":40001", HOST6).ttl(62));
        border.out(udp(HOST6, poolAs6 + ":40001"))
                .is("lan", udp(poolAs6 + ":40000", "[fd00::6]:40001").ttl(62));
    }

    @Test
    void aLastHopIsDroppedAndReportedOnlyFromAnAddress() {
        border.start(ONE_PORT);
        border.out(REQUEST.ttl(1)).isDropped(DropReason.TTL_EXPIRED);
        border.out(REQUEST).only("wan");
        border.in(udp(SERVER, MAPPED).ttl(1)).isDropped(DropReason.TTL_EXPIRED);

        border.start(ONE_PORT.address("fd00::1", POOL));
        Frame inbound = udp(SERVER, MAPPED).ttl(1);
        Dissection toHost = border.out(REQUEST.ttl(1)).only("lan");
        border.out(REQUEST).only("wan");
        Dissection toServer = border.in(inbound).only("wan");
        assertThat(List.of(toHost.source(), toHost.icmpType(), toServer.source(), toServer.icmpType()))
                .isEqualTo(List.of("fd00::1", 3, POOL, 11));
        assertThat(toHost.payload()).isEqualTo(REQUEST.ttl(1).ipBytes());
        assertThat(toServer.payload()).isEqualTo(inbound.ipBytes());
    }

    @Test
    void errorsFollowTheirConnectionBothWaysAndStrayOnesAreDropped() {
        border.start(ONE_PORT);
        Frame fromOutside =
                icmpError(ROUTER, POOL, 3, 4, 1400, tcp(MAPPED, SERVER).ttl(60).ipBytes());
        Frame fromInside = icmpError(
                "2001:db8:64::1", SERVER_AS_6, 1, 4, 0, tcp(SERVER_AS_6, HOST6).ipBytes());
        border.in(fromOutside).isDropped(DropReason.NO_CONNECTION);
        border.out(icmpError(
                        HOST6, SERVER_AS_6, 1, 4, 0, tcp(SERVER_AS_6, HOST6).ipBytes()))
                .isDropped(DropReason.NO_CONNECTION);

        border.out(tcp(HOST6, SERVER_AS_6));
        byte[] quote = tcp(HOST6, SERVER_AS_6).ttl(60).ipBytes();
        border.in(fromOutside)
                .is(
                        "lan",
                        icmpError("2001:db8:64::c633:64fe", HOST6, 2, 0, 1420, quote)
                                .ttl(63));
        Dissection sent = border.out(fromInside).only("wan");
        assertThat(List.of(sent.source(), sent.quote().source(), sent.quote().destination()))
                .containsExactly(POOL, SERVER, MAPPED);
    }

    @Test
    void anErrorAboutAnEchoGetsItsIdBack() {
        border.start(ONE_PORT);
        border.out(ping(HOST6, SERVER_AS_6));
        Dissection error = border.in(
                        icmpError(ROUTER, POOL, 11, 0, 0, ping(MAPPED, SERVER).ipBytes()))
                .only("lan");
        assertThat(error.payload()).isEqualTo(ping(HOST6, SERVER_AS_6).ipBytes());
    }

    @Test
    void fragmentsFollowTheirFirstAndHostsIdsAreKeptApart() {
        border.start(NAT);
        int[] ids = new int[2];
        for (int host = 0; host < 2; host++) {
            String source = "[fd00::%d]:%d".formatted(5 + host, 40000 + host);
            List<byte[]> pieces =
                    udp(source, SERVER_AS_6).payload(2000).id(0x50077).fragments(1280);
            List<Dissection> sent =
                    border.once("lan", pieces.get(1), pieces.get(0)).on("wan");
            ids[host] = sent.get(0).id();
            assertThat(sent).map(Dissection::id).containsExactly(ids[host], ids[host]);
            assertThat(sent)
                    .noneMatch(Dissection::df)
                    .map(piece -> address(piece.source()))
                    .containsOnly(POOL);
        }
        assertThat(ids[0]).isEqualTo(0x77).isNotEqualTo(ids[1]);

        List<byte[]> replies = udp(SERVER, POOL + ":40000").payload(2000).id(9).fragments(1252);
        List<byte[]> expected =
                udp(SERVER_AS_6, HOST6).payload(2000).id(9).ttl(63).fragments(1280);
        assertThat(border.once("wan", replies.get(0), replies.get(1)).bytesOn("lan"))
                .containsExactlyElementsOf(expected);
    }

    @Test
    void aLargeReplyIsSplitWithoutDfAndReportedWithIt() {
        border.start(ONE_PORT.mtu(1500));
        border.out(REQUEST);
        Frame large = udp(SERVER, MAPPED).payload(1453).id(9);
        assertThat(border.in(large).bytesOn("lan"))
                .containsExactlyElementsOf(
                        udp(SERVER_AS_6, HOST6).payload(1453).id(9).ttl(63).fragments(1280));
        border.in(large.payload(1452).df())
                .is("lan", udp(SERVER_AS_6, HOST6).payload(1452).ttl(63));
        Dissection error = border.in(large.df()).only("wan");
        assertThat(error.restOfHeader()).isEqualTo(1480);
        assertThat(large.df().ipBytes()).startsWith(error.payload());
    }

    @Test
    void aTunnelsMtuReachesTheHostInIpv6Terms() {
        border.start(ONE_PORT, vxlan().build());
        assertThat(border.out(REQUEST.payload(1422)).only("wan").inner().source())
                .isEqualTo(MAPPED);
        Dissection error = border.out(REQUEST.payload(1423)).only("lan");
        assertThat(List.of(error.icmpType(), error.restOfHeader(), error.quote().source()))
                .isEqualTo(List.of(2, 1470, HOST6));
        border.in(fromPeer(udp(SERVER, MAPPED)))
                .is("lan", udp(SERVER_AS_6, HOST6).ttl(63));
    }

    @Test
    void laterLayersSeeIpv4AndTheirAnswersAreTranslated() {
        Acl acl = Acl.builder()
                .out(Acl.Action.REJECT, Match.any().dst("198.51.100.0/24").proto("tcp"))
                .out(Acl.Action.DENY, Match.any().proto("icmp").icmpType(8))
                .build();
        border.start(NAT, acl);
        Dissection reset = border.out(tcp(HOST6, SERVER_AS_6).flags("S")).only("lan");
        assertThat(List.of(reset.source(), reset.destination(), reset.flags()))
                .containsExactly(SERVER_AS_6, HOST6, "RA");
        border.out(ping(HOST6, SERVER_AS_6)).isDropped(DropReason.DENIED);
        assertThat(border.out(sctp(HOST6, SERVER_AS_6)).only("wan").destination())
                .isEqualTo(SERVER);
    }

    @Test
    void aHostsOwnTunnelKeepsItsPorts() {
        border.start(NAT);
        Frame inner = udp("10.1.0.1:1", "10.1.0.2:2");
        Dissection sent = border.out(
                        inner.inVxlan("fd00::5", address(SERVER_AS_6), 7).entropy(50000))
                .only("wan");
        assertThat(sent.source()).isEqualTo(POOL + ":50000");
        Frame reply = udp("10.1.0.2:2", "10.1.0.1:1").inVxlan(address(SERVER), POOL, 7);
        assertThat(border.in(reply).only("lan").destination()).isEqualTo("[fd00::5]:4789");
    }

    @Test
    void aReplyNeedsHeadroom() {
        border.start(ONE_PORT);
        border.headroom(19);
        border.out(REQUEST).only("wan");
        border.in(udp(SERVER, MAPPED)).isDropped(DropReason.NO_HEADROOM);
        border.headroom(20);
        border.in(udp(SERVER, MAPPED)).is("lan", udp(SERVER_AS_6, HOST6).ttl(63));
    }

    @Test
    void badSettingsAreNamed() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Nat64.of("2001:db8::/72", POOL))
                .withMessageContaining("not /72");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Nat64.of("10.0.0.0/32", POOL))
                .withMessageContaining("is IPv6");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Nat64.of("2001:db8:0:0:100::/96", POOL))
                .withMessageContaining("64 to 71");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Nat64.of(PREFIX, "fd00::1"))
                .withMessageContaining("pool is IPv4");
        assertThatIllegalArgumentException().isThrownBy(() -> NAT.mtu(1279)).withMessageContaining("1280 to 65535");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> NAT.address(POOL, ROUTER))
                .withMessageContaining("each family");
    }
}
