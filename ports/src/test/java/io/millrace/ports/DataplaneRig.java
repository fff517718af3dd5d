package io.millrace.ports;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Metric;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.Link;
import io.millrace.policy.Route;
import io.millrace.policy.Snat;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.agrona.concurrent.Agent;
import org.junit.jupiter.api.AfterEach;

/** A dataplane between two links in memory, whose workers and clock the test moves. */
abstract class DataplaneRig {
    static final long SECOND = 1_000_000_000;
    static final String OURS = "02:00:00:00:00:01";
    static final String HOST = "02:00:00:00:00:05";
    static final String ROUTER = "02:00:00:00:00:fe";

    static final Layer NAT4 = Snat.to("203.0.113.1");
    static final Layer NAT6 = Snat.to("2001:db8:1::1");
    /** It must find each host's MAC. */
    static final Layer ROUTE = Route.of(OURS, ROUTER).address("10.0.0.1", "fd00::1");

    static final Layer ROUTE_TO_ONE_HOST = Route.of(OURS, ROUTER, HOST).address("10.0.0.1", "fd00::1");

    final List<String> warnings = new ArrayList<>();
    int workers = 1;
    long now;
    Engine engine;
    Dataplane dataplane;
    MemoryPort lan;
    MemoryPort wan;

    /** Builds it, and lets its announcements go by. */
    void start(Layer... layers) {
        start(lanWith(layers));
    }

    void start(PortPolicy policy) {
        build(policy, UnaryOperator.identity());
        settle();
    }

    void build(PortPolicy policy, UnaryOperator<Dataplane.Builder> more) {
        engine =
                Engine.builder().maxConnections(4096).uplink("wan").port(policy).build();
        lan = new MemoryPort(policy.link(), 0x0a00_0000_0001L, workers);
        wan = new MemoryPort(Link.ETHERNET, 0x0a00_0000_0002L, workers);
        dataplane = more.apply(Dataplane.builder(engine)
                        .attach("lan", lan)
                        .attach("wan", wan)
                        .clock(() -> now)
                        .onWarning(warnings::add))
                .build();
    }

    static PortPolicy lanWith(Layer... layers) {
        return PortPolicy.named("lan").layers(layers);
    }

    @AfterEach
    void stop() {
        if (dataplane != null) {
            dataplane.close();
        }
        if (engine != null) {
            engine.close();
        }
    }

    void settle() {
        work();
        pass(2 * SECOND);
        lan.drain();
        wan.drain();
    }

    void pass(long nanos) {
        now += nanos;
        work();
    }

    /** Until no worker has anything to do. */
    void work() {
        try {
            for (int work = 1; work > 0; ) {
                work = 0;
                for (Agent agent : dataplane.agents()) {
                    work += agent.doWork();
                }
            }
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    void arrive(MemoryPort on, byte[] frame) {
        on.arrive(frame);
        work();
    }

    void fromHost(Frame frame) {
        arrive(lan, frame.macs(HOST, OURS).bytes());
    }

    void fromRouter(Frame frame) {
        arrive(wan, frame.macs(ROUTER, OURS).bytes());
    }

    static byte[] only(MemoryPort link) {
        List<byte[]> frames = link.drain();
        assertThat(frames).hasSize(1);
        return frames.get(0);
    }

    /** The one frame that has left, whose checksums are right. */
    static Dissection left(MemoryPort link) {
        Dissection frame = link.link() == Link.IP ? Dissection.ofIp(only(link)) : Dissection.of(only(link));
        assertThat(frame.badChecksums()).isEmpty();
        return frame;
    }

    /** The count of an event or a drop reason. */
    long count(String port, String label) {
        return dataplane.metrics().stream()
                .filter(metric -> port.equals(metric.labels().get("port")))
                .filter(metric ->
                        metric.labels().containsValue(label) || metric.name().equals(label))
                .mapToLong(Metric::value)
                .findFirst()
                .orElseThrow();
    }
}
