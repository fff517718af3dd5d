package io.millrace.ports;

import static io.millrace.ports.DiscoveryFrames.OVERRIDE;
import static io.millrace.ports.DiscoveryFrames.SOLICITED;
import static io.millrace.ports.DiscoveryFrames.announcement;
import static io.millrace.ports.DiscoveryFrames.answer;
import static io.millrace.ports.DiscoveryFrames.padded;
import static io.millrace.ports.DiscoveryFrames.question;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.policy.Route;
import io.millrace.policy.Snat;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NextHopTest extends DataplaneRig {
    private static final String NEW_ROUTER = "02:00:00:00:00:fd";
    private static final String GATEWAY = "203.0.113.254";
    private static final Route VIA = Route.via(OURS, GATEWAY).portMac(HOST).address("10.0.0.1");
    private static final Frame REQUEST = Frame.udp("10.0.0.5:4000", "198.51.100.7:53");

    @ParameterizedTest
    @CsvSource({
        "10.0.0.5:1, 198.51.100.7:2, 203.0.113.1, 203.0.113.254",
        "[fd00::5]:1, [2001:db8::7]:2, 2001:db8:1::1, 2001:db8:1::fe"
    })
    void itIsAskedAtTheStartAndAnOpenConnectionFollowsItsAnnouncement(
            String host, String server, String pool, String gateway) {
        build(lanWith(NAT4, NAT6, Route.via(OURS, GATEWAY, "2001:db8:1::fe")), UnaryOperator.identity());
        work();
        assertThat(wan.drain()).contains(padded(question(OURS, pool, gateway)));

        fromHost(Frame.udp(host, server));
        assertThat(wan.drain()).isEmpty();
        arrive(wan, answer(ROUTER, gateway, OURS, pool, SOLICITED | OVERRIDE));
        assertThat(left(wan).dstMac()).isEqualTo(ROUTER);

        arrive(wan, announcement(NEW_ROUTER, gateway, OVERRIDE));
        fromHost(Frame.udp(host, server));
        assertThat(left(wan).dstMac()).isEqualTo(NEW_ROUTER);
    }

    @Test
    void aChangeThatIsNotAnnouncedIsFoundWithinFiveSeconds() {
        startResolved(NAT4, VIA);

        pass(4 * SECOND);
        assertThat(wan.drain()).isEmpty();
        pass(SECOND);
        assertThat(only(wan)).isEqualTo(padded(question(OURS, "203.0.113.1", GATEWAY)));
        arrive(wan, answer(NEW_ROUTER, GATEWAY, OURS, "203.0.113.1", 0));

        fromHost(REQUEST);
        assertThat(left(wan).dstMac()).isEqualTo(NEW_ROUTER);
    }

    @Test
    void aRouterThatFallsSilentShowsAndItsPacketsAreCountedUntilItReturns() {
        startResolved(NAT4, VIA);
        assertThat(count("wan", GATEWAY)).isEqualTo(1);

        for (int second = 0; second < 8; second++) {
            pass(SECOND);
        }
        wan.drain();
        fromHost(REQUEST);
        assertThat(wan.drain()).isEmpty();
        assertThat(count("wan", "unresolved")).isEqualTo(1);
        assertThat(count("wan", GATEWAY)).isZero();

        arrive(wan, answer(ROUTER, GATEWAY, OURS, "203.0.113.1", 0));
        fromHost(REQUEST);
        assertThat(left(wan).dstMac()).isEqualTo(ROUTER);
    }

    @Test
    void fragmentsAndTheOtherFamilyGoToTheSameRouter() {
        startResolved(NAT4, VIA.mtu(1280));

        fromHost(REQUEST.payload(1400));
        fromHost(Frame.udp("[fd00::5]:1", "[2001:db8::7]:2"));

        assertThat(wan.drain())
                .extracting(frame -> Dissection.of(frame).dstMac())
                .containsExactly(ROUTER, ROUTER, ROUTER);
    }

    @Test
    void itIsAskedFromTheAddressOnItsOwnSubnet() {
        build(lanWith(Snat.to("192.0.2.1"), VIA), builder -> builder.address("wan", "203.0.113.7"));
        work();

        assertThat(wan.drain()).contains(padded(question(OURS, "203.0.113.7", GATEWAY)));
    }

    @Test
    void anAddressNamedForTheUplinkAnswersAPingUnlessAPortOwnsIt() {
        build(
                lanWith(VIA).owns(Match.any().dst("10.0.0.0/24", "203.0.113.20")),
                builder -> builder.address("wan", "203.0.113.7", "203.0.113.20"));
        settle();

        fromRouter(Frame.ping("198.51.100.7:1", "203.0.113.7"));
        fromRouter(Frame.ping("198.51.100.7:1", "203.0.113.20"));

        assertThat(only(wan))
                .isEqualTo(Frame.pong("203.0.113.7", "198.51.100.7:1")
                        .macs(OURS, ROUTER)
                        .bytes());
        assertThat(left(lan).destination()).isEqualTo("203.0.113.20");
    }

    @Test
    void aReloadToAnotherGatewayMovesOpenConnections() {
        startResolved(NAT4, VIA);
        fromHost(REQUEST);

        dataplane.replacePorts(List.of(lanWith(NAT4, Route.via(OURS, "203.0.113.253"))));
        work();
        arrive(wan, answer(NEW_ROUTER, "203.0.113.253", OURS, "203.0.113.1", 0));
        wan.drain();
        fromHost(REQUEST);

        assertThat(left(wan).dstMac()).isEqualTo(NEW_ROUTER);
    }

    @ParameterizedTest
    @CsvSource({
        "10.9.0.5:1, 198.51.100.7:2, 203.0.113.1:1024, 02:00:00:00:00:a1",
        "10.9.1.5:1, 198.51.100.7:2, 203.0.113.1:1024, 02:00:00:00:00:a2",
        "10.0.0.5:1, 198.51.100.7:2, 203.0.113.1:1024, 02:00:00:00:00:05",
        "[fd00:9::5]:1, [2001:db8::7]:2, [2001:db8:1::1]:1024, 02:00:00:00:00:a3"
    })
    void aReplyGoesToTheRouterOfItsHostsLongestPrefix(String host, String server, String outside, String mac) {
        var routes = Map.of(
                "10.0.0.0/8", "10.0.0.251",
                "10.9.1.0/24", "10.0.0.252",
                "10.0.0.0/24", Route.DIRECT,
                "fd00:9::/32", "fe80::3");
        start(
                Snat.to("203.0.113.1").ports(1024, 1024),
                Snat.to("2001:db8:1::1").ports(1024, 1024),
                Route.of(OURS, ROUTER).address("10.0.0.1", "fd00::1").routes(routes));
        arrive(lan, answer("02:00:00:00:00:a1", "10.0.0.251", OURS, "10.0.0.1", 0));
        arrive(lan, answer("02:00:00:00:00:a2", "10.0.0.252", OURS, "10.0.0.1", 0));
        arrive(lan, answer("02:00:00:00:00:a3", "fe80::3", OURS, "fd00::1", SOLICITED));
        arrive(lan, question(HOST, "10.0.0.5", "10.0.0.1"));
        lan.drain();

        fromHost(Frame.udp(host, server));
        fromRouter(Frame.udp(server, outside));

        assertThat(only(lan))
                .isEqualTo(Frame.udp(server, host).macs(OURS, mac).ttl(63).bytes());
    }

    @Test
    void aRouteToARouterOverridesTheFixedMacOfHosts() {
        start(Route.of(OURS, ROUTER, HOST).routes(Map.of("10.9.0.0/24", "10.0.0.254")));
        arrive(lan, announcement(NEW_ROUTER, "10.0.0.254", 0));

        fromRouter(Frame.udp("198.51.100.7:2", "10.9.0.5:1"));
        assertThat(left(lan).dstMac()).isEqualTo(NEW_ROUTER);
        fromRouter(Frame.udp("198.51.100.7:2", "10.0.0.5:1"));
        assertThat(left(lan).dstMac()).isEqualTo(HOST);
    }

    private void startResolved(Layer... layers) {
        start(layers);
        arrive(wan, answer(ROUTER, GATEWAY, OURS, "203.0.113.1", 0));
    }
}
