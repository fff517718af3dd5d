package io.millrace.ports;

import static io.millrace.ports.DiscoveryFrames.announcement;
import static io.millrace.ports.DiscoveryFrames.answer;
import static io.millrace.ports.DiscoveryFrames.padded;
import static io.millrace.ports.DiscoveryFrames.question;
import static io.millrace.ports.DiscoveryFrames.sourceMac;
import static io.millrace.ports.DiscoveryFrames.tagged;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.sun.management.ThreadMXBean;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.Link;
import io.millrace.policy.Route;
import io.millrace.policy.Snat;
import io.millrace.testkit.Frame;
import java.lang.management.ManagementFactory;
import java.util.List;
import org.agrona.concurrent.Agent;
import org.junit.jupiter.api.Test;

/** Every port, and the uplink, on the one link {@code lan}. */
class SharedLinkTest extends DataplaneRig {
    private static final String GUEST_HOST = "02:00:00:00:00:06";
    private static final String GATEWAY = "203.0.113.254";
    private static final Frame REQUEST = Frame.udp("10.0.0.5:4000", "198.51.100.7:53");
    private static final Frame OUTSIDE = Frame.udp("203.0.113.1:4000", "198.51.100.7:53");
    private static final Frame REPLY = Frame.udp("198.51.100.7:53", "203.0.113.1:4000");
    private static final Frame INBOUND = Frame.udp("198.51.100.7:53", "10.0.0.5:4000");
    private static final PortPolicy OFFICE = routed("office", "10.0.0").vlan(30);
    private static final PortPolicy GUEST = routed("guest", "10.2.0").vlan(40);

    @Test
    void eachPortAndTheUplinkSpeakOnlyOnTheirOwnVlan() {
        share(builder().uplink("wan", 10), OFFICE, GUEST);
        work();
        assertThat(lan.drain())
                .containsExactlyInAnyOrder(
                        padded(tagged(30, announcement(OURS, "10.0.0.1", 0))),
                        padded(tagged(40, announcement(OURS, "10.2.0.1", 0))),
                        padded(tagged(10, announcement(OURS, "203.0.113.1", 0))),
                        padded(tagged(10, announcement(OURS, "203.0.113.1", 0))),
                        padded(tagged(10, question(OURS, "203.0.113.1", GATEWAY))));

        arrive(lan, tagged(40, question(HOST, "10.0.0.5", "10.0.0.1")));
        arrive(lan, tagged(41, question(HOST, "10.0.0.5", "10.0.0.1")));
        arrive(lan, question(HOST, "10.0.0.5", "10.0.0.1"));
        assertThat(lan.drain()).isEmpty();
        assertThat(count("office", "wrong-vlan")).isEqualTo(2);
    }

    @Test
    void oneBurstIsSortedAmongThePorts() {
        share(builder().uplink("wan", 10), OFFICE, GUEST);
        work();
        arrive(lan, tagged(10, answer(ROUTER, GATEWAY, OURS, "203.0.113.1", 0)));
        arrive(lan, tagged(30, question(HOST, "10.0.0.5", "10.0.0.1")));
        arrive(lan, tagged(40, question(GUEST_HOST, "10.2.0.5", "10.2.0.1")));
        lan.drain();
        Frame across = Frame.udp("10.2.0.5:1", "10.0.0.5:2");

        lan.arrive(REQUEST.vlans(30).macs(HOST, OURS).bytes());
        lan.arrive(across.vlans(40).macs(GUEST_HOST, OURS).bytes());
        arrive(lan, REPLY.vlans(10).macs(ROUTER, OURS).bytes());

        assertThat(lan.drain())
                .containsExactly(
                        OUTSIDE.vlans(10).macs(OURS, ROUTER).ttl(63).bytes(),
                        across.vlans(30).macs(OURS, HOST).ttl(63).bytes(),
                        INBOUND.vlans(30).macs(OURS, HOST).ttl(63).bytes());
        assertThat(dataplane.metrics())
                .filteredOn(metric -> metric.name().equals("link_tx_packets"))
                .hasSize(1);
    }

    @Test
    void aSecondTagDoesNotTakeAFrameIntoAnotherPortsVlan() {
        share(builder(), OFFICE, GUEST);
        work();
        lan.drain();

        arrive(
                lan,
                Frame.udp("10.2.0.5:1", "198.51.100.7:2")
                        .vlans(40, 30)
                        .macs(GUEST_HOST, OURS)
                        .bytes());

        assertThat(lan.drain()).isEmpty();
        assertThat(count("wan", "wrong-vlan")).isEqualTo(1);
    }

    @Test
    void aPortThatDoesNotRouteHasItsArpRetagged() {
        share(builder().uplink("wan", 10), PortPolicy.named("office").vlan(30));
        byte[] asked = question(HOST, "10.0.0.5", "10.0.0.254");
        byte[] answered = answer(ROUTER, "10.0.0.254", HOST, "10.0.0.5", 0);

        arrive(lan, tagged(30, asked));
        arrive(lan, tagged(10, answered));

        assertThat(lan.drain()).containsExactly(tagged(10, asked), tagged(30, answered));
    }

