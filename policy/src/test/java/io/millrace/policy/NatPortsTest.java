package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which outside ports can be had, and by whom. */
class NatPortsTest extends Gateway {
    private static final Snat NAT = Snat.to(POOL);
    private static final String BACKEND = "10.0.0.7:8080";

    @Test
    void everyPortOfEveryAddressCanBeHad() {
        start(Snat.to("203.0.113.0/25").ports(4789, 4790));
        assertThat(IntStream.range(0, 256).mapToObj(i -> outside(client(i))).distinct())
                .hasSize(256);
        out(Frame.udp(client(256), SERVER)).isDropped(DropReason.NAT_PORTS_EXHAUSTED);
    }

    @Test
    void aPortThatIsFreedInAFullAddressIsFound() {
        start(NAT.ports(5000, 5399));
        IntStream.range(0, 400).forEach(i -> outside(client(i)));
        pass(100);
        String idle = outside(client(77));
        pass(10);
        IntStream.range(0, 400).filter(i -> i != 77).forEach(i -> outside(client(i)));
        pass(115);
        assertThat(outside(client(400))).isEqualTo(idle);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void closedConnectionsGiveUpTheirPortsAndOpenOnesDoNot(boolean ofTheHost) {
        start(ofTheHost ? NAT.portsPerSource(2) : NAT.ports(5000, 5001));
        out(Frame.tcp("10.0.0.5:1", SERVER).flags("S"));
        for (int port = 2; port < 20; port++) {
            String outside = out(Frame.tcp("10.0.0.5:" + port, SERVER)
                            .flags("S")
                            .seq(100))
                    .leaves("wan")
                    .source();
            out(Frame.tcp("10.0.0.5:99", SERVER).flags("S"))
                    .isDropped(ofTheHost ? DropReason.NAT_SOURCE_LIMIT : DropReason.NAT_PORTS_EXHAUSTED);
            in(Frame.tcp(SERVER, outside).flags("RA").ack(101)).leaves("lan");
        }
    }

    @Test
    void aFreedPortRestsForOtherHostsOnly() {
        start(NAT);
        List.of(1, 2, 3).forEach(n -> outside("10.0.0.5:500" + n));
        pass(121);
        poll();
        assertThat(outside("10.0.0.5:5001")).isEqualTo(POOL + ":5001");
        pass(119);
        assertThat(outside("10.0.0.6:5002")).isNotEqualTo(POOL + ":5002");
        pass(2);
        assertThat(outside("10.0.0.6:5003")).isEqualTo(POOL + ":5003");
    }

    @Test
    void whenEveryFreePortIsRestingTheLongestRestedIsTaken() {
        start(NAT.ports(5000, 5002));
        for (int port : new int[] {5001, 5002, 5000}) {
            outside("10.0.0.5:" + port);
            pass(10);
        }
        for (int i = 0; i < 12; i++) {
            pass(10);
            poll();
        }
        assertThat(outside("10.0.0.6:5000")).isEqualTo(POOL + ":5001");
    }

    @Test
    void twoNatLayersServeAFullTable() {
        start(builder().maxConnections(20_000).port("lan", Snat.to("100.64.0.1"), NAT));
        IntStream.range(0, 20_000).forEach(i -> outside(client(i)));
        assertThat(open()).isEqualTo(20_000);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aForwardOnThePoolWorksInEitherOrderAndItsPortIsNeverLeased(boolean natFirst) {
        Layer forward = Balancer.udp(POOL + ":5000", BACKEND);
        Layer nat = NAT.ports(5000, 5001);
        start(natFirst ? nat : forward, natFirst ? forward : nat);
        in(Frame.udp(SERVER, POOL + ":5000")).leavesAs("lan", Frame.udp(SERVER, BACKEND));
        in(Frame.udp(SERVER, POOL + ":5001")).isDropped(DropReason.NO_CONNECTION);
        assertThat(outside("10.0.0.5:5000")).isEqualTo(POOL + ":5001");
        out(Frame.udp("10.0.0.6:5000", SERVER)).isDropped(DropReason.NAT_PORTS_EXHAUSTED);
    }

    @Test
    void portsThatShareAPoolGetTheirOwnRepliesAndNotEachOthersForwards() {
        start(builder()
                .port(PortPolicy.named("lan").layers(NAT))
                .port(PortPolicy.named("guest")
                        .owns(Match.any().dst("10.2.0.0/24"))
                        .layers(Balancer.udp(POOL + ":5000", BACKEND), NAT)));
        String guest = send("guest", Frame.udp("10.2.0.5:40000", SERVER).bytes())
                .leaves("wan")
                .source();
        in(Frame.udp(SERVER, guest)).leavesAs("guest", Frame.udp(SERVER, "10.2.0.5:40000"));
        in(Frame.udp(SERVER, outside(CLIENT))).leavesAs("lan", REPLY);
        in(Frame.udp(SERVER, POOL + ":5000")).isDropped(DropReason.NO_CONNECTION);

        String caller = out(Frame.udp(CLIENT, POOL + ":5000")).leaves("guest").source();
        send("guest", Frame.udp(BACKEND, caller).bytes()).leavesAs("lan", Frame.udp(POOL + ":5000", CLIENT));
    }

    @Test
    void anEarlyFragmentForAPoolWaitsThoughAPortWithoutLayersOwnsTheAddress() {
        start(builder()
                .port("rest")
                .port(PortPolicy.named("lan")
                        .owns(Match.any().dst("10.0.0.0/24"))
                        .layers(NAT)));
        List<byte[]> pieces = Frame.udp(SERVER, outside(CLIENT)).payload(100).fragments(100);
        assertThat(send("wan", pieces.get(1)).outcome()).isEqualTo("HOLD");
        send("wan", pieces.get(0));
        assertThat(poll()).extracting(Fate::outcome).containsExactly("lan");
    }

    @Test
    void aPortIsFreedHoweverManyClosedConnectionsShareIt() {
        start(NAT.ports(5000, 5000));
        for (int i = 1; i <= 40; i++) {
            out(Frame.tcp(CLIENT, "198.51.100.7:" + i).flags("S").seq(100));
            in(Frame.tcp("198.51.100.7:" + i, POOL + ":5000").flags("RA").ack(101));
        }
        out(Frame.tcp(client(1), SERVER).flags("S")).leaves("wan");
    }

    @Test
    void aLongRunOfRestingPortsIsPassedOver() {
        start(builder().maxConnections(8000).port("lan", NAT.ports(10_000, 15_999)));
        IntStream.range(10_000, 15_000).forEach(port -> outside("10.0.0.5:" + port));
        pass(121);
        poll();
        assertThat(IntStream.range(0, 50)
                        .mapToObj(i -> Endpoint.of(outside(client(i))).port()))
                .allMatch(port -> port >= 15_000);
    }

    @Test
    void aHiddenAddressIsReachedOnlyByARuleThatAllowsIt() {
        Layer nat = NAT.match(Match.any().src("10.0.0.0/8"));
        Layer ssh = Acl.builder().in(Acl.Action.ALLOW, Match.any().dstPort(22)).build();
        start();
        for (Layer[] layers : new Layer[][] {{ssh, nat}, {nat, ssh}}) {
            replace(layers);
            in(REPLY).isDropped(DropReason.HIDDEN_ADDRESS);
            in(Frame.udp(SERVER, "10.0.0.5:22")).leaves("lan");
            in(Frame.udp(SERVER, "172.16.0.5:53")).leaves("lan");
        }
    }

    @Test
    void aHiddenAddressShowsInNoRejectionAndNoStrayError() {
        Layer reject = Acl.builder().in(Acl.Action.REJECT, Match.any()).build();
        Layer nat = NAT.match(Match.any().proto(17));
        start(reject, nat);
        in(REPLY).isDropped(DropReason.HIDDEN_ADDRESS);
        replace(nat, reject);
        in(REPLY).isDropped(DropReason.HIDDEN_ADDRESS);
        assertThat(poll()).isEmpty();
        out(Frame.icmpError(host(CLIENT), host(SERVER), 3, 3, 0, REPLY.ipBytes()))
                .isDropped(DropReason.NO_CONNECTION);
    }

    private String outside(String client) {
        return out(Frame.udp(client, SERVER)).leaves("wan").source();
    }
}
