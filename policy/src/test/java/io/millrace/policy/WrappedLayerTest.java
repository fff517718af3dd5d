package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Worker;
import io.millrace.policy.internal.link.LinkProfile;
import io.millrace.testkit.Frame;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A built-in layer that a lambda calls behaves as it does alone. */
class WrappedLayerTest {
    private static final String HOST = "10.0.0.5:40000";
    private static final String SERVER = "198.51.100.7:80";
    private static final String POOL = "203.0.113.1";
    private static final String VIP = POOL + ":5000";
    private static final Snat SNAT = Snat.to(POOL).ports(5000, 5001);
    private static final Balancer BALANCER = Balancer.udp(VIP, "10.0.0.9:53");
    private static final Route ROUTE =
            Route.of(Overlay.OWN_MAC, Overlay.GATEWAY_MAC, "02:00:00:00:00:05").address("10.0.0.1");
    private static final Acl OPEN =
            Acl.builder().in(Acl.Action.ALLOW, Match.any()).build();
    private static final Acl REJECTING =
            Acl.builder().in(Acl.Action.REJECT, Match.any()).build();

    private static final List<Frame> OUTBOUND = List.of(
            Frame.udp(HOST, SERVER),
            Frame.udp(HOST, VIP),
            Frame.udp("10.0.0.9:53", SERVER),
            Frame.udp(HOST, SERVER).payload(1400).df(),
            Frame.tcp(HOST, SERVER).flags("S").tcpOptions(new byte[] {2, 4, 5, (byte) 0xb4}),
            Frame.udp("[fd00::5]:40000", "[64:ff9b::198.51.100.7]:80"),
            Frame.arp());
    private static final List<Frame> INBOUND = List.of(
            Frame.udp(SERVER, VIP),
            Frame.udp(SERVER, HOST).ttl(1),
            Frame.tcp(SERVER, HOST).flags("S"),
            Overlay.fromPeer(Frame.udp(SERVER, HOST)));

    @RegisterExtension
    final Border bare = new Border();

    @RegisterExtension
    final Border wrapped = new Border();

    static Stream<Named<List<Layer>>> stacks() {
        return Stream.of(
                Named.of("a balancer behind snat", List.of(BALANCER, SNAT, ROUTE)),
                Named.of("snat behind a balancer", List.of(SNAT, BALANCER)),
                Named.of("hidden addresses", List.of(SNAT, REJECTING)),
                Named.of("hidden addresses, refused last", List.of(REJECTING, SNAT)),
                Named.of("a route that hides nothing", List.of(OPEN, Meter.out(1_000_000_000, 64_000), ROUTE)),
                Named.of(
                        "a tunnel in a tunnel",
                        List.of(
                                Overlay.vxlan().build(),
                                Overlay.vxlan().clampMss(true).build())),
                Named.of("a routed tunnel", List.of(ROUTE, Overlay.vxlan().build())),
                Named.of("nat64", List.of(Nat64.of("64:ff9b::/96", POOL), ROUTE)),
                Named.of(
                        "nat46",
                        List.of(Nat46.builder("2001:db8:64::/96")
                                .map("10.0.0.5", "2001:db8:46::5")
                                .build())),
                Named.of(
                        "copies and delays",
                        List.of(Mirror.to("wan"), Shaper.out(1_000_000_000, 64_000), Microcode.of("dec_ttl", ""))));
    }

    /** A lambda's traits are learnt from its first packets, so each frame has a turn at being the first. */
    @ParameterizedTest
    @MethodSource("stacks")
    void packetsFareTheSame(List<Layer> layers) {
        bare.start();
        wrapped.start();
        for (Frame frame : Stream.concat(OUTBOUND.stream(), INBOUND.stream()).toList()) {
            reload(bare, layers);
            reload(wrapped, wrap(layers));
            String port = OUTBOUND.contains(frame) ? "lan" : "wan";

            assertThat(wrapped.from(port, frame.bytes())).as("%s", frame).isEqualTo(bare.from(port, frame.bytes()));
        }
    }

    @ParameterizedTest
    @MethodSource("stacks")
    void livePortsAnswerForTheSameAddresses(List<Layer> layers) {
        assertThat(profile(wrap(layers))).isEqualTo(profile(layers));
    }

    @Test
    void aLambdaThatAlsoMirrorsAndForwardsStillOwnsItsAddresses() {
        bare.start();
        bare.change(engine -> {
            Layer layer = decision -> {
                decision.mirror(engine.port("wan"));
                decision.forwardTo(engine.port("wan"));
                SNAT.decide(decision);
            };
            assertThat(profile(List.of(layer))).isEqualTo(profile(List.of(SNAT)));
        });
    }

    @Test
    void aLambdaThatFiltersAndTranslatesKeepsItsRouterHidden() {
        Endpoint inside = Endpoint.of(HOST);
        wrapped.start(decision -> {
            OPEN.decide(decision);
            ROUTE.decide(decision);
            decision.setDestination(inside);
        });
        Frame expiring = Frame.udp(SERVER, VIP).ttl(1);

        assertThat(wrapped.in(expiring).answer("wan", expiring)).startsWith(POOL + " 11/0");
    }

    @Test
    void anExplanationHasEachLayerOnce() {
        try (Engine engine = Engine.builder()
                        .maxConnections(1)
                        .maxWorkers(1)
                        .uplink("wan")
                        .port(PortPolicy.named("lan").layers(wrap(List.of(SNAT, BALANCER))))
                        .build();
                Worker worker = engine.newWorker()) {
            assertThat(worker.explain(engine.port("lan"), OUTBOUND.get(0).buffer(), 0)
                            .rulings())
                    .hasSize(2);
        }
    }

    private static void reload(Border border, List<Layer> layers) {
        border.change(engine -> {
            engine.port("lan").replace(layers.toArray(Layer[]::new));
            var unused = engine.removeConnections(connection -> true);
        });
        border.once("lan");
    }

    @SuppressWarnings("UnnecessaryMethodReference") // it hides the layer's traits
    private static List<Layer> wrap(List<Layer> layers) {
        return layers.stream().<Layer>map(layer -> layer::decide).toList();
    }

    private static List<Object> profile(List<Layer> layers) {
        var link = new LinkProfile(PortPolicy.named("lan").layers(layers));
        return List.of(
                link.role,
                link.insideMac,
                link.insideAddresses,
                link.outsideMac,
                link.gatewayMac,
                link.outsideAddresses,
                link.tunnelMtu);
    }
}
