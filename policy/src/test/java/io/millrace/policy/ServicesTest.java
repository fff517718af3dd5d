package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.engine.Match;
import io.millrace.engine.Metric;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A balancer's many services, its weights and its counters. */
class ServicesTest extends Gateway {
    private static final String VIP = "203.0.113.2:80";
    private static final String VISITOR = "198.51.100.7:50000";
    private static final String A = "10.0.0.7:8080";
    private static final String B = "10.0.0.8:8080";
    private static final String C = "10.0.0.9:8080";

    @Test
    void eachOfTenThousandServicesReachesItsOwnBackend() {
        Balancer.Builder farm = Balancer.builder();
        IntStream.range(0, 10_000).forEach(n -> farm.tcp(vip(n)).backend(client(n)));
        start(farm.udp(vip(0))
                .backend(A)
                .tcp("[2001:db8::2]:80")
                .backend("[fd00::7]:1")
                .build());
        for (int n = 0; n < 10_000; n += 37) {
            in(Frame.tcp(VISITOR, vip(n))).leavesAs("lan", Frame.tcp(VISITOR, client(n)));
        }
        in(Frame.udp(VISITOR, vip(0))).leavesAs("lan", Frame.udp(VISITOR, A));
        in(Frame.udp(VISITOR, vip(1))).isDropped(DropReason.NO_LISTENER);
        in(Frame.tcp("[2001:db8::7]:1", "[2001:db8::2]:80"))
                .leavesAs("lan", Frame.tcp("[2001:db8::7]:1", "[fd00::7]:1"));
        out(Frame.tcp(client(9999), SERVER).flags("SA")).isDropped(DropReason.NO_CONNECTION);
    }

    @Test
    void weightsGiveSharesAndRaisingOneMovesClientsOnlyToIt() {
        start(udp(3, 1, 0));
        List<String> before = backends();
        assertThat(Collections.frequency(before, A)).isBetween(560, 640);
        assertThat(before).containsOnly(A, B);

        pass(121);
        replace(udp(3, 1, 4));
        List<String> after = backends();
        assertThat(Collections.frequency(after, C)).isBetween(350, 450);
        assertThat(IntStream.range(0, after.size()))
                .allMatch(i -> after.get(i).equals(C) || after.get(i).equals(before.get(i)));
    }

    @Test
    void equalWeightsChooseAsNoWeightsDo() {
        start(Balancer.udp(VIP, C, B, A));
        List<String> unweighted = backends();
        pass(121);
        replace(udp(7, 7, 7));
        assertThat(backends()).isEqualTo(unweighted);
    }

    @Test
    void aBackendOfWeightZeroKeepsItsConnectionsAndGetsNoMore() {
        start(udp(1, 0, 0));
        in(Frame.udp(VISITOR, VIP)).leavesAs("lan", Frame.udp(VISITOR, A));
        replace(udp(0, 1, 0));
        in(Frame.udp(VISITOR, VIP)).leavesAs("lan", Frame.udp(VISITOR, A));
        in(Frame.udp(SERVER, VIP)).leavesAs("lan", Frame.udp(SERVER, B));
        replace(udp(0, 0, 0));
        in(Frame.udp(CLIENT, VIP)).isDropped(DropReason.NO_BACKEND);
        assertThat(engine.counters().connectionsCreated()).isEqualTo(2);
    }

