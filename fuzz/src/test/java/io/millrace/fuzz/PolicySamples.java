package io.millrace.fuzz;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.fuzz.campaign.Dice;
import io.millrace.policy.Acl;
import io.millrace.policy.Balancer;
import io.millrace.policy.Microcode;
import io.millrace.policy.Route;
import io.millrace.policy.Snat;
import io.millrace.testkit.Frame;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** Random policies and packets over so few addresses and ports that they keep meeting. */
final class PolicySamples {
    static final List<String> PORTS = List.of("p0", "p1", "p2");
    private static final String[] FLAGS = {"S", "S", "SA", "A", "A", "A", "FA", "R", "RA"};
    private static final List<Microcode> MICROCODE = List.of(
            Microcode.of("set ip.dscp 46", "set ip.dscp 10"),
            Microcode.of("if ip.length > 90\nset ip.dscp 1\nend", "clamp_mss 1200"),
            Microcode.of("set eth.dst 02:00:00:00:00:09", ""));

    private final Random random;

    PolicySamples(Random random) {
        this.random = random;
    }

    PortPolicy policy(int port) {
        PortPolicy policy = PortPolicy.named(PORTS.get(port))
                .owns(Match.any()
                        .dst(
                                "10.%d.0.0/16".formatted(port),
                                "203.0.%d.0/24".formatted(port),
                                "fd0%d::/16".formatted(port)))
                .layers(Stream.generate(() -> layer(port))
                        .limit(random.nextInt(5))
                        .toList())
                .strictTcp(chance(4))
                .resetOnEnd(chance(3))
                .maxConnections(chance(4) ? 1 + random.nextInt(8) : 1000);
        PortPolicy chosen = chance(2) ? policy.network("n") : policy;
        Dice.note(() -> chosen.name() + " has "
                + chosen.layers().stream().map(Layer::name).toList());
        return chosen;
    }

    /** A packet that a host of this port sends, or that one outside sends to it. */
    Frame packet(int port, boolean outbound) {
        boolean ipv6 = chance(4);
        String inside = insideHost(port, ipv6) + ":" + (5000 + random.nextInt(3));
        String outside = (ipv6 ? "[2001:db8::%d]:80" : "198.51.100.%d:80").formatted(1 + random.nextInt(2));
        String published = published(outbound && chance(2) ? random.nextInt(3) : port, ipv6);
        String neighbour = insideHost(random.nextInt(3), ipv6) + ":5000";
        Frame frame = outbound
                ? between(inside, pick(outside, outside, published, neighbour), pick(1, 6, 6, 17, 17, 132))
                : between(outside, pick(inside, published), pick(1, 6, 6, 17, 17, 132));
        return switch (random.nextInt(16)) {
            case 12 -> frame.vlans(7);
            case 13 ->
                frame.inVxlan(insideHost(port, false), "198.51.100." + (1 + random.nextInt(6)), 7)
                        .entropy(5000 + random.nextInt(2));
            case 14 -> Frame.roce(inside, Endpoint.of(outside).address().toString(), random.nextInt(3));
            case 15 -> Frame.arp();
            default -> frame;
        };
    }

    /** Protocol 1 is an echo request. */
    Frame between(String from, String to, int proto) {
        Frame frame = switch (proto) {
            case 1 -> Frame.ping(from, to);
            case 6 ->
                Frame.tcp(from, to)
                        .flags(pick(FLAGS))
                        .seq(chance(9) ? 1 << 30 : random.nextInt(2))
                        .ack(1);
            case 132 -> Frame.sctp(from, to);
            default -> chance(5) && !from.startsWith("[") ? Frame.udp(from, to).noChecksum() : Frame.udp(from, to);
        };
        return frame.payload(pick(0, 0, 1, 80))
                .ttl(pick(64, 64, 64, 64, 64, 64, 2, 1))
                .id(random.nextInt(3))
                .padTo(60)
                .macs("02:00:00:00:00:1" + (chance(4) ? random.nextInt(7) : 0), "02:00:00:00:00:02");
    }

    boolean chance(int oneIn) {
        return random.nextInt(oneIn) == oneIn - 1;
    }

    private Layer layer(int port) {
        boolean ipv6 = chance(4);
        return switch (random.nextInt(7)) {
            case 0, 1 -> acl();
            case 2, 3 -> snat(port, ipv6);
            case 4 ->
                Balancer.of(
                        pick(6, 17, 132),
                        Endpoint.of(published(port, ipv6)),
                        Stream.generate(() -> Endpoint.of(insideHost(port, ipv6) + ":5000"))
                                .limit(random.nextInt(4))
                                .distinct()
                                .toList());
            case 5 ->
                Route.of("02:00:00:00:01:01", "02:00:00:00:01:02", "02:00:00:00:01:03")
                        .address("192.0.2.1", "fd99::1");
            default -> MICROCODE.get(random.nextInt(MICROCODE.size())).match(match());
        };
    }

    private Acl acl() {
        Acl.Builder acl = Acl.builder();
        for (int rules = random.nextInt(3); rules > 0; rules--) {
            acl.in(pick(Acl.Action.values()), chance(3) ? Match.any() : match())
                    .out(pick(Acl.Action.values()), match());
        }
        return acl.build();
    }

    private Snat snat(int port, boolean ipv6) {
        Snat snat = Snat.to((ipv6 ? "fd0%d:1::%s" : "203.0.%d.%s").formatted(port, pick("1", "1", "2")));
        snat = chance(2) ? snat.ports(5000, 5000 + random.nextInt(4)) : snat;
        snat = chance(4) ? snat.portsPerSource(1 + random.nextInt(2)) : snat;
        return chance(4) ? snat.match(match()) : snat;
    }

    private Match match() {
        Match any = Match.any();
        return pick(
                any.proto(6),
                any.proto(17).dstPort(80),
                any.srcPort(5001),
                any.icmpType(8, 128),
                any.roceQp(1),
                any.vlan(7),
                any.dst("198.51.100.1"),
                any.src("fd00::/8"));
    }

    private String insideHost(int port, boolean ipv6) {
        return (ipv6 ? "[fd0%d::%d]" : "10.%d.0.%d").formatted(port, 1 + random.nextInt(2));
    }

    /** A pool's endpoint, or a virtual one. */
    private String published(int port, boolean ipv6) {
        return (ipv6 ? "[fd0%d:1::%d]:%d" : "203.0.%d.%d:%d")
                .formatted(port, 1 + random.nextInt(2), 5000 + random.nextInt(2));
    }

    @SafeVarargs
    private <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
