package io.millrace.ports.internal.plane;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.policy.Route;
import io.millrace.ports.MemoryPort;
import io.millrace.ports.PortCounter;
import io.millrace.testkit.Frame;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class EgressTest {
    private static final Frame LONG = Frame.udp("10.0.0.6:1", "10.0.0.5:2").payload(2000);

    /** The packet's bytes would also parse as the link's kind, and are long enough to be fragmented as such. */
    @ParameterizedTest
    @EnumSource(Link.class)
    void aPacketOfTheOtherLinkTypeIsRefusedWhateverTheEngineSaid(Link link) {
        var lan = new MemoryPort(link, 0x0a00_0000_0001L, 1);
        var wan = new MemoryPort(Link.ETHERNET, 0x0a00_0000_0002L, 1);
        var links = List.of(new Attachment("lan", lan, List.of()), new Attachment("wan", wan, List.of()));
        var route = Route.of("02:00:00:00:00:01", "02:00:00:00:00:fe");
        var policy = PortPolicy.named("lan").layers(route).link(link);
        try (Engine engine = Engine.builder()
                        .maxConnections(4096)
                        .uplink("wan")
                        .port(policy)
                        .build();
                Worker worker = engine.newWorker()) {
            Topology topology = new TopologyBuilder(engine, links).build(warning -> {});
            var queues = new Queues(links, 0);
            var counters = new WorkerCounters(links.size());
            var egress = new Egress(
                    worker, queues, new NeighbourResolver(queues, new NeighbourCache(), counters, 2048), counters);
            byte[] bytes = link == Link.IP ? LONG.ipBytes() : LONG.bytes();
            var burst = new Burst().link(link == Link.IP ? Link.ETHERNET : Link.IP);
            burst.add(bytes, 0, bytes.length);
            Descriptor.setResult(
                    Frames.of(burst).first,
                    Descriptor.FORWARDED | engine.port("lan").id());

            egress.send(topology, false, burst, 0);
            queues.flush();
        }
        assertThat(lan.sent).isEmpty();
        assertThat(lan.counters()).containsEntry(PortCounter.TX_REFUSED, 1L);
    }
}
