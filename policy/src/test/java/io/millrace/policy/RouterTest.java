package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A route's MTU, its pings, and its hops between ports. */
class RouterTest extends Gateway {
    private static final String MAC = "02:00:00:00:01:01";
    private static final String GATEWAY_MAC = "02:00:00:00:01:fe";
    private static final String HOST_MAC = "02:00:00:00:01:05";
    private static final Route ROUTE = Route.of(MAC, GATEWAY_MAC, HOST_MAC).address("10.0.0.1", "fd00::1");
    private static final Route NARROW = ROUTE.mtu(1492).clampMss(true);
    private static final String GUEST = "10.2.0.5:5000";

    @ParameterizedTest
    @CsvSource({"10.0.0.5:1, 198.51.100.7:2, 1452", "[fd00::5]:1, [2001:db8::7]:2, 1432"})
    void synsAreClampedBothWaysAndSmallerOffersAreKept(String host, String server, int mss) {
        start(NARROW);

        assertThat(out(Frame.tcp(host, server).flags("S").tcpOptions(mss(1460)))
                        .leaves("wan")
                        .tcpOptions())
                .isEqualTo(mss(mss));
        Frame answer = Frame.tcp(server, host).flags("SA").ack(1);
        assertThat(in(answer.tcpOptions(mss(8960))).leaves("lan").tcpOptions()).isEqualTo(mss(mss));
        assertThat(in(answer.tcpOptions(mss(1200))).leaves("lan").tcpOptions()).isEqualTo(mss(1200));
    }

    @Test
    void withoutAnMtuTheClampIsForEthernetAndNoPacketIsTooBig() {
        start(ROUTE.clampMss(true));

        assertThat(out(Frame.tcp(CLIENT, SERVER).flags("S").tcpOptions(mss(8960)))
                        .leaves("wan")
                        .tcpOptions())
                .isEqualTo(mss(1460));
        out(REQUEST.df().payload(8000)).leaves("wan");
    }

    @ParameterizedTest
    @CsvSource({
        "10.0.0.5:1, 198.51.100.7:2, 203.0.113.1, 1464, 10.0.0.1, 3",
        "[fd00::5]:1, [2001:db8::7]:2, 2001:db8:1::1, 1444, fd00::1, 2"
    })
    void aPacketOverTheMtuIsReportedAsItWasSent(
            String host, String server, String pool, int fitting, String router, int type) {
        start(Snat.to(pool), NARROW);
        Frame frame = type == 3 ? Frame.udp(host, server).df() : Frame.udp(host, server);

        out(frame.payload(fitting)).leaves("wan");
        out(frame.payload(fitting + 1)).isDropped(DropReason.TOO_BIG);

        Dissection error = poll().get(0).leaves("lan");
        assertThat(List.of(error.source(), error.icmpType(), error.restOfHeader()))
                .containsExactly(router, type, 1492);
        assertThat(frame.payload(fitting + 1).ipBytes()).startsWith(error.payload());
    }

    @Test
    void aPacketThatMayBeSplitIsSplitAndSpendsOneHop() {
        start(ROUTE.mtu(600));

        out(REQUEST.payload(1400));

        assertThat(poll())
                .extracting(Fate::bytes)
                .containsExactlyElementsOf(
                        REQUEST.payload(1400).ttl(63).macs(MAC, GATEWAY_MAC).fragments(600));
    }

    @Test
    void expiryComesBeforeSizeAndWhatComesInIsNotLimited() {
        start(NARROW);

        out(REQUEST.df().payload(1472).ttl(1)).isDropped(DropReason.TTL_EXPIRED);
        in(REPLY.df().payload(1472)).leaves("lan");
    }

    @Test
    void aHopBetweenTwoPortsSpendsOneTtlEachWayAndIgnoresTheUplinksMtu() {
        startWithGuests(NARROW);
        Frame request = Frame.udp(CLIENT, GUEST).df().payload(1472);
        Frame reply = Frame.udp(GUEST, CLIENT).df().payload(1472);

        for (int ttl : new int[] {64, 2}) {
            out(request.ttl(ttl)).leavesAs("guest", request.ttl(ttl - 1).macs(MAC, "02:00:00:00:02:05"));
            send("guest", reply.ttl(ttl).bytes())
                    .leavesAs("lan", reply.ttl(ttl - 1).macs(MAC, HOST_MAC));
        }
        out(request.ttl(1)).isDropped(DropReason.TTL_EXPIRED);
        send("guest", reply.ttl(1).bytes()).isDropped(DropReason.TTL_EXPIRED);
        assertThat(poll()).extracting(Fate::outcome).containsExactly("lan", "guest");
    }

