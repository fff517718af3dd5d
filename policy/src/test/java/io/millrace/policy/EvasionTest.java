package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Match;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a filter cannot see into must not get past it. */
class EvasionTest extends Gateway {
    private static final String CLIENT6 = "[fd00::5]:40000";
    private static final String SERVER6 = "[2001:db8::7]:80";
    private static final Acl WEB_ONLY = Acl.builder()
            .in(Acl.Action.ALLOW, Match.any().dstPort(40_000))
            .in(Acl.Action.DENY, Match.any())
            .build();

    @ParameterizedTest
    @ValueSource(ints = {0x8847, 0x8864, 0x88b5, 60})
    void aRuleWithNoIpFieldMatchesFramesThatAreNotIp(int type) {
        byte[] frame = ByteBuffer.wrap(REPLY.bytes()).putChar(12, (char) type).array();
        start(WEB_ONLY);
        send("wan", frame).isDropped(DropReason.DENIED);
        assertThat(send("lan", frame).outcome()).isEqualTo("wan");
    }

    @Test
    void addressResolutionPassesUnlessARuleNamesItAndOpensNoWayForOtherMessages() {
        start(Acl.denyAll());
        in(Frame.arp()).leaves("lan");
        in(icmp6(135)).leaves("lan");
        out(icmp6(136)).leaves("wan");
        in(icmp6(135).ttl(254)).isDropped(DropReason.DENIED);
        in(icmp6(137)).isDropped(DropReason.DENIED);
        assertThat(open()).isZero();

        replace(Acl.builder()
                .in(Acl.Action.DENY, Match.any().icmpType(135))
                .in(Acl.Action.DENY, Match.any().etherType("arp"))
                .build());
        in(Frame.arp()).isDropped(DropReason.DENIED);
        in(icmp6(135)).isDropped(DropReason.DENIED);
    }

    @Test
    void aSourceRouteIsDroppedOnAFirstPacketAndOnALaterOneEitherWay() {
        start(Acl.denyIn());
        byte[] loose = HexFormat.of().parseHex("018307040a000006");
        byte[] routing = HexFormat.of().parseHex("020100000000fd000000000000000000000000000006");
        out(REQUEST.ipOptions(loose)).isDropped(DropReason.SOURCE_ROUTE);
        confirm(CLIENT);
        confirm(CLIENT);
        in(REPLY.ipOptions(loose)).isDropped(DropReason.SOURCE_ROUTE);
        in(REPLY.ipOptions(HexFormat.of().parseHex("94040000"))).leaves("lan");
        out(Frame.udp(CLIENT6, SERVER6).extension(43, routing)).isDropped(DropReason.SOURCE_ROUTE);

        replace();
        assertThat(in(REPLY.ipOptions(loose)).outcome()).isEqualTo("lan");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFragmentThatOverlapsAnotherIsDroppedAndARepeatIsNot(boolean ipv6) {
        start(WEB_ONLY);
        Frame datagram = (ipv6 ? Frame.udp(SERVER6, CLIENT6) : REPLY).payload(600);
        List<byte[]> pieces = datagram.fragments(300);
        List<byte[]> smaller = datagram.fragments(200);
        assertThat(List.of(pieces.get(0), pieces.get(1), pieces.get(1)))
                .allMatch(piece -> send("wan", piece).outcome().equals("lan"));
        for (int i = 0; i < 3; i++) {
            send("wan", smaller.get(i)).isDropped(DropReason.FRAGMENT_OVERLAP);
        }
        assertThat(send("wan", pieces.get(2)).outcome()).isEqualTo("lan");
        assertThat(smaller)
                .as("another datagram with that id")
                .allMatch(piece -> send("wan", piece).outcome().equals("lan"));
    }

    @Test
    void anOverlapThatComesBeforeTheFirstIsDroppedToo() {
        start(WEB_ONLY);
        Frame datagram = Frame.udp(SERVER6, CLIENT6).payload(600);
        send("wan", datagram.fragments(100).get(1));
        send("wan", datagram.fragments(300).get(0));
        assertThat(poll()).isEmpty();
        assertThat(engine.counters().drops(DropReason.FRAGMENT_OVERLAP)).isOne();
    }

    private static Frame icmp6(int type) {
        return Frame.icmpError("fd00::1", "fd00::5", type, 0, 0, new byte[16]).ttl(255);
    }
}
