package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.plan.Step;
import io.millrace.parser.Addresses;
import io.millrace.parser.DropReason;
import io.millrace.policy.internal.link.Frontage;
import io.millrace.policy.internal.link.Presence;
import java.util.Arrays;
import java.util.List;

/**
 * One hop of a router: new MACs and one less TTL, both ways. It drops a packet that expires, and a frame that is not IP.
 * Immutable; its methods throw {@link IllegalArgumentException} for a bad address.
 */
public final class Route implements Layer {
    static {
        Presence.register(Route.class, layer -> layer.presence);
    }

    private final Presence.Hop presence;
    private final Step outward;
    private final Step inward;

    private Route(Presence.Hop presence, Step outward) {
        this.presence = presence;
        this.outward = outward;
        inward = outward.inverse();
    }

    /** Sends from {@code mac}: to {@code gatewayMac} outward, and to {@code portMac} inward. */
    public static Route of(String mac, String gatewayMac, String portMac) {
        var presence = new Presence.Hop(Addresses.parseMac(mac), Addresses.parseMac(gatewayMac), List.of());
        return new Route(presence, Step.of(hop(mac, gatewayMac), hop(mac, portMac)));
    }

    /** As the other form, with a zero destination inward, which live ports replace with each host's own MAC. */
    public static Route of(String mac, String gatewayMac) {
        return of(mac, gatewayMac, Addresses.formatMac(Frontage.NO_MAC));
    }

    /** A copy that answers an expiring packet with "time exceeded", from the address of that packet's family. */
    public Route address(String... addresses) {
        List<Address> own = Arrays.stream(addresses).map(Address::of).toList();
        if (own.stream().map(Address::version).distinct().count() != own.size()) {
            throw new IllegalArgumentException("a route has at most one address of each family, not " + own);
        }
        return new Route(new Presence.Hop(presence.mac(), presence.gatewayMac(), own), outward.at(own));
    }

    @Override
    public void decide(Decision decision) {
        Judgement judgement = Judgement.of(decision);
        if (!decision.hasIp()) {
            judgement.drop(DropReason.MISSING_HEADER);
        } else {
            judgement.add(decision.isOutbound() ? outward : inward);
        }
    }

    private static String hop(String from, String to) {
        return "dec_ttl\nset eth.src %s\nset eth.dst %s".formatted(canonical(from), canonical(to));
    }

    private static String canonical(String mac) {
        return Addresses.formatMac(Addresses.parseMac(mac));
    }
}