    @Test
    void theReceiversRouteSpendsTheHopIfTheSenderHasNone() {
        startWithGuests();

        assertThat(out(Frame.udp(CLIENT, GUEST)).leaves("guest").ttl()).isEqualTo(63);
        assertThat(send("guest", Frame.udp(GUEST, CLIENT).bytes()).leaves("lan").ttl())
                .isEqualTo(63);
    }

    @ParameterizedTest
    @CsvSource({"10.0.0.5:7, 10.0.0.1", "[fd00::5]:7, fd00::1"})
    void itsAddressAnswersAPingThroughANat(String host, String router) {
        start(Snat.to(POOL).ports(5000, 5000), Snat.to("2001:db8:1::1"), ROUTE);

        out(Frame.ping(host, router).macs(HOST_MAC, MAC).ttl(1).payload(1400)).isDropped(DropReason.ANSWERED);

        poll().get(0)
                .leavesAs("lan", Frame.pong(router, host).macs(MAC, HOST_MAC).payload(1400));
        assertThat(open()).isZero();
    }

    @Test
    void anotherPortsGatewayAnswersAPing() {
        startWithGuests(ROUTE);

        out(Frame.ping("10.0.0.5:7", "10.2.0.1"));

        poll().get(0)
                .leavesAs("lan", Frame.pong("10.2.0.1", "10.0.0.5:7").ttl(63).macs(MAC, HOST_MAC));
    }

    @ParameterizedTest
    @CsvSource({"198.51.100.7:7, wan", "10.0.0.5:7, lan"})
    void thePoolOfAPortThatRoutesAnswersAPing(String caller, String port) {
        start(Acl.denyIn(), Snat.to(POOL), ROUTE);

        send(port, Frame.ping(caller, POOL).payload("hello").bytes());

        Dissection reply = poll().get(0).leaves(port);
        assertThat(List.of(reply.source(), reply.destination(), reply.icmpType()))
                .containsExactly(POOL, caller, 0);
        assertThat(reply.payload()).asString().isEqualTo("hello");
    }

    @Test
    void aHiddenAddressAFilteredPoolAndFragmentsGetNoAnswer() {
        Layer noPings = Acl.builder().in(Acl.Action.DENY, Match.any().dst(POOL)).build();
        start(Snat.to(POOL), noPings, ROUTE);

        in(Frame.ping("198.51.100.7:7", "10.0.0.1")).isDropped(DropReason.HIDDEN_ADDRESS);
        in(Frame.ping("198.51.100.7:7", POOL)).isDropped(DropReason.DENIED);
        Frame.ping("10.0.0.5:7", "10.0.0.1").payload(2000).fragments(1500).forEach(piece -> send("lan", piece));

        assertThat(poll()).noneMatch(fate -> fate.outcome().equals("lan"));
    }

    @Test
    void aGatewayByAddressLeavesTheMacToLivePorts() {
        start(Route.via(MAC, "203.0.113.254", "fe80::1"));

        out(REQUEST).leavesAs("wan", REQUEST.ttl(63).macs(MAC, "00:00:00:00:00:00"));
    }

    @Test
    void aNextHopThatCannotBeOneIsRefused() {
        assertThatIllegalArgumentException().isThrownBy(() -> Route.via(MAC));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Route.via(MAC, "224.0.0.2"))
                .withMessageContaining("unicast");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ROUTE.routes(Map.of("10.9.0.0/24", "10.0.0.1")))
                .withMessageContaining("other router");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ROUTE.routes(Map.of("10.9.0.0/24", "fd00::2")))
                .withMessageContaining("IPv4");
    }

    private void startWithGuests(Layer... layers) {
        Layer guests = Route.of(MAC, GATEWAY_MAC, "02:00:00:00:02:05")
                .address("10.2.0.1")
                .mtu(1492);
        start(builder().port(member("lan", "10.0.0.0/24", layers)).port(member("guest", "10.2.0.0/24", guests)));
    }

    private static PortPolicy member(String name, String prefix, Layer... layers) {
        return PortPolicy.named(name)
                .network("site")
                .owns(Match.any().dst(prefix))
                .layers(layers);
    }

    private static byte[] mss(int bytes) {
        return HexFormat.of().parseHex("0204%04x".formatted(bytes));
    }
}
