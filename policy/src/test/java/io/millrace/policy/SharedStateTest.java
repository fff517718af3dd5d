package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.engine.Match;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.TunnelType;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Two hosts whose packets look alike must still be kept apart. */
class SharedStateTest {
    private static final List<String> HOSTS = List.of("10.0.0.5:40000", "10.0.0.6:40000");

    @Test
    void aPacketThatIsJudgedAloneDrawsOnItsOwnConnectionsBucket() {
        int ipBytes = Frame.roce(HOSTS.get(0), "198.51.100.7", 7).ipBytes().length;
        Meter meter =
                Meter.out(8, 2L * ipBytes).per(Per.CONNECTION).match(Match.any().roceQp(7, 8));
        try (Engine engine = Engine.builder()
                        .maxConnections(8)
                        .uplink("wan")
                        .port("lan", meter)
                        .build();
                Worker worker = engine.newWorker()) {
            for (String host : HOSTS) {
                assertThat(List.of(7, 8, 8).stream().map(qp -> send(worker, Frame.roce(host, "198.51.100.7", qp))))
                        .containsExactly(Verdict.FORWARD, Verdict.FORWARD, Verdict.DROP);
            }
        }
    }

    @Test
    void datagramsThatAreSplitBehindOneAddressGetDifferentIds() {
        Tunnel tunnel = Tunnel.builder(TunnelType.VXLAN, 100, "192.0.2.1")
                .macs("02:00:00:00:01:01", "02:00:00:00:01:fe")
                .peer("0.0.0.0/0", "192.0.2.2")
                .build();
        var builder = Engine.builder().maxConnections(8).uplink("wan").port("lan", Snat.to("203.0.113.1"), tunnel);
        try (Engine engine = builder.build();
                Worker worker = engine.newWorker()) {
            HOSTS.forEach(host -> send(
                    worker, Frame.udp(host, "198.51.100.7:5000").payload(1472).id(9)));
            Burst pieces = new Burst();
            worker.poll(pieces, 0);
            Set<Integer> ids = new HashSet<>();
            for (int i = 0; i < pieces.size(); i++) {
                assertThat(Dissection.of(pieces.toArray(i)).badChecksums()).isEmpty();
                ids.add(Dissection.of(pieces.toArray(i)).inner().id());
            }
            assertThat(pieces.size()).isEqualTo(4);
            assertThat(ids).hasSize(2).contains(9);
        }
    }

    private static Verdict send(Worker worker, Frame frame) {
        Burst burst = new Burst();
        byte[] bytes = frame.bytes();
        burst.add(bytes, 0, bytes.length);
        worker.process(burst, 0);
        return burst.verdict(0);
    }
}
