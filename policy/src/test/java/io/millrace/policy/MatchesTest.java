package io.millrace.policy;

import static io.millrace.policy.Acl.Action.ALLOW;
import static io.millrace.policy.Acl.Action.DENY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.AddressSet;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Prefix;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Sending ports, exclusions, sets, alternatives and a port's sources, on packets. */
class MatchesTest extends Gateway {
    private static final Match ANY = Match.any();

    private final AddressSet blocked = AddressSet.of("blocked");

    @Test
    void fromNamesTheSendingPortWhateverItsSource() {
        Acl acl = Acl.builder().in(ALLOW, ANY.from("office")).in(DENY, ANY).build();
        start(builder()
                .port(member("lan", "10.0.0.0/24").layers(acl))
                .port(member("office", "10.1.0.0/24"))
                .port(member("guest", "10.2.0.0/24")));

        send("office", Frame.udp("10.1.0.5:1", CLIENT).bytes()).leaves("lan");
        send("guest", Frame.udp("10.1.0.5:2", CLIENT).bytes()).isDropped(DropReason.DENIED);
        in(REPLY).isDropped(DropReason.DENIED);
    }

    @Test
    void aHairpinnedPacketCannotPassForOneOfItsReceivers() {
        Acl acl = Acl.builder()
                .in(ALLOW, ANY.from("lan"))
                .in(DENY, ANY.from("wan"))
                .build();
        Dnat forward = Dnat.of(ANY.dst(POOL).dstPort(80), "10.0.0.7");
        start(builder()
                .port(PortPolicy.named("lan").owns(ANY.dst(POOL)).layers(acl, forward, Snat.to(POOL)))
                .port("guest", Snat.to(POOL)));

        send("guest", Frame.udp("10.2.0.5:40000", POOL + ":80").bytes()).isDropped(DropReason.DENIED);
    }

    @Test
    void aNatForOneSenderHidesThatSendersAddresses() {
        start(Snat.to(POOL).match(ANY.from("lan")));

        in(REPLY).isDropped(DropReason.HIDDEN_ADDRESS);
        assertThat(confirm(CLIENT)).isEqualTo(POOL + ":40000");
    }

    @Test
    void anExclusionLetsLaterRulesDecideAlsoAmongMany() {
        Acl.Builder acl = Acl.builder();
        for (int host = 1; host < 100; host++) {
            acl.out(ALLOW, ANY.src("10.0.0." + host).not(ANY.proto("udp").dstPort(80)));
        }
        start(acl.out(DENY, ANY).build());

        out(REQUEST).isDropped(DropReason.DENIED);
        out(Frame.udp(CLIENT, "198.51.100.7:81")).leaves("wan");
        out(Frame.ping("10.0.0.5", "198.51.100.7")).leaves("wan");
    }

    @Test
    void anExcludedQueuePairIsCheckedOnEveryPacketOfAFlow() {
        start(Acl.builder().out(DENY, ANY.not(ANY.roceQp(7))).build());

        out(Frame.roce(CLIENT, "198.51.100.7", 7)).leaves("wan");
        out(Frame.roce(CLIENT, "198.51.100.7", 8)).isDropped(DropReason.DENIED);
    }

    @ParameterizedTest
    @CsvSource({
        "10.0.0.5:1, 198.51.100.7:80, 198.51.100.7",
        "10.0.0.5:1, 198.51.100.7:80, 198.48.0.0/13",
        "10.0.0.5:1, 198.51.100.7:80, 0.0.0.0/0",
        "[fd00::5]:1, [2001:db8:7::7]:80, 2001:db8:7::/64",
        "[fd00::5]:1, [2001:db8:7::7]:80, 2001:db8::/40",
        "[fd00::5]:1, [2001:db8:7::7]:80, 2000::/3"
    })
    void anAddedEntryEndsItsConnectionsAtTheirNextPacket(String client, String server, String entry) {
        start(Acl.builder().out(DENY, ANY.dst(blocked)).in(DENY, ANY).build());
        for (int round = 0; round < 2; round++) {
            out(Frame.udp(client, server)).leaves("wan");
            in(Frame.udp(server, client)).leaves("lan");
        }

        blocked.add(Prefix.of(entry));
        in(Frame.udp(server, client)).isDropped(DropReason.DENIED);
        out(Frame.udp(client, server)).isDropped(DropReason.DENIED);
        blocked.remove(Prefix.of(entry));
        out(Frame.udp(client, server)).leaves("wan");
    }

    @Test
    void aChangeLeavesOtherNetworksConnectionsOnTheFastPath() {
        AtomicInteger asked = new AtomicInteger();
        start(
                decision -> asked.incrementAndGet(),
                Acl.builder().out(DENY, ANY.dst(blocked)).build());
        confirm(CLIENT);
        asked.set(0);

        blocked.add(Prefix.of("198.51.101.7"));
        confirm(CLIENT);
        assertThat(asked).hasValue(0);
        blocked.add(Prefix.of("198.51.100.8"));
        confirm(CLIENT);
        assertThat(asked).hasValue(1);
    }

