package io.millrace.ports;

import static io.millrace.ports.DiscoveryFrames.OVERRIDE;
import static io.millrace.ports.DiscoveryFrames.SOLICITED;
import static io.millrace.ports.DiscoveryFrames.announcement;
import static io.millrace.ports.DiscoveryFrames.answer;
import static io.millrace.ports.DiscoveryFrames.padded;
import static io.millrace.ports.DiscoveryFrames.question;
import static io.millrace.ports.DiscoveryFrames.sourceMac;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.parser.Link;
import io.millrace.policy.Acl;
import io.millrace.policy.Nat64;
import io.millrace.policy.Route;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DataplaneRoutingTest extends DataplaneRig {
    private static final String OTHER_HOST = "02:00:00:00:00:06";
    private static final Frame REQUEST = Frame.udp("10.0.0.5:4000", "198.51.100.7:53");
    private static final Frame REPLY = Frame.udp("198.51.100.7:53", "203.0.113.1:4000");
    private static final Frame INBOUND = Frame.udp("198.51.100.7:53", "10.0.0.5:4000");

    @Test
    void aReplyGoesToTheHostThatAskedForItsGateway() {
        start(NAT4, ROUTE);
        arrive(lan, question(HOST, "10.0.0.5", "10.0.0.1"));
        lan.drain();

        fromHost(REQUEST);
        fromRouter(REPLY);

        assertThat(only(wan))
                .isEqualTo(Frame.udp("203.0.113.1:4000", "198.51.100.7:53")
                        .macs(OURS, ROUTER)
                        .ttl(63)
                        .bytes());
        assertThat(only(lan)).isEqualTo(INBOUND.macs(OURS, HOST).ttl(63).bytes());
    }

    @ParameterizedTest
    @CsvSource({"10.0.0.5, 10.0.0.1, 198.51.100.7:53, 10.0.0.5:9", "fd00::5, fd00::1, [2001:db8::7]:53, [fd00::5]:9"})
    void packetsForAnUnknownHostWaitInOrderWhileItIsAskedOnce(String host, String gateway, String from, String to) {
        start(ROUTE);
        Frame first = Frame.udp(from, to).payload("first");
        Frame second = first.payload("second");

        fromRouter(first);
        fromRouter(second);
        assertThat(only(lan)).isEqualTo(padded(question(OURS, gateway, host)));
        arrive(lan, answer(HOST, host, OURS, gateway, SOLICITED | OVERRIDE));

        assertThat(lan.drain())
                .containsExactly(
                        first.macs(OURS, HOST).ttl(63).bytes(),
                        second.macs(OURS, HOST).ttl(63).bytes());
    }

    @Test
    void anAnswerThatAnotherWorkerHearsReleasesThePacket() {
        workers = 2;
        start(ROUTE);
        fromRouter(INBOUND);
        lan.drain();

        lan.queue(1).waiting.add(answer(HOST, "10.0.0.5", OURS, "10.0.0.1", 0));
        work();

        assertThat(left(lan).dstMac()).isEqualTo(HOST);
    }

    @Test
    void aSilentHostIsAskedThreeTimesAndItsPacketCounted() {
        start(ROUTE);

        fromRouter(INBOUND);
        for (int second = 0; second < 5; second++) {
            pass(SECOND);
        }

        assertThat(lan.drain()).hasSize(3).containsOnly(padded(question(OURS, "10.0.0.1", "10.0.0.5")));
        assertThat(count("lan", "unresolved")).isEqualTo(1);
    }

    @ParameterizedTest
    @CsvSource({
        "198.51.100.7:53, 224.0.0.251:9",
        "198.51.100.7:53, 239.255.255.255:9",
        "198.51.100.7:53, 255.255.255.255:9",
        "198.51.100.7:53, 0.0.0.0:9",
        "[2001:db8::7]:53, [ff02::1]:9",
        "[2001:db8::7]:53, [::]:9"
    })
    void anAddressThatNoHostHasIsNotAskedFor(String from, String to) {
        start(ROUTE);

        fromRouter(Frame.udp(from, to));

        assertThat(lan.drain()).isEmpty();
        assertThat(count("lan", "unresolved") + engine.counters().drops(DropReason.MARTIAN))
                .isEqualTo(1);
    }

    @Test
    void anAddressThatMovesIsFollowed() {
        start(ROUTE);
        arrive(lan, question(HOST, "10.0.0.5", "10.0.0.1"));
        lan.drain();

        arrive(lan, announcement(OTHER_HOST, "10.0.0.5", 0));
        fromRouter(INBOUND);

        assertThat(left(lan).dstMac()).isEqualTo(OTHER_HOST);
    }

    @Test
    void aRouterLeavesFramesForOtherStationsAlone() {
        start(NAT4, ROUTE);

        arrive(lan, REQUEST.macs(HOST, OTHER_HOST).bytes());

        assertThat(wan.drain()).isEmpty();
        assertThat(count("lan", "not-for-us")).isEqualTo(1);
    }

    @Test
    void aNatThatDoesNotRouteStandsInForItsHosts() {
        start(NAT4);
        arrive(lan, REQUEST.macs(HOST, ROUTER).bytes());
        assertThat(left(wan).source()).isEqualTo("203.0.113.1:4000");
        arrive(wan, question(ROUTER, "203.0.113.254", "203.0.113.1"));
        String standIn = sourceMac(only(wan));

        arrive(wan, REPLY.macs(ROUTER, standIn).bytes());
        arrive(lan, answer(HOST, "10.0.0.5", sourceMac(only(lan)), "0.0.0.0", 0));

        assertThat(only(lan)).isEqualTo(INBOUND.macs(ROUTER, HOST).bytes());
        assertThat(wan.drain()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "10.0.0.5:7, 10.0.0.1, 0",
        "10.0.0.5:0, 10.0.0.1, 0",
        "10.0.0.5:7, 10.0.0.1, 57",
        "[fd00::5]:7, fd00::1, 57"
    })
    void theGatewayAnswersAPing(String host, String gateway, int payload) {
        start(Acl.denyAll(), ROUTE);

        fromHost(Frame.ping(host, gateway).ttl(1).payload(payload));

        assertThat(only(lan))
                .isEqualTo(Frame.pong(gateway, host)
                        .macs(OURS, HOST)
                        .payload(payload)
                        .bytes());
        assertThat(wan.drain()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"10.0.0.5:7, 10.0.0.1, 16", "[fd00::5]:7, fd00::1, 18"})
    void aPingFromNoOneStationOrOfNoStatedLengthIsNotAnswered(String host, String gateway, int lengthAt) {
        start(ROUTE);
        Frame ping = Frame.ping(host, gateway);
        byte[] unstated = ping.macs(HOST, OURS).bytes();
        unstated[lengthAt] = unstated[lengthAt + 1] = 0;

        arrive(lan, ping.macs(DiscoveryFrames.BROADCAST, OURS).bytes());
        arrive(lan, ping.macs("00:00:00:00:00:00", OURS).bytes());
        arrive(lan, unstated);

        assertThat(lan.drain()).isEmpty();
        assertThat(wan.drain()).isEmpty();
        assertThat(count("lan", "no-service")).isEqualTo(3);
    }

    @ParameterizedTest
    @CsvSource({"10.0.0.5:4000, 10.0.0.1:53", "[fd00::5]:4000, [fd00::1]:53"})
    void whatElseIsSentToTheGatewayDoesNotLeaveByTheUplink(String host, String gateway) {
        start(NAT4, NAT6, ROUTE);

        fromHost(Frame.udp(host, gateway));
        fromHost(Frame.udp(host, gateway).vlans(7));

        assertThat(wan.drain()).isEmpty();
        assertThat(count("lan", "no-service")).isEqualTo(2);
    }

    @Test
    void norDoesItFromABareIpPort() {
        start(lanWith(NAT4, ROUTE).link(Link.IP));

        arrive(lan, Frame.udp("10.0.0.5:4000", "10.0.0.1:53").ipBytes());

        assertThat(wan.drain()).isEmpty();
        assertThat(count("lan", "no-service")).isEqualTo(1);
    }

    @Test
    void aGatewayAddressThatIsNamedAsALayersGoesToThePolicy() {
        build(lanWith(NAT4, ROUTE), builder -> builder.address("lan", "10.0.0.1"));
        settle();

        fromHost(Frame.udp("10.0.0.5:4000", "10.0.0.1:53"));

        assertThat(left(wan).destination()).isEqualTo("10.0.0.1:53");
    }

    @Test
    void aGatewayAddressThatIsAlsoThePoolStillTurnsPacketsRound() {
        start(NAT4, Route.of(OURS, ROUTER, HOST).address("203.0.113.1"));

        fromHost(Frame.udp("10.0.0.5:4000", "203.0.113.1:5000"));
        fromHost(Frame.udp("10.0.0.6:5000", "203.0.113.1:4000"));

        assertThat(left(lan).destination()).isEqualTo("10.0.0.5:4000");
    }

    @Test
    void aBareIpPortIsRoutedAndAnswersAPing() {
        start(lanWith(NAT4, ROUTE).link(Link.IP));

        arrive(lan, Frame.ping("10.0.0.5:7", "10.0.0.1").ipBytes());
        arrive(lan, REQUEST.ipBytes());
        fromRouter(REPLY);

        assertThat(left(wan).dstMac()).isEqualTo(ROUTER);
        assertThat(lan.drain())
                .containsExactly(
                        Frame.pong("10.0.0.1", "10.0.0.5:7").ipBytes(),
                        INBOUND.ttl(63).ipBytes());
    }

    @ParameterizedTest
    @CsvSource({"10.0.0.5:4000, 198.51.100.7:53, 1372, 3", "[fd00::5]:4000, [2001:db8::7]:53, 1352, 2"})
    void aPacketOverTheMtuIsReportedAsItsSenderSentIt(String host, String server, int fitting, int type) {
        start(NAT4, NAT6, ROUTE_TO_ONE_HOST);
        wan.mtu = 1400;
        Frame frame = type == 3 ? Frame.udp(host, server).df() : Frame.udp(host, server);

        fromHost(frame.payload(fitting));
        fromHost(frame.payload(fitting + 1));

        assertThat(only(wan)).hasSize(1414);
        Dissection error = left(lan);
        assertThat(error.icmpType()).isEqualTo(type);
        assertThat(error.restOfHeader()).isEqualTo(1400);
        assertThat(error.dstMac()).isEqualTo(HOST);
        assertThat(error.quote().source()).isEqualTo(host);
        assertThat(count("wan", "over-mtu")).isEqualTo(1);
    }

    @Test
    void aPacketOverTheMtuIsNotReportedToAGroup() {
        start();
        wan.mtu = 1400;

        arrive(
                lan,
                REQUEST.df()
                        .payload(1400)
                        .macs(DiscoveryFrames.BROADCAST, ROUTER)
                        .bytes());

        assertThat(lan.drain()).isEmpty();
        assertThat(count("wan", "over-mtu")).isEqualTo(1);
    }

    @Test
    void aReplyThatOutgrowsTheLinkInNat64IsReportedInIpv4() {
        start(Nat64.of("2001:db8:64::/96", "203.0.113.1"), ROUTE_TO_ONE_HOST);
        fromHost(Frame.udp("[fd00::5]:4000", "[2001:db8:64::c633:6407]:53"));
        wan.drain();

        fromRouter(REPLY.df().payload(1472));

        Dissection error = left(wan);
        assertThat(error.restOfHeader()).isEqualTo(1480);
        assertThat(error.quote().destination()).isEqualTo("203.0.113.1:4000");
        assertThat(lan.drain()).isEmpty();
    }

    @Test
    void aPacketOverTheMtuIsSplitIfItMayBe() {
        start(NAT4, ROUTE);
        wan.mtu = 600;

        fromHost(REQUEST.payload(1400));

        List<byte[]> expected = Frame.udp("203.0.113.1:4000", "198.51.100.7:53")
                .macs(OURS, ROUTER)
                .ttl(63)
                .payload(1400)
                .fragments(600);
        assertThat(wan.drain()).hasSize(3).containsExactlyElementsOf(expected);
    }

    @Test
    void aVlanTagDoesNotCountAgainstTheMtu() {
        start();

        fromHost(REQUEST.df().vlans(7).payload(1472));

        assertThat(only(wan)).hasSize(1518);
    }
}
