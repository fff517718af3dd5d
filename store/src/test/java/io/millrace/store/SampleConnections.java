package io.millrace.store;

import static io.millrace.store.Gateway.SERVER;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.policy.Acl;
import io.millrace.policy.Balancer;
import io.millrace.policy.Nat64;
import io.millrace.policy.Snat;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.time.Duration;
import java.util.List;

/** A connection of every kind. The fixtures hold these, so add to them only with a new format. */
final class SampleConnections {
    private static final String HOST = "10.0.0.5:40000";
    private static final String OUTSIDE = "203.0.113.1:40000";
    private static final String VIP = "203.0.113.2:80";
    private static final String HOST6 = "[2001:db8:1::5]:40000";
    private static final String SERVER6 = "[2001:db8:7::7]:53";
    private static final String NEIGHBOUR = "10.9.0.1:5432";
    private static final String PEER = "192.0.2.9:7";
    private static final int SCTP = 132;

    /** A first packet, and a reply that only its connection lets through to {@code receiver}. */
    private record Kind(String from, Frame request, String back, Frame reply, String receiver) {}

    private static final List<Kind> LAN = List.of(
            out(Frame.udp(HOST, SERVER), Frame.udp(SERVER, OUTSIDE), HOST),
            out(Frame.udp("10.0.0.6:40000", SERVER), Frame.udp(SERVER, "203.0.113.1:40001"), "10.0.0.6:40000"),
            out(Frame.udp(HOST, PEER).vlans(7, 4094), Frame.udp(PEER, HOST).vlans(7, 4094), HOST),
            out(Frame.sctp(HOST, SERVER), Frame.sctp(SERVER, OUTSIDE), HOST),
            out(Frame.ping(HOST, SERVER), Frame.pong(SERVER, OUTSIDE), HOST),
            out(
                    Frame.tcp(HOST, SERVER).flags("S").seq(0xffff_fff0L).windowScale(7),
                    Frame.tcp(SERVER, OUTSIDE).flags("SA").ack(0xffff_fff1L).windowScale(14),
                    HOST),
            out(Frame.udp(HOST6, SERVER6), Frame.udp(SERVER6, HOST6), HOST6),
            out(Frame.ip("10.0.0.5", "192.0.2.9", 99), Frame.ip("192.0.2.9", "10.0.0.5", 99), "10.0.0.5"),
            out(
                    Frame.udp(HOST, PEER).inGre("10.0.0.1", "192.0.2.1", -1).inVxlan("10.0.0.2", "192.0.2.2", 100),
                    Frame.udp(PEER, HOST).inGre("192.0.2.1", "10.0.0.1", -1).inVxlan("192.0.2.2", "10.0.0.2", 100),
                    "10.0.0.2:4789"),
            new Kind("lan", Frame.udp(HOST, NEIGHBOUR), "db", Frame.udp(NEIGHBOUR, HOST), HOST),
            new Kind("wan", Frame.udp(PEER, VIP), "lan", Frame.udp("10.0.0.7:8080", PEER), PEER));

    private static final Kind NAT64 = new Kind(
            "six",
            Frame.udp(HOST6, "[2001:db8:64::c633:6407]:443"),
            "wan",
            Frame.udp(SERVER, "192.0.2.64:40000"),
            HOST6);

    static final int ON_LAN = LAN.size();
    static final int ALL = ON_LAN + 1;

    private SampleConnections() {}

    static Engine.Builder engine() {
        return engine(decision -> {});
    }

    /** As {@link #engine()}, but gives each new connection of {@code lan}, unless it is SCTP, user data of its own. */
    static Engine.Builder taggingEngine() {
        return engine(decision -> {
            if (!decision.isRevalidation() && decision.protocol() != SCTP) {
                decision.setUserData(
                        Long.MIN_VALUE | decision.source().address().low() << 8 | decision.protocol());
            }
        });
    }

    private static Engine.Builder engine(Layer first) {
        Acl onlyReplies = Acl.builder()
                .in(Acl.Action.ALLOW, Match.any().dstPort(8080))
                .in(Acl.Action.DENY, Match.any())
                .out(Acl.Action.DENY, Match.any().srcPort(8080))
                .build();
        Snat snat =
                Snat.to("203.0.113.1").ports(40_000, 40_001).match(Match.any().dst("198.51.100.0/24"));
        return Engine.builder()
                .maxConnections(64)
                .uplink("wan")
                .port(PortPolicy.named("lan")
                        .owns(Match.any().dst("203.0.113.0/24", "10.0.0.0/16", "2001:db8:1::/48"))
                        .network("site")
                        .strictTcp(true)
                        .layers(first, onlyReplies, Balancer.udp(VIP, "10.0.0.7:8080"), snat))
                .port(PortPolicy.named("db")
                        .owns(Match.any().dst("10.9.0.0/16"))
                        .network("site"))
                .port(PortPolicy.named("six")
                        .owns(Match.any().dst("192.0.2.64"))
                        .layers(Nat64.of("2001:db8:64::/96", "192.0.2.64")));
    }

    /** Returns a gateway that has every sample connection, opened one second apart. */
    static Gateway populated(Engine.Builder engine) {
        var gateway = new Gateway(engine);
        LAN.forEach(kind -> open(gateway, kind));
        open(gateway, NAT64);
        return gateway;
    }

    static void assertLanAnswers(Gateway gateway) {
        LAN.forEach(kind -> assertAnswers(gateway, kind));
    }

    static void assertAllAnswer(Gateway gateway) {
        assertLanAnswers(gateway);
        assertAnswers(gateway, NAT64);
        assertThat(gateway.open()).isEqualTo(ALL);
    }

    private static void open(Gateway gateway, Kind kind) {
        assertThat(gateway.send(kind.back, kind.reply))
                .as("too early: %s", kind.reply)
                .isNull();
        assertThat(gateway.send(kind.from, kind.request)).as("%s", kind.request).isNotNull();
        gateway.after(Duration.ofSeconds(1));
    }

    private static void assertAnswers(Gateway gateway, Kind kind) {
        Dissection reply = gateway.send(kind.back, kind.reply);
        assertThat(reply).as("%s", kind.reply).isNotNull();
        assertThat(reply.destination()).isEqualTo(kind.receiver);
        assertThat(reply.badChecksums()).isEmpty();
    }

    private static Kind out(Frame request, Frame reply, String receiver) {
        return new Kind("lan", request, "wan", reply, receiver);
    }
}
