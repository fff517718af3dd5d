package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Match;
import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class AclTest extends Gateway {
    @Test
    void theFirstRuleThatMatchesWinsAndWithNoneThePacketPasses() {
        start(Acl.builder()
                .in(Acl.Action.ALLOW, Match.any().proto("tcp").dstPort("22", "8000-8099"))
                .in(Acl.Action.REJECT, Match.any().proto("tcp"))
                .in(Acl.Action.PUNT, Match.any().dstPort(53))
                .in(Acl.Action.DENY, Match.any().dst("10.0.0.0/8", "fd00::/8"))
                .build());
        assertThat(Stream.of(
                                Frame.tcp(SERVER, "10.0.0.5:8099"),
                                Frame.tcp(SERVER, "10.0.0.5:8100"),
                                Frame.udp(SERVER, "10.0.0.5:53"),
                                REPLY,
                                Frame.udp("[2001:db8::7]:1", "[fd00::5]:1"),
                                Frame.udp(SERVER, "11.0.0.5:1"))
                        .map(frame -> in(frame).outcome()))
                .containsExactly("lan", "rejected", "PUNT", "denied", "denied", "lan");
    }

    @Test
    void repliesAreNotJudgedAndNorAreFramesThatAreNotIp() {
        start(Acl.denyIn());
        in(REPLY).isDropped(DropReason.DENIED);
        out(REQUEST).leaves("wan");
        in(REPLY).leaves("lan");
        replace(Acl.denyAll());
        out(Frame.arp()).leaves("wan");
        in(REPLY).isDropped(DropReason.DENIED);
    }

    @Test
    void anEchoLetsInItsReplyButNoRequestWithItsId() {
        start(Acl.denyIn());
        out(Frame.ping("10.0.0.5:0", "198.51.100.7"));
        in(Frame.pong("198.51.100.7", "10.0.0.5:0")).leaves("lan");
        in(Frame.pong("198.51.100.7", "10.0.0.5:1")).isDropped(DropReason.DENIED);
        in(Frame.ping("198.51.100.7:0", "10.0.0.5")).isDropped(DropReason.DENIED);
    }

    @ParameterizedTest
    @EnumSource
    void anIcmpTypeIsCheckedOnEveryPacket(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan", onlyOut(Match.any().icmpType(13))));
        IntFunction<Frame> ofType = type -> Frame.icmpError("10.0.0.5", "198.51.100.7", type, 0, 0, new byte[12]);
        assertThat(IntStream.of(13, 13, 17, 13)
                        .mapToObj(type -> out(ofType.apply(type)).outcome()))
                .containsExactly("wan", "wan", "denied", "wan");
    }

    @ParameterizedTest
    @EnumSource
    void aQueuePairIsCheckedOnEveryPacketAlsoAfterAChange(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan"));
        IntFunction<String> toPair =
                pair -> out(Frame.roce(CLIENT, "198.51.100.7", pair)).outcome();
        assertThat(IntStream.of(5, 9).mapToObj(toPair)).containsOnly("wan");

        replace(onlyOut(Match.any().roceQp(5, 6)));
        assertThat(IntStream.of(9, 5, 6, 9, 0, 5).mapToObj(toPair))
                .containsExactly("denied", "wan", "wan", "denied", "denied", "wan");
        assertThat(engine.counters().connectionsCreated()).isEqualTo(1);
    }

    @ParameterizedTest
    @EnumSource
    void aTunnelIsJudgedByItsOuterHeadersForEachNewFlow(KeyProfile profile) {
        start(builder()
                .keyProfile(profile)
                .port("lan", Acl.denyIn(), onlyOut(Match.any().src("192.0.2.0/30"))));
        IntFunction<String> from =
                host -> out(REQUEST.inVxlan("192.0.2." + host, "192.0.2.99", 7)).outcome();
        assertThat(IntStream.of(1, 9, 2, 2, 9, 1).mapToObj(from))
                .containsExactly("wan", "denied", "wan", "wan", "denied", "wan");
        assertThat(engine.counters().fastPath()).isEqualTo(2);

        in(REPLY.inVxlan("192.0.2.99", "192.0.2.1", 7).entropy(5)).leaves("lan");
        in(REPLY.inVxlan("192.0.2.99", "192.0.2.1", 8)).isDropped(DropReason.DENIED);
        in(REPLY).isDropped(DropReason.DENIED);

        replace(onlyOut(Match.any().src("192.0.2.1").dstPort(4789)));
        assertThat(IntStream.of(2, 1).mapToObj(from)).containsExactly("denied", "wan");
        assertThat(engine.counters().connectionsCreated()).isEqualTo(1);
    }

    @Test
    void aTunnelsSourcePortIsCheckedOnEveryPacketIfARuleNamesIt() {
        start(onlyOut(Match.any().srcPort("50000-50009")));
        Frame tunnelled = REQUEST.inGeneve("192.0.2.1", "192.0.2.2", 7);
        assertThat(IntStream.of(50_000, 50_001, 60_000)
                        .mapToObj(port -> out(tunnelled.entropy(port)).outcome()))
                .containsExactly("wan", "wan", "denied");
    }

    @Test
    void aRuleOnPortsGovernsAllOfADatagramsFragments() {
        start(onlyOut(Match.any().dstPort(80)));
        REQUEST.payload(100).fragments(68).forEach(piece -> send("lan", piece).leaves("wan"));
        Frame.udp(CLIENT, "198.51.100.7:81")
                .id(2)
                .payload(100)
                .fragments(68)
                .forEach(piece -> send("lan", piece).isDropped(DropReason.DENIED));
    }

    @Test
    void anIpv6RejectionIsAdministrativelyProhibited() {
        start(Acl.builder().out(Acl.Action.REJECT, Match.any()).build());
        Frame datagram = Frame.udp("[fd00::5]:1", "[2001:db8::7]:2");
        out(datagram);
        Dissection error = poll().get(0).leaves("lan");
        assertThat(List.of(error.icmpType(), error.icmpCode())).containsExactly(1, 1);
        assertThat(error.payload()).isEqualTo(datagram.ipBytes());
    }

    @Test
    void aRuleThatAnEarlierOneCoversIsReportedDead() {
        Acl acl = Acl.builder()
                .out(Acl.Action.DENY, Match.any().src("10.0.0.0/8"))
                .out(Acl.Action.ALLOW, Match.any().src("10.1.0.0/16"))
                .build();
        assertThat(acl.deadRules())
                .extracting(rule -> rule.outbound() + " " + rule.rule())
                .containsExactly("true 2");
    }

    private static Acl onlyOut(Match allowed) {
        return Acl.builder()
                .out(Acl.Action.ALLOW, allowed)
                .out(Acl.Action.DENY, Match.any())
                .build();
    }
}