    @Test
    void aOneArmedGatewayHasAMacForEachSide() {
        share(builder(), routed("office", "10.0.0"));
        work();
        lan.drain();
        arrive(lan, question(HOST, "10.0.0.5", "10.0.0.1"));
        assertThat(sourceMac(only(lan))).isEqualTo(OURS);
        arrive(lan, question(ROUTER, GATEWAY, "203.0.113.1"));
        String outside = sourceMac(only(lan));

        fromHost(REQUEST);
        arrive(lan, REPLY.macs(ROUTER, outside).bytes());
        arrive(lan, REQUEST.macs(HOST, ROUTER).bytes());

        assertThat(outside).isNotEqualTo(OURS);
        assertThat(lan.drain())
                .containsExactly(
                        OUTSIDE.macs(outside, ROUTER).ttl(63).bytes(),
                        INBOUND.macs(OURS, HOST).ttl(63).bytes());
    }

    @Test
    void aOneArmedGatewayMayHaveOneAddressForBothSides() {
        share(
                builder(),
                PortPolicy.named("office")
                        .layers(
                                Snat.to("10.0.0.1"),
                                Route.via(OURS, "10.0.0.254").address("10.0.0.1")));
        work();
        assertThat(lan.drain()).extracting(DiscoveryFrames::sourceMac).containsOnly(OURS);
        arrive(lan, answer(ROUTER, "10.0.0.254", OURS, "10.0.0.1", 0));

        fromHost(REQUEST);
        assertThat(left(lan).dstMac()).isEqualTo(ROUTER);
        arrive(
                lan,
                Frame.udp("198.51.100.7:53", "10.0.0.1:4000").macs(ROUTER, OURS).bytes());
        assertThat(only(lan)).isEqualTo(padded(question(OURS, "10.0.0.1", "10.0.0.5")));
        arrive(lan, answer(HOST, "10.0.0.5", OURS, "10.0.0.1", 0));
        assertThat(only(lan)).isEqualTo(INBOUND.macs(OURS, HOST).ttl(63).bytes());
    }

    @Test
    void sortingResolvingAndAnsweringAllocateNothing() throws Exception {
        share(builder().uplink("wan", 10), OFFICE, GUEST);
        lan.recording = false;
        byte[][] frames = {
            tagged(10, answer(ROUTER, GATEWAY, OURS, "203.0.113.1", 0)),
            tagged(30, question(HOST, "10.0.0.5", "10.0.0.1")),
            REQUEST.vlans(30).macs(HOST, OURS).bytes(),
            REPLY.vlans(10).macs(ROUTER, OURS).bytes(),
            Frame.ping("10.0.0.5:7", "10.2.0.1").vlans(30).macs(HOST, OURS).bytes()
        };
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        Agent agent = dataplane.agents().get(0);

        long least = Long.MAX_VALUE;
        for (int run = 0; run < 5; run++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int round = 0; round < 20; round++) {
                now += 6 * SECOND;
                agent.doWork();
                for (byte[] frame : frames) {
                    lan.arrive(frame);
                }
                agent.doWork();
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }

        assertThat(lan.queue(0).sends).isGreaterThanOrEqualTo(5 * 20 * 5);
        assertThat(least).isZero();
    }

    @Test
    void aReloadMayMoveAPortToAnotherVlanOrRemoveOne() {
        share(builder().uplink("wan", 10), OFFICE, GUEST);
        dataplane.replacePorts(List.of(GUEST.vlan(30)));
        work();
        lan.drain();

        arrive(lan, tagged(30, question(GUEST_HOST, "10.2.0.5", "10.2.0.1")));

        assertThat(only(lan)).isEqualTo(padded(tagged(30, answer(OURS, "10.2.0.1", GUEST_HOST, "10.2.0.5", 0))));
    }

    @Test
    void portsWhoseFramesCouldNotBeToldApartAreRefused() {
        share(builder(), OFFICE, GUEST);

        assertRefused("a vlan of its own", GUEST.vlan(30));
        assertRefused("a route layer", PortPolicy.named("guest"));
        assertRefused("its own mac", GUEST.layers(Route.via(OURS, "203.0.113.253")));
    }

    private void assertRefused(String remedy, PortPolicy guest) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> dataplane.replacePorts(List.of(OFFICE, guest)))
                .withMessageContaining(remedy);
    }

    private static PortPolicy routed(String name, String subnet) {
        Layer nat = Snat.to("203.0.113.1").match(Match.any().dst("198.51.100.0/24"));
        return PortPolicy.named(name)
                .network("site")
                .owns(Match.any().dst(subnet + ".0/24"))
                .layers(nat, Route.via(OURS, GATEWAY).address(subnet + ".1"));
    }

    private static Engine.Builder builder() {
        return Engine.builder().maxConnections(4096).uplink("wan");
    }

    private void share(Engine.Builder builder, PortPolicy... ports) {
        List.of(ports).forEach(builder::port);
        engine = builder.build();
        lan = new MemoryPort(Link.ETHERNET, 0x0a00_0000_0001L, 1);
        Dataplane.Builder links = Dataplane.builder(engine).clock(() -> now);
        engine.ports().forEach(port -> links.attach(port.name(), lan));
        dataplane = links.build();
    }
}
