package io.millrace.engine.internal.match;

import static io.millrace.engine.Match.any;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Match;
import io.millrace.engine.internal.match.RuleIndex.Shadow;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RuleTest {
    private final Tuple web = Tuples.tcp("10.0.0.1", 40_000, "192.0.2.1", 80);

    @Test
    void everyFieldMustHoldOneOfItsValues() {
        Match match = any().src("10.0.0.0/8", "fd00::/8").dstPort(22, 80);
        assertThat(matches(match, web)).isTrue();
        assertThat(matches(match, Tuples.tcp("fd00::1", 1, "::1", 22))).isTrue();
        assertThat(matches(match.proto("udp"), web)).isFalse();
        assertThat(matches(any().src("::/0"), web)).isFalse();
    }

    @Test
    void aFrameThatIsNotIpMatchesNoIpField() {
        assertThat(matches(any(), Tuples.notIp())).isTrue();
        assertThat(List.of(any().src("0.0.0.0/0", "::/0"), any().proto(0), any().dstPort(0), any().icmpType(0)))
                .noneMatch(match -> matches(match, Tuples.notIp()));
    }

    @Test
    void anEtherTypeNamesOtherFramesAndEitherIpVersion() {
        List<Tuple> frames = List.of(
                Tuples.frame(0x88b5), Tuples.frame(0x8848), Tuples.frame(46), web, Tuples.tcp("::1", 1, "::2", 2));
        RuleIndex classifier = new RuleIndex(rules(
                any().etherType("ipv6"),
                any().etherType("llc"),
                any().etherType("mpls").proto("tcp"),
                any().etherType(0x88b5, 0x0800),
                any()));
        assertThat(frames).map(classifier::first).containsExactly(3, 4, 1, 3, 0);
        assertThat(frames)
                .map(new RuleIndex(rules(any().etherType("ipv4")))::first)
                .containsExactly(-1, -1, -1, 0, -1);
    }

    @Test
    void aRuleForOtherFramesIsDeadOnlyIfNoneReachesIt() {
        List<Rule> rules = rules(
                any().src("0.0.0.0/0", "::/0"),
                any().etherType("mpls"),
                any().etherType("ipv4"),
                any().etherType(0x8847).vlan(7),
                any().etherType("pppoe").dstPort(80),
                any().etherType("ipv4").src("::1"),
                any().etherType(0x8100),
                any().etherType("ipv4").proto("icmp").dstPort(22),
                any().etherType("0x0600-0xffff"),
                any().etherType("llc", "0x0600-0xffff"),
                any());
        assertThat(RuleIndex.shadowed(rules))
                .containsExactly(
                        new Shadow(2, 0, "rule 1 matches all that it does"),
                        new Shadow(3, 1, "rule 2 matches all that it does"),
                        new Shadow(4, -1, "ether_type leaves out the IP version that the other fields need"),
                        new Shadow(5, -1, "ether_type leaves out the IP version that the other fields need"),
                        new Shadow(6, -1, "ether_type is the type after any VLAN tags; match a tag with vlan"),
                        new Shadow(7, -1, "only tcp, udp and sctp have ports"),
                        new Shadow(10, 9, "rule 10 matches all that it does"));
    }

    @Test
    void anEchoIdIsNotAPort() {
        Tuple ping = Tuples.ip(Wire.ICMP, "10.0.0.1", "192.0.2.1");
        ping.icmpType = 8;
        ping.srcPort = 80;
        assertThat(matches(any().srcPort(80), ping)).isFalse();
        assertThat(matches(any().icmpType(8), ping)).isTrue();
    }

    @Test
    void aFieldThatThePacketLacksMatchesNoValue() {
        web.dstPort = Tuple.ABSENT;
        assertThat(List.of(
                        any().dstPort("0-65535"),
                        any().icmpType("0-255"),
                        any().roceQp("0-16777215"),
                        any().vlan("0-4095"),
                        any().vni("0-16777215")))
                .noneMatch(match -> matches(match, web));
    }

    @Test
    void vlanIsTheOutermostTag() {
        web.addInnerVlan(100);
        web.addInnerVlan(7);
        assertThat(matches(any().vlan(100), web)).isTrue();
        assertThat(matches(any().vlan(7), web)).isFalse();
    }

    @Test
    void vniNeedsATunnelWithAnIdAndCanBeTakenOff() {
        Rule rule = Rule.of(any().dst("192.0.2.1").vni(5));
        Tuple gre = Tuples.ip(Wire.GRE, "10.0.0.1", "192.0.2.1");
        gre.setTunnel(TunnelType.GRE);
        assertThat(rule.matches(gre)).isFalse();
        assertThat(rule.withoutVni().matches(gre)).isTrue();
        gre.tunnelId = 5;
        assertThat(rule.matches(gre)).isTrue();
        assertThat(rule.hasVni() && rule.hasDestination()).isTrue();
        assertThat(rule.withoutVni().hasVni()).isFalse();
    }

    @Test
    void aClassifierNamesTheUnkeyedFieldsOfAllItsRules() {
        assertThat(new RuleIndex(rules(any().dstPort(1))).unkeyedFields()).isZero();
        assertThat(new RuleIndex(rules(any().icmpType(8), any().srcPort(1), any().roceQp(2))).unkeyedFields())
                .isEqualTo(Rule.ICMP_TYPE | Rule.SRC_PORT | Rule.ROCE_QP);
    }

    @Test
    void coveringFollowsWhatFieldsImply() {
        assertThat(covers(any().proto("tcp", "udp", "sctp"), any().dstPort(80))).isTrue();
        assertThat(covers(any().proto("tcp"), any().dstPort(80))).isFalse();
        assertThat(covers(any().dstPort(4791), any().roceQp(1))).isTrue();
        assertThat(covers(any().proto("icmp"), any().icmpType(8).src("10.0.0.1")))
                .isTrue();
        assertThat(covers(any().src("0.0.0.0/0"), any().dst("10.0.0.1"))).isTrue();
        assertThat(covers(any().src("0.0.0.0/0", "::/0"), any())).isFalse();
    }

    @Test
    void aRuleThatCanNeverMatchIsReportedWithItsReason() {
        List<Rule> rules = rules(
                any().src("10.0.0.0/8"),
                any().src("10.1.0.0/16").dstPort(22),
                any().proto("icmp").dstPort(22),
                any().src("10.0.0.1").dst("::1"),
                any().src("::1").proto("icmp").icmpType(8),
                any().icmpType(8).srcPort(1),
                any().roceQp(1).dstPort(80),
                any().src("10.0.0.0/7"));
        assertThat(RuleIndex.shadowed(rules))
                .containsExactly(
                        new Shadow(1, 0, "rule 1 matches all that it does"),
                        new Shadow(2, -1, "only tcp, udp and sctp have ports"),
                        new Shadow(3, -1, "src and dst are of different IP versions"),
                        new Shadow(4, -1, "icmp_type needs proto icmp over IPv4, or icmpv6 over IPv6"),
                        new Shadow(5, -1, "no packet has both an icmp_type and ports"),
                        new Shadow(6, -1, "roce_qp needs proto udp and dst_port 4791"));
    }

    private static List<Rule> rules(Match... matches) {
        return Stream.of(matches).map(Rule::of).toList();
    }

    private static boolean matches(Match match, Tuple tuple) {
        return Rule.of(match).matches(tuple);
    }

    private static boolean covers(Match outer, Match inner) {
        return Rule.of(outer).covers(Rule.of(inner));
    }
}
