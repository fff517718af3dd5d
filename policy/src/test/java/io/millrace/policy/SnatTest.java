package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.sun.management.ThreadMXBean;
import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class SnatTest extends Gateway {
    private static final Snat NAT = Snat.to(POOL);
    private static final String OUTSIDE = POOL + ":40000";

    @ParameterizedTest
    @EnumSource
    void tcpUdpAndSctpKeepTheirPortBothWaysOnEitherPath(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan", NAT, Snat.to("2001:db8:1::1")));
        for (int i = 0; i < 2; i++) {
            roundTrip(CLIENT, OUTSIDE, SERVER);
            roundTrip("[fd00::5]:40000", "[2001:db8:1::1]:40000", "[2001:db8::7]:80");
        }
        // TCP's first reply needs no slow path, unless its MACs are new.
        assertThat(engine.counters().fastPath()).isEqualTo(profile == KeyProfile.FULL ? 13 : 14);
    }

    @Test
    void anEndpointHasOneOutsidePortForEveryDestinationAndSharesItWithNobody() {
        start(NAT);
        out(REQUEST);
        String second =
                out(Frame.udp(client(1), "198.51.100.9:80")).leaves("wan").source();
        assertThat(second).startsWith(POOL).isNotEqualTo(OUTSIDE);
        assertThat(out(Frame.udp(client(1), SERVER)).leaves("wan").source()).isEqualTo(second);
        assertThat(out(REQUEST.vlans(7)).leaves("wan").source()).isNotIn(OUTSIDE, second);
    }

    @Test
    void aPortIsFreedWithItsLastConnection() {
        start(NAT.ports(5000, 5000));
        out(REQUEST);
        pass(100);
        out(Frame.udp(CLIENT, "198.51.100.9:80"));
        pass(100);
        out(Frame.udp(client(1), SERVER)).isDropped(DropReason.NAT_PORTS_EXHAUSTED);
        Dissection error = poll().get(0).leaves("lan");
        assertThat(List.of(error.icmpType(), error.icmpCode())).containsExactly(3, 1);

        pass(21);
        out(Frame.udp(client(1), SERVER)).leavesAs("wan", Frame.udp(POOL + ":5000", SERVER));
    }

    @Test
    void aConnectionThatMovesGetsThePortOfOneThatIsOverAndNotYetSwept() {
        start(NAT.ports(5000, 5001));
        Frame idle = Frame.udp("10.0.0.6:5000", SERVER);
        out(idle).leavesAs("wan", Frame.udp(POOL + ":5000", SERVER));
        pass(100);
        out(REQUEST).leavesAs("wan", Frame.udp(POOL + ":5001", SERVER));
        pass(21);
        replace(NAT.ports(5000, 5000));

        out(REQUEST).leavesAs("wan", Frame.udp(POOL + ":5000", SERVER));
        assertThat(engine.counters().connectionsCreated()).isEqualTo(2);
    }

    @Test
    void aConnectionThatMovesGetsTheRepliesOfOneThatIsOverAndNotYetSwept() {
        start();
        out(Frame.udp(POOL + ":5000", SERVER)).leaves("wan");
        pass(100);
        out(REQUEST).leaves("wan");
        pass(21);
        replace(NAT.ports(5000, 5000));

        out(REQUEST).leavesAs("wan", Frame.udp(POOL + ":5000", SERVER));
        assertThat(engine.counters().connectionsCreated()).isEqualTo(2);
    }

    @Test
    void everyPortOfEveryAddressIsUsedBeforeAnyIsRefused() {
        start(Snat.to("203.0.113.0/31").ports(1000, 1099));
        assertThat(IntStream.range(0, 200)
                        .mapToObj(i ->
                                out(Frame.udp(client(i), SERVER)).leaves("wan").source()))
                .doesNotHaveDuplicates()
                .allMatch(source -> source.matches("203\\.0\\.113\\.[01]:10\\d\\d"));
        out(REQUEST).isDropped(DropReason.NAT_PORTS_EXHAUSTED);
    }

    @Test
    void aHostKeepsOneAddressAndItsShareOfPorts() {
        start(Snat.to("203.0.113.0/28").portsPerSource(3));
        IntFunction<Fate> fromPort = port -> out(Frame.udp("10.0.0.5:" + port, SERVER));
        assertThat(IntStream.of(1, 2, 3)
                        .mapToObj(
                                port -> host(fromPort.apply(port).leaves("wan").source()))
                        .distinct())
                .hasSize(1);
        fromPort.apply(4).isDropped(DropReason.NAT_SOURCE_LIMIT);
        out(Frame.udp("10.0.0.5:3", "198.51.100.9:80")).leaves("wan");
        out(Frame.udp(client(1), SERVER)).leaves("wan");
        pass(121);
        fromPort.apply(4).leaves("wan");
    }

    @Test
    void everyPromisedConnectionFitsWhenEachHasALimitedSourceOfItsOwn() {
        start(builder().maxConnections(20_000).port("lan", NAT.portsPerSource(1)));
        for (int round = 0; round < 2; round++, pass(121), poll()) {
            for (int i = 0; i < 20_000; i++) {
                out(Frame.udp(client(i), SERVER));
            }
            assertThat(open()).isEqualTo(20_000);
        }
    }

    @Test
    void anAddressThatIsListedTwiceCountsOnce() {
        start(Snat.to("203.0.113.9", "203.0.113.1", "203.0.113.0/31", "203.0.113.9")
                .ports(5000, 5000));
        assertThat(IntStream.range(0, 3)
                        .mapToObj(i -> host(
                                out(Frame.udp(client(i), SERVER)).leaves("wan").source())))
                .containsExactlyInAnyOrder("203.0.113.0", "203.0.113.1", "203.0.113.9");
        out(REQUEST).isDropped(DropReason.NAT_PORTS_EXHAUSTED);
    }

    @Test
    void aWidePoolMakesNoAddressBeforeItIsUsed() {
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int i = 0; i < 1000; i++) {
            Snat.to("100.64.0.0/20");
        }
        assertThat((threads.getCurrentThreadAllocatedBytes() - before) / 1000).isLessThan(16_384);
    }

    @Test
    void portsThatShareAPoolNeverShareAPortOfIt() {
        start(builder()
                .port("lan", NAT)
                .port(PortPolicy.named("b").owns(Match.any().vlan(7)).layers(NAT)));
        out(REQUEST);
        assertThat(send("b", REQUEST.bytes()).leaves("wan").source()).isNotEqualTo(OUTSIDE);
    }

    @Test
    void onlyRepliesComeInToThePoolAndWhatDoesNotMatchPasses() {
        start(NAT.match(Match.any().src("10.0.0.0/24")));
        out(REQUEST);
        in(Frame.udp("198.51.100.9:80", OUTSIDE)).isDropped(DropReason.NO_CONNECTION);
        out(Frame.ip("10.0.0.5", "198.51.100.7", 50)).isDropped(DropReason.UNTRANSLATABLE);
        List.of(Frame.udp(client(1), SERVER), Frame.udp("[fd00::5]:1", "[2001:db8::7]:1"), Frame.arp())
                .forEach(frame -> out(frame).leavesAs("wan", frame));
    }

    @Test
    void aPacketThatALaterLayerStopsOrFailsOnHoldsNoPort() {
        Layer broken = decision -> decision.setSource(Address.of("::1"));
        start(builder().onError(error -> {}).port("lan"));
        for (Layer later : List.of(Acl.denyAll(), Decision::punt, broken)) {
            replace(NAT.ports(5000, 5000), later);
            assertThat(out(REQUEST).outcome()).isIn("denied", "PUNT", "layer-failed");
        }
        replace(NAT.ports(5000, 5000));
        out(Frame.udp(client(1), SERVER)).leaves("wan");
    }

    @Test
    void twoNatLayersTranslateTwice() {
        start(NAT, Snat.to("192.0.2.1"));
        roundTrip(CLIENT, "192.0.2.1:40000", SERVER);
    }

    @Test
    void twoHostsWithOneEchoIdGetTheirOwnReplies() {
        start(NAT);
        List<String> hosts = List.of(client(1), client(2));
        List<String> outside = hosts.stream()
                .map(host -> out(Frame.ping(host, SERVER)).leaves("wan").source())
                .toList();
        for (int i = 0; i < 2; i++) {
            in(Frame.pong(SERVER, outside.get(i))).leavesAs("lan", Frame.pong(SERVER, hosts.get(i)));
        }
    }

    @Test
    void paddingStaysPaddingAndAnAbsentChecksumStaysAbsent() {
        start(builder().port(PortPolicy.named("lan").layers(NAT).strictTcp(true)));
        for (int i = 0; i < 2; i++) {
            out(REQUEST.noChecksum()).leavesAs("wan", Frame.udp(OUTSIDE, SERVER).noChecksum());
            out(Frame.tcp(CLIENT, SERVER).padTo(60))
                    .leavesAs("wan", Frame.tcp(OUTSIDE, SERVER).padTo(60));
        }
    }

    @Test
    void aRightChecksumOfZeroIsUpdated() {
        start(NAT);
        ByteBuffer zeroed =
                ByteBuffer.wrap(Frame.tcp(CLIENT, SERVER).id(0).window(0).bytes());
        Frame segment = Frame.tcp(CLIENT, SERVER).id(zeroed.getChar(24)).window(zeroed.getChar(50));
        ByteBuffer bytes = ByteBuffer.wrap(segment.bytes());
        assertThat(bytes.getChar(24) | bytes.getChar(50)).isZero();

        out(segment).leaves("wan");
        assertThat(out(segment).leaves("wan").source()).isEqualTo(OUTSIDE);
    }

    @Test
    void aSegmentOutOfTheWindowIsTranslatedLikeAnyOther() {
        start(NAT);
        establish();
        in(Frame.tcp(SERVER, OUTSIDE).seq(900_000_000))
                .leavesAs("lan", Frame.tcp(SERVER, CLIENT).seq(900_000_000));
    }

    @Test
    void hitsAloneKeepAMappingAlive() {
        start(NAT);
        for (int i = 0; i < 10; i++, pass(50), poll()) {
            out(REQUEST);
        }
        assertThat(out(Frame.udp(client(1), SERVER)).leaves("wan").source()).isNotEqualTo(OUTSIDE);
        in(Frame.udp(SERVER, OUTSIDE)).leavesAs("lan", REPLY);
    }

    @Test
    void aRocePacketGetsANewIcrc() {
        start(NAT);
        for (int i = 0; i < 2; i++) {
            out(Frame.roce(CLIENT, "198.51.100.7", 5)).leavesAs("wan", Frame.roce(OUTSIDE, "198.51.100.7", 5));
        }
    }

    @Test
    void aTunnelGetsThePoolsAddressAndKeepsItsEntropy() {
        start(NAT);
        for (int entropy : new int[] {50_000, 50_001}) {
            out(REQUEST.inVxlan("10.0.0.1", "192.0.2.2", 7).entropy(entropy))
                    .leavesAs("wan", REQUEST.inVxlan(POOL, "192.0.2.2", 7).entropy(entropy));
            in(REPLY.inVxlan("192.0.2.2", POOL, 7)).leavesAs("lan", REPLY.inVxlan("192.0.2.2", "10.0.0.1", 7));
        }
    }

    @Test
    void anErrorIsTranslatedWithItsQuoteInEitherDirection() {
        start(NAT.ports(5000, 5000));
        Frame sent = Frame.udp(POOL + ":5000", SERVER);
        out(REQUEST);
        in(Frame.icmpError("192.0.2.9", POOL, 3, 4, 1400, sent.ipBytes()))
                .leavesAs("lan", Frame.icmpError("192.0.2.9", "10.0.0.5", 3, 4, 1400, REQUEST.ipBytes()));
        out(Frame.icmpError("10.0.0.1", host(SERVER), 3, 1, 0, REPLY.ipBytes()))
                .leavesAs(
                        "wan",
                        Frame.icmpError(
                                POOL,
                                host(SERVER),
                                3,
                                1,
                                0,
                                Frame.udp(SERVER, POOL + ":5000").ipBytes()));
    }

    @Test
    void anErrorAboutAnEchoOrEightBytesOfTcpFindsItsHost() {
        start(NAT.ports(5000, 5000));
        for (Frame frame : List.of(Frame.ping(CLIENT, SERVER), Frame.tcp(CLIENT, SERVER))) {
            byte[] quote = Arrays.copyOfRange(out(frame).bytes(), 14, 14 + 28);
            Dissection error =
                    in(Frame.icmpError("192.0.2.9", POOL, 11, 0, 0, quote)).leaves("lan");
            assertThat(error.payload()).isEqualTo(Arrays.copyOf(frame.ipBytes(), 28));
        }
    }

    @Test
    void anErrorWithNoMappingIsDroppedInEitherDirection() {
        start(NAT);
        in(Frame.icmpError(
                        "192.0.2.9", POOL, 3, 3, 0, Frame.udp(OUTSIDE, SERVER).ipBytes()))
                .isDropped(DropReason.NO_CONNECTION);
        out(Frame.icmpError("10.0.0.5", host(SERVER), 3, 3, 0, REPLY.ipBytes())).isDropped(DropReason.NO_CONNECTION);
    }

    @Test
    void everyFragmentIsTranslatedInAnyOrder() {
        start(NAT.ports(5000, 5000));
        Random random = new Random(1);
        for (int id = 1; id <= 8; id++) {
            assertThat(shuffled("lan", REQUEST.id(id), random))
                    .containsExactlyInAnyOrderElementsOf(
                            pieces(Frame.udp(POOL + ":5000", SERVER).id(id)));
            assertThat(shuffled("wan", Frame.udp(SERVER, POOL + ":5000").id(id), random))
                    .containsExactlyInAnyOrderElementsOf(pieces(REPLY.id(id)));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void twoHostsThatPickOneFragmentIdLeaveWithTwo(boolean ipv6) {
        start(NAT, Snat.to("2001:db8:1::1"));
        List<List<Integer>> ids = Stream.of(1, 2)
                .map(host ->
                        ipv6 ? Frame.udp("[fd00::" + host + "]:1", "[2001:db8::7]:1") : Frame.udp(client(host), SERVER))
                .map(frame -> pieces(frame.id(77)).stream()
                        .map(piece -> send("lan", piece).leaves("wan").id())
                        .distinct()
                        .toList())
                .toList();
        assertThat(ids.get(0)).containsExactly(77);
        assertThat(ids.get(1)).singleElement().isNotEqualTo(77);
    }

    @Test
    void twoServersThatPickOneFragmentIdKeepIt() {
        start(NAT);
        for (String server : List.of(SERVER, "198.51.100.9:80")) {
            out(Frame.udp(CLIENT, server));
            assertThat(shuffled("wan", Frame.udp(server, OUTSIDE), new Random(1)))
                    .containsExactlyInAnyOrderElementsOf(pieces(Frame.udp(server, CLIENT)));
        }
    }

    @ParameterizedTest
    @EnumSource
    void twoHostsThatCallEachOtherThroughThePoolGetThrough(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan", Acl.denyIn(), NAT));
        String peer = "10.0.0.6:50000";
        String peerOutside = POOL + ":50000";
        out(Frame.udp(CLIENT, peerOutside)).isDropped(DropReason.NO_CONNECTION);
        for (int i = 0; i < 3; i++) {
            out(Frame.udp(peer, OUTSIDE)).leavesAs("lan", Frame.udp(peerOutside, CLIENT));
            out(Frame.udp(CLIENT, peerOutside)).leavesAs("lan", Frame.udp(OUTSIDE, peer));
        }

        out(Frame.icmpError(host(peer), POOL, 3, 3, 0, Frame.udp(OUTSIDE, peer).ipBytes()))
                .leavesAs(
                        "lan",
                        Frame.icmpError(
                                POOL,
                                host(CLIENT),
                                3,
                                3,
                                0,
                                Frame.udp(CLIENT, peerOutside).ipBytes()));
        assertThat(shuffled("lan", Frame.udp(CLIENT, peerOutside), new Random(2)))
                .containsExactlyInAnyOrderElementsOf(pieces(Frame.udp(OUTSIDE, peer)));
    }

    @Test
    void aHostReachesABalancerOnThePoolsAddressFromInside() {
        start(NAT, Balancer.udp(POOL + ":53", "10.0.0.7:5353"));
        for (int i = 0; i < 2; i++) {
            out(Frame.udp(CLIENT, POOL + ":53")).leavesAs("lan", Frame.udp(OUTSIDE, "10.0.0.7:5353"));
            out(Frame.udp("10.0.0.7:5353", OUTSIDE)).leavesAs("lan", Frame.udp(POOL + ":53", CLIENT));
        }
    }

    @Test
    void theResetsOfAnEndAreTranslated() {
        start(builder().port(PortPolicy.named("lan").layers(NAT).resetOnEnd(true)));
        establish();
        replace(Acl.denyAll());
        out(Frame.tcp(CLIENT, SERVER).seq(101).ack(501)).isDropped(DropReason.DENIED);

        assertThat(poll().stream().map(fate -> fate.leaves(fate.outcome())))
                .extracting(rst -> rst.source() + " " + rst.destination() + " " + rst.flags() + " " + rst.seq())
                .containsExactly(OUTSIDE + " " + SERVER + " RA 101", SERVER + " " + CLIENT + " RA 501");
    }

    @Test
    void aResetOfOurOwnThatTurnsRoundOpensNoConnection() {
        start(builder()
                .port(PortPolicy.named("lan")
                        .layers(NAT, Balancer.tcp(POOL + ":80", "10.0.0.7:8080"))
                        .resetOnEnd(true)));
        out(Frame.tcp(CLIENT, POOL + ":80").flags("S").seq(100)).leaves("lan");
        out(Frame.tcp("10.0.0.7:8080", OUTSIDE).flags("SA").seq(500).ack(101)).leaves("lan");
        out(Frame.tcp(CLIENT, POOL + ":80").seq(101).ack(501)).leaves("lan");
        pass(7441);

        assertThat(poll().stream().map(fate -> fate.leaves("lan")))
                .extracting(rst -> rst.destination() + " " + rst.seq())
                .containsExactlyInAnyOrder(CLIENT + " 501", "10.0.0.7:8080 101");
        assertThat(open()).isZero();
    }

    @Test
    void aRejectionBehindTheNatQuotesThePacketAsItWasSent() {
        start(
                NAT.ports(5000, 5000),
                Acl.builder().out(Acl.Action.REJECT, Match.any()).build());
        out(REQUEST).isDropped(DropReason.REJECTED);
        Dissection error = poll().get(0).leaves("lan");
        assertThat(error.destination()).isEqualTo(host(CLIENT));
        assertThat(error.payload()).isEqualTo(REQUEST.ipBytes());
    }

    @Test
    void aChangeKeepsAPortThatIsStillPermittedAndFreesOneThatIsNot() {
        start(NAT.ports(5000, 5000));
        out(REQUEST);
        replace(NAT);
        in(Frame.udp(SERVER, POOL + ":5000")).leavesAs("lan", REPLY);

        replace(NAT.ports(6000, 6000));
        in(Frame.udp(SERVER, POOL + ":5000")).isDropped(DropReason.CONNECTION_MOVED);
        in(Frame.udp(SERVER, POOL + ":6000")).leavesAs("lan", REPLY);
        replace(NAT);
        pass(121);
        out(Frame.udp("10.0.0.6:5000", SERVER)).leavesAs("wan", Frame.udp(POOL + ":5000", SERVER));
    }

    @Test
    void anEndpointWithTwoPermittedPortsKeepsEachConnectionOnItsOwn() {
        start(NAT.ports(5000, 5000));
        Frame second = Frame.udp(CLIENT, "198.51.100.9:80");
        out(REQUEST);
        replace(NAT.ports(6000, 6000));
        out(second);
        replace(NAT);
        assertThat(Stream.of(second, REQUEST)
                        .map(frame -> out(frame).leaves("wan").source()))
                .containsExactly(POOL + ":6000", POOL + ":5000");
    }

    @Test
    void aHostAtItsLimitMovesToANewPool() {
        start(NAT.portsPerSource(1));
        out(REQUEST);
        replace(Snat.to("192.0.2.1").portsPerSource(1));
        out(REQUEST).leavesAs("wan", Frame.udp("192.0.2.1:40000", SERVER));
        out(Frame.udp("10.0.0.5:2", SERVER)).isDropped(DropReason.NAT_SOURCE_LIMIT);
    }

    @Test
    void portsFromBeforeALimitGoOnAndCountTowardIt() {
        start(NAT);
        List<Frame> old = List.of(REQUEST, Frame.udp("10.0.0.5:40001", SERVER));
        old.forEach(this::out);
        replace(NAT.portsPerSource(1));
        old.forEach(frame -> out(frame).leaves("wan"));
        out(Frame.udp("10.0.0.5:2", SERVER)).isDropped(DropReason.NAT_SOURCE_LIMIT);
        pass(121);
        out(Frame.udp("10.0.0.5:2", SERVER)).leaves("wan");
    }

    @Test
    void aBadPoolSaysWhatIsWrong() {
        assertThatIllegalArgumentException().isThrownBy(Snat::to).withMessageContaining("needs an address");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Snat.to(POOL, "::1"))
                .withMessageContaining("not both");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Snat.to("2001:db8::/64"))
                .withMessageContaining("4096");
        assertThatIllegalArgumentException().isThrownBy(() -> NAT.ports(9, 8)).withMessageContaining("9-8");
    }

    private void establish() {
        out(Frame.tcp(CLIENT, SERVER).flags("S").seq(100));
        in(Frame.tcp(SERVER, OUTSIDE).flags("SA").seq(500).ack(101));
        out(Frame.tcp(CLIENT, SERVER).seq(101).ack(501));
    }

    private void roundTrip(String inside, String outside, String server) {
        for (BiFunction<String, String, Frame> kind :
                List.<BiFunction<String, String, Frame>>of(Frame::tcp, Frame::udp, Frame::sctp)) {
            out(kind.apply(inside, server).payload(7))
                    .leavesAs("wan", kind.apply(outside, server).payload(7));
            in(kind.apply(server, outside).payload(7))
                    .leavesAs("lan", kind.apply(server, inside).payload(7));
        }
    }

    /** What leaves when a datagram's fragments arrive in a random order. */
    private List<byte[]> shuffled(String port, Frame datagram, Random random) {
        List<byte[]> arriving = new ArrayList<>(pieces(datagram));
        Collections.shuffle(arriving, random);
        List<Fate> fates = new ArrayList<>();
        arriving.forEach(piece -> fates.add(send(port, piece)));
        fates.addAll(poll());
        return fates.stream()
                .filter(fate -> !fate.outcome().equals("HOLD"))
                .map(Fate::bytes)
                .toList();
    }

    private static List<byte[]> pieces(Frame datagram) {
        return datagram.payload(300).fragments(120);
    }
}
