package io.millrace.ports;

import static io.millrace.ports.DiscoveryFrames.OVERRIDE;
import static io.millrace.ports.DiscoveryFrames.SOLICITED;
import static io.millrace.ports.DiscoveryFrames.announcement;
import static io.millrace.ports.DiscoveryFrames.answer;
import static io.millrace.ports.DiscoveryFrames.padded;
import static io.millrace.ports.DiscoveryFrames.question;
import static io.millrace.ports.DiscoveryFrames.tagged;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Match;
import io.millrace.parser.TunnelType;
import io.millrace.policy.Acl;
import io.millrace.policy.Balancer;
import io.millrace.policy.Nat;
import io.millrace.policy.Nat46;
import io.millrace.policy.Nat64;
import io.millrace.policy.Snat;
import io.millrace.policy.Tunnel;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DataplaneDiscoveryTest extends DataplaneRig {
    private static final int AS_A_GATEWAY = DiscoveryFrames.ROUTER | OVERRIDE;

    @ParameterizedTest
    @CsvSource({
        "203.0.113.254, 203.0.113.9",
        "203.0.113.254, 203.0.113.2",
        "203.0.113.254, 203.0.113.64",
        "2001:db8:1::fe, 2001:db8:1::1",
        "2001:db8:1::fe, 2001:db8:1::46"
    })
    void theUplinkAnswersForPoolsVirtualAddressesAndMappedHosts(String router, String ours) {
        start(
                Balancer.tcp("203.0.113.2:80", "10.0.0.7:8080"),
                Nat46.builder("2001:db8:46::/96")
                        .map("10.0.0.46", "2001:db8:1::46")
                        .build(),
                Nat64.of("2001:db8:64::/96", "203.0.113.64"),
                Snat.to("203.0.113.8/30"),
                NAT6,
                ROUTE);

        arrive(wan, question(ROUTER, router, ours));

        assertThat(only(wan)).isEqualTo(padded(answer(OURS, ours, ROUTER, router, SOLICITED | OVERRIDE)));
        assertThat(count("wan", "answered")).isEqualTo(1);
    }

    @ParameterizedTest
    @CsvSource({"10.0.0.5, 10.0.0.1", "fd00::5, fd00::1"})
    void aRoutedPortAnswersAsItsHostsGateway(String host, String gateway) {
        start(Acl.denyAll(), ROUTE);

        arrive(lan, question(HOST, host, gateway));

        assertThat(only(lan)).isEqualTo(padded(answer(OURS, gateway, HOST, host, SOLICITED | AS_A_GATEWAY)));
    }

    @Test
    void noAddressIsAnsweredForOnTheOtherLinkAndNoQuestionCrossesARouter() {
        start(NAT4, ROUTE);

        arrive(wan, question(ROUTER, "203.0.113.254", "10.0.0.1"));
        arrive(wan, question(ROUTER, "203.0.113.254", "203.0.113.7"));
        arrive(lan, question(HOST, "10.0.0.5", "203.0.113.1"));

        assertThat(lan.drain()).isEmpty();
        assertThat(wan.drain()).isEmpty();
    }

    @Test
    void aHostThatProbesForOurAddressIsToldThatItIsTaken() {
        start(ROUTE);

        arrive(lan, question(HOST, "::", "fd00::1"));

        assertThat(only(lan)).isEqualTo(announcement(OURS, "fd00::1", AS_A_GATEWAY));
    }

    @Test
    void furtherAddressesAreAnsweredForWhenNamed() {
        build(lanWith(ROUTE), builder -> builder.address("wan", "203.0.113.4/31"));
        settle();

        arrive(wan, question(ROUTER, "203.0.113.254", "203.0.113.5"));

        assertThat(only(wan)).isEqualTo(padded(answer(OURS, "203.0.113.5", ROUTER, "203.0.113.254", 0)));
    }

    @Test
    void aPortThatOwnsAVlanIsAnsweredForOnlyThere() {
        start(lanWith(NAT4, ROUTE).owns(Match.any().vlan(7)));
        byte[] question = question(ROUTER, "203.0.113.254", "203.0.113.1");

        arrive(wan, question);
        arrive(wan, tagged(8, question));
        arrive(wan, tagged(7, question));

        assertThat(only(wan)).isEqualTo(padded(tagged(7, answer(OURS, "203.0.113.1", ROUTER, "203.0.113.254", 0))));
    }

    @Test
    void addressesAreAnnouncedTwiceAtTheStart() {
        build(lanWith(NAT4, NAT6, ROUTE), UnaryOperator.identity());
        byte[] v4 = padded(announcement(OURS, "203.0.113.1", 0));
        byte[] v6 = announcement(OURS, "2001:db8:1::1", OVERRIDE);

        work();
        pass(2 * SECOND);
        pass(60 * SECOND);

        assertThat(wan.drain()).containsExactly(v4, v6, v4, v6);
    }

    @Test
    void aLargePrefixIsAnsweredForButNotAnnounced() {
        build(lanWith(Nat.builder().map("10.0.0.0/16", "198.18.0.0/16").build(), ROUTE), UnaryOperator.identity());

        work();
        assertThat(wan.drain()).isEmpty();
        arrive(wan, question(ROUTER, "203.0.113.254", "198.18.7.7"));
        assertThat(wan.drain()).hasSize(1);
    }

    @Test
    void addressesAreAnnouncedAgainWhenALinkReturnsOrMoves() {
        start(NAT4, ROUTE);

        wan.up = false;
        pass(SECOND);
        assertThat(wan.drain()).isEmpty();
        wan.up = true;
        pass(SECOND);
        assertThat(only(wan)).isEqualTo(padded(announcement(OURS, "203.0.113.1", 0)));
        wan.fallenBack = true;
        pass(SECOND);
        assertThat(wan.drain()).hasSize(1);
    }

    @Test
    void aNewPolicyBringsItsOwnAddresses() {
        start(NAT4, ROUTE);

        dataplane.replacePorts(List.of(lanWith(Snat.to("203.0.113.9"), ROUTE)));
        arrive(wan, question(ROUTER, "203.0.113.254", "203.0.113.1"));

        assertThat(only(wan)).isEqualTo(padded(announcement(OURS, "203.0.113.9", 0)));
    }

    @ParameterizedTest
    @CsvSource({"10.0.0.5, 10.0.0.9", "fd00::5, fd00::9"})
    void discoveryCrossesAFilterThatDoesNotRoute(String host, String peer) {
        start(Acl.denyAll());
        byte[] question = question(HOST, host, peer);
        byte[] answer = answer(ROUTER, peer, HOST, host, SOLICITED);

        arrive(lan, question);
        arrive(wan, answer);

        assertThat(only(wan)).isEqualTo(question);
        assertThat(only(lan)).isEqualTo(answer);
    }

    @Test
    void aTunnelAnswersForItsEndAndCarriesItsGuestsQuestions() {
        start(Tunnel.builder(TunnelType.VXLAN, 100, "192.0.2.1")
                .macs(OURS, ROUTER)
                .peer("0.0.0.0/0", "192.0.2.2")
                .flood("192.0.2.2")
                .build());

        arrive(wan, question(ROUTER, "192.0.2.2", "192.0.2.1"));
        assertThat(only(wan)).isEqualTo(padded(answer(OURS, "192.0.2.1", ROUTER, "192.0.2.2", 0)));

        byte[] guests = question(HOST, "10.0.0.5", "192.0.2.1");
        arrive(lan, guests);
        assertThat(only(wan)).hasSize(50 + guests.length).endsWith(guests);
        assertThat(lan.drain()).isEmpty();
    }

    @Test
    void aQuestionThatIsCutCorruptOrFromBeyondTheLinkGetsNoAnswer() {
        start(ROUTE);
        byte[] v4 = question(HOST, "10.0.0.5", "10.0.0.1");
        byte[] v6 = question(HOST, "fd00::5", "fd00::1");
        byte[] corrupt = v6.clone();
        corrupt[57]++;
        byte[] forwarded = v6.clone();
        forwarded[21]--;

        arrive(lan, corrupt);
        arrive(lan, forwarded);
        assertThat(count("lan", "bad-discovery")).isEqualTo(2);
        for (byte[] whole : List.of(v4, v6)) {
            for (int length = 0; length < whole.length; length++) {
                arrive(lan, Arrays.copyOf(whole, length));
            }
        }

        assertThat(lan.drain()).isEmpty();
        assertThat(wan.drain()).isEmpty();
    }

    @Test
    void answersKeepToTheirRate() {
        start(ROUTE);

        for (int i = 0; i < 300; i++) {
            arrive(lan, question(HOST, "10.0.0.5", "10.0.0.1"));
        }

        assertThat(lan.drain()).hasSize(256);
        assertThat(count("lan", "answer-rate")).isEqualTo(44);
    }

    @Test
    void trafficKeepsItsOrderInABurstWithDiscovery() {
        start(NAT4, ROUTE);

        lan.arrive(Frame.udp("10.0.0.5:4000", "198.51.100.7:53")
                .macs(HOST, OURS)
                .payload("a")
                .bytes());
        lan.arrive(question(HOST, "10.0.0.5", "10.0.0.1"));
        fromHost(Frame.udp("10.0.0.5:4000", "198.51.100.7:53").payload("b"));

        assertThat(wan.drain()).extracting(frame -> (char) frame[42]).containsExactly('a', 'b');
        assertThat(lan.drain()).hasSize(1);
    }
}
