package io.millrace.fuzz.simulation;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.fuzz.campaign.Dice;
import io.millrace.policy.Acl;
import io.millrace.policy.Balancer;
import io.millrace.policy.Snat;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A port's policy as plain data: a filter, then perhaps a balancer, then perhaps a NAT.
 *
 * @param backends null for no balancer
 * @param nat null for none
 */
record Rules(Site site, List<Rule> filter, List<Integer> backends, Nat nat, int maxConnections, boolean strict) {
    /** It looks at the caller's port on the way out, and on the way in at the port called, after any balancer. */
    record Rule(Acl.Action action, boolean outbound, int protocol, int port) {}

    record Nat(int host, int firstPort, int lastPort) {}

    static Rules any(Dice dice, Site site) {
        List<Rule> filter =
                Stream.generate(() -> anyRule(dice)).limit(dice.nextInt(4)).toList();
        List<Integer> backends = dice.oneIn(4)
                ? null
                : IntStream.range(0, 3).filter(each -> !dice.oneIn(2)).boxed().toList();
        int firstPort = Site.FIRST_PORT + dice.nextInt(3);
        Nat nat = dice.oneIn(4) ? null : new Nat(dice.oneIn(4) ? 2 : 1, firstPort, firstPort + dice.pick(60, 8, 2, 0));
        int limit = dice.oneIn(4) ? 1 + dice.nextInt(30) : Integer.MAX_VALUE;
        return new Rules(site, filter, backends, nat, limit, dice.oneIn(2));
    }

    int natAddress() {
        return site.published() + nat.host;
    }

    /** Besides the random rules, it keeps a late answer from opening a connection of its own. */
    PortPolicy policy(Encoding encoding) {
        Acl.Builder acl = Acl.builder()
                .in(Acl.Action.DENY, Match.any().src(encoding.prefix(Site.SERVERS, 16)))
                .out(Acl.Action.DENY, Match.any().dst(encoding.prefix(Site.CLIENTS, 16)));
        for (Rule rule : filter) {
            Match protocol = Match.any().proto(rule.protocol);
            acl = rule.outbound
                    ? acl.out(rule.action, protocol.srcPort(rule.port))
                    : acl.in(rule.action, protocol.dstPort(rule.port));
        }
        List<Layer> layers = new ArrayList<>(List.of(acl.build()));
        if (backends != null) {
            Endpoint virtual = Endpoint.of(encoding.endpoint(site.virtual(), Site.SERVICE_PORT));
            List<Endpoint> listed = backends.stream()
                    .map(number -> Endpoint.of(encoding.endpoint(site.backend(number), Site.BACKEND_PORT)))
                    .toList();
            layers.add(Balancer.of(Tuple.TCP, virtual, listed));
            layers.add(Balancer.of(Tuple.UDP, virtual, listed));
        }
        if (nat != null) {
            layers.add(Snat.to(encoding.address(natAddress())).ports(nat.firstPort, nat.lastPort));
        }
        return PortPolicy.named(site.name())
                .owns(Match.any().dst(encoding.prefix(site.inside(), 16), encoding.prefix(site.published(), 24)))
                .layers(layers)
                .maxConnections(maxConnections)
                .strictTcp(strict);
    }

    private static Rule anyRule(Dice dice) {
        boolean outbound = !dice.oneIn(2);
        return new Rule(
                dice.pick(Acl.Action.DENY, Acl.Action.PUNT, Acl.Action.ALLOW),
                outbound,
                dice.pick(Tuple.UDP, Tuple.TCP),
                outbound ? Site.FIRST_PORT + dice.nextInt(3) : dice.pick(Site.SERVICE_PORT, Site.BACKEND_PORT));
    }
}