    @Test
    void setsShareOneKeyWhenALayerHasTakenTheOthers() {
        Layer greedy = decision -> {
            decision.dependOn(1);
            decision.dependOn(2);
        };
        Acl acl = Acl.builder()
                .out(DENY, ANY.src(blocked))
                .out(DENY, ANY.dst(blocked))
                .build();
        start(acl, Snat.to(POOL), acl, greedy);
        confirm(CLIENT);

        blocked.add(Prefix.of(POOL));

        out(REQUEST).isDropped(DropReason.DENIED);
    }

    @Test
    void aPortSendsOnlyFromItsSources() {
        AddressSet leased = AddressSet.of("leased", "10.0.0.5");
        start(builder().port(PortPolicy.named("lan").sources(List.of(leased), "fd00::/64")));

        confirm(CLIENT);
        out(Frame.udp("[fd00::5]:1", "[2001:db8::7]:80")).leaves("wan");
        out(Frame.arp()).leaves("wan");
        out(Frame.udp("10.0.0.6:1", SERVER)).isDropped(DropReason.SPOOFED);
        out(Frame.udp("[fe80::5]:1", "[2001:db8::7]:80")).isDropped(DropReason.SPOOFED);
        out(Frame.icmpError("192.0.2.9", "198.51.100.7", 3, 3, 0, REPLY.ipBytes()))
                .isDropped(DropReason.SPOOFED);
        out(Frame.icmpError("10.0.0.5", "198.51.100.7", 3, 3, 0, REPLY.ipBytes()))
                .leaves("wan");
        leased.remove(Prefix.of("10.0.0.5"));
        out(REQUEST).isDropped(DropReason.SPOOFED);
    }

    @Test
    void aReplyMustComeFromThePortsSourcesToo() {
        AddressSet leased = AddressSet.of("leased");
        start(builder().port(PortPolicy.named("lan").sources(List.of(leased))));

        in(REPLY).leaves("lan");
        out(REQUEST).isDropped(DropReason.SPOOFED);
        leased.add(Prefix.of("10.0.0.5"));
        in(REPLY).leaves("lan");
        out(REQUEST).leaves("wan");
        assertThat(open()).isOne();
        leased.remove(Prefix.of("10.0.0.5"));
        out(REQUEST).isDropped(DropReason.CONNECTION_MOVED);
        out(REQUEST).isDropped(DropReason.SPOOFED);
        in(REPLY).leaves("lan");
    }

    @Test
    void aTunnelsOuterSourceIsCheckedOnEveryPacket() {
        start(builder().port(PortPolicy.named("lan").sources("10.0.0.5")));

        out(REQUEST.inVxlan("10.0.0.5", "192.0.2.2", 1)).leaves("wan");
        out(REQUEST.inVxlan("10.0.0.6", "192.0.2.2", 1)).isDropped(DropReason.SPOOFED);
    }

    @Test
    void aPortOwnsWhatAnyOfItsAlternativesFits() {
        Match owns = Match.anyOf(
                List.of(ANY.vni(100).dst("10.0.0.5"), ANY.dst("203.0.113.0/24").not(ANY.dst(POOL))));
        start(builder().port(PortPolicy.named("lan").owns(owns)).port("rest"));

        for (int round = 0; round < 2; round++) {
            in(REPLY.inVxlan("192.0.2.2", "192.0.2.1", 100).entropy(round)).leaves("lan");
            in(REPLY.inVxlan("192.0.2.2", "192.0.2.1", 101)).leaves("rest");
            in(Frame.udp(SERVER, "203.0.113.2:1")).leaves("lan");
            in(Frame.udp(SERVER, POOL + ":1")).leaves("rest");
            in(Frame.udp(SERVER, "203.0.113.2:2").inVxlan("192.0.2.2", "192.0.2.1", 101))
                    .leaves("rest");
        }
    }

    @Test
    void ownsTakesNothingThatCanChange() {
        PortPolicy port = PortPolicy.named("lan");

        assertThatThrownBy(() -> port.owns(ANY.not(ANY.dst(blocked)))).hasMessageContaining("freeze the set");
        assertThatThrownBy(() -> port.owns(ANY.from("wan"))).hasMessageContaining("sending port");
        assertThat(port.owns(ANY.dst(blocked.frozen())).owns()).isPresent();
    }

    @Test
    void aConditionalRuleShadowsOnlyWhatItSurelyCovers() {
        Acl acl = Acl.builder()
                .in(ALLOW, ANY.src(blocked))
                .in(ALLOW, ANY.from("a", "b"))
                .in(ALLOW, ANY.not(ANY.proto("tcp")))
                .in(ALLOW, ANY.src("10.0.0.0/8"))
                .in(ALLOW, ANY.src(blocked).proto("tcp"))
                .in(ALLOW, ANY.from("a"))
                .in(ALLOW, ANY.dstPort(80).not(ANY.dstPort("1-1023")))
                .build();

        assertThat(acl.deadRules()).extracting(Acl.DeadRule::rule).containsExactly(5, 6, 7);
    }

    private static PortPolicy member(String name, String prefix) {
        return PortPolicy.named(name).owns(ANY.dst(prefix)).network("site");
    }
}