    @Test
    void servicesAndBackendsCountConnectionsPacketsAndBytes() {
        start(Balancer.builder().udp(VIP).backend(A).tcp(VIP).backend(B).build());
        for (int i = 0; i < 3; i++) {
            in(Frame.udp(VISITOR, VIP).payload(72));
        }
        out(Frame.udp(A, VISITOR).payload(22));
        in(Frame.udp(SERVER, VIP).payload(72));
        var explained =
                worker.explain(engine.port("wan"), Frame.udp(VISITOR, VIP).buffer(), now);
        assertThat(explained.rulings().get(0).rule()).isEqualTo(1);

        assertThat(counts())
                .containsExactly(
                        "backend_connections [lan, 1, udp 203.0.113.2:80, 10.0.0.7:8080] 2",
                        "backend_packets [lan, 1, udp 203.0.113.2:80, 10.0.0.7:8080, in] 4",
                        "backend_bytes [lan, 1, udp 203.0.113.2:80, 10.0.0.7:8080, in] 400",
                        "backend_packets [lan, 1, udp 203.0.113.2:80, 10.0.0.7:8080, out] 1",
                        "backend_bytes [lan, 1, udp 203.0.113.2:80, 10.0.0.7:8080, out] 50",
                        "service_connections [lan, 1, udp 203.0.113.2:80] 2",
                        "service_packets [lan, 1, udp 203.0.113.2:80, in] 4",
                        "service_bytes [lan, 1, udp 203.0.113.2:80, in] 400",
                        "service_packets [lan, 1, udp 203.0.113.2:80, out] 1",
                        "service_bytes [lan, 1, udp 203.0.113.2:80, out] 50");
    }

    @Test
    void aConnectionThatALaterLayerRefusesIsNotCounted() {
        start(Acl.builder().in(Acl.Action.DENY, Match.any()).build(), Balancer.udp(VIP, A));
        in(Frame.udp(VISITOR, VIP)).isDropped(DropReason.DENIED);
        assertThat(counts()).isEmpty();
    }

    @Test
    void aBackendThatIsListedNoMoreCountsForItsServiceAndItsConnectionKeepsItsHandle() {
        start(Balancer.tcp(VIP, A));
        in(Frame.tcp(VISITOR, VIP));
        long handle = handle();
        replace(Balancer.tcp(VIP, B));
        in(Frame.tcp(VISITOR, VIP)).leavesAs("lan", Frame.tcp(VISITOR, A));
        assertThat(handle()).isEqualTo(handle);
        assertThat(counts())
                .contains("service_packets [lan, 1, tcp 203.0.113.2:80, in] 1")
                .noneMatch(line -> line.startsWith("backend"));
    }

    @Test
    void aBalancerThatPortsShareIsListedOnce() {
        Balancer shared = Balancer.udp(VIP, A);
        start(builder()
                .port("lan", shared)
                .port(PortPolicy.named("other").owns(Match.any().vlan(5)).layers(shared)));
        in(Frame.udp(VISITOR, VIP));
        assertThat(counts()).hasSize(10).allMatch(line -> line.contains("[lan, "));
    }

    @Test
    void mistakesAreNamedWithTheirRemedies() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Balancer.builder().tcp(VIP).tcp(VIP))
                .withMessageContaining("tcp " + VIP + " is listed twice");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Balancer.builder().tcp(VIP).backend("10.0.0.7"))
                .withMessageContaining("as in 10.0.0.7:80");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Balancer.builder().tcp(VIP).backend(A, 65_536))
                .withMessageContaining("0 to 65535");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Balancer.builder().backend(A))
                .withMessageContaining("call tcp()");
    }

    private static String vip(int number) {
        return "203.0.113.%d:%d".formatted(1 + number % 250, 80 + number / 250);
    }

    private static Balancer udp(int a, int b, int c) {
        return Balancer.builder()
                .udp(VIP)
                .backend(A, a)
                .backend(B, b)
                .backend(C, c)
                .build();
    }

    private List<String> backends() {
        return IntStream.range(0, 800)
                .mapToObj(i -> in(Frame.udp("198.51.100.7:" + (50_000 + i), VIP))
                        .leaves("lan")
                        .destination())
                .toList();
    }

    private List<String> counts() {
        return engine.metrics().stream()
                .filter(metric -> metric.labels().containsKey("service") && metric.kind() == Metric.Kind.COUNTER)
                .map(metric -> metric.name() + " " + metric.labels().values() + " " + metric.value())
                .toList();
    }

    private long handle() {
        return connections(connection -> connection.handle()).get(0);
    }
}
