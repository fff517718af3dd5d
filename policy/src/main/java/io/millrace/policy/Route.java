package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.plan.Check;
import io.millrace.engine.internal.plan.Step;
import io.millrace.engine.internal.plan.Traits;
import io.millrace.parser.Addresses;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Tuple;
import io.millrace.policy.internal.Routing;
import io.millrace.policy.internal.TwoWay;
import io.millrace.policy.internal.link.Frontage;
import io.millrace.policy.internal.link.Presence;
import io.millrace.vm.internal.Martians;
import java.util.Arrays;
import java.util.List;

/**
 * One hop of a router: new MACs and one less TTL, both ways. It drops a packet that expires, a frame that is not IP, and
 * what no router may forward: loopback, link-local, zero and broadcast addresses, multicast sources and link-scope groups.
 * Immutable; its methods throw {@link IllegalArgumentException} for a bad address.
 */
public final class Route implements Layer {
    private static final int MARTIAN = Descriptor.dropped(DropReason.MARTIAN);
    /** For a connection to a multicast group, whose replies would have the group as their source. */
    private static final Step ONLY_ERRORS_RETURN =
            Step.calling(null, (Check) packet -> packet.groups[0].isIcmpError() ? 0 : MARTIAN);

    static {
        Presence.register(Route.class, layer -> layer.presence);
        Traits.registerAddressesOnly(Route.class);
    }

    private final Presence.Hop presence;
    private final TwoWay shown;
    private final TwoWay hidden;

    private Route(Presence.Hop presence, Step outward) {
        this.presence = presence;
        shown = TwoWay.of(outward);
        hidden = TwoWay.of(outward.as(Step.Role.HIDDEN_HOP));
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

    /**
     * A copy that answers an expiring packet with "time exceeded", from the address of that packet's family. Where that
     * would show the uplink an inside address, the answer comes from the packet's destination.
     */
    public Route address(String... addresses) {
        List<Address> own = Arrays.stream(addresses).map(Address::of).toList();
        if (own.stream().map(Address::version).distinct().count() != own.size()) {
            throw new IllegalArgumentException("a route has at most one address of each family, not " + own);
        }
        return new Route(
                new Presence.Hop(presence.mac(), presence.gatewayMac(), own),
                shown.forward().at(own));
    }

    @Override
    public void decide(Decision decision) {
        Judgement judgement = Judgement.of(decision);
        if (!decision.hasIp()) {
            judgement.drop(DropReason.MISSING_HEADER);
        } else if (judgement.arrived().has(Tuple.CORRUPT)) {
            judgement.drop(DropReason.BAD_CHECKSUM); // RFC 1812, 5.2.2
        } else if (Routing.isMartian(judgement) || judgement.view().has(Tuple.DISCOVERY)) {
            judgement.drop(DropReason.MARTIAN);
        } else {
            TwoWay hop = presence.addresses().isEmpty()
                            || !mayTranslate(judgement.policy().layers())
                    ? shown
                    : hidden;
            judgement.add(decision.isOutbound() ? hop.forward() : hop.backward());
            Tuple packet = judgement.view();
            if (Martians.isMulticast(packet.ipVersion, packet.dstHigh, packet.dstLow)) {
                judgement.add(ONLY_ERRORS_RETURN);
            }
        }
    }

    /** Any layer that is not known to leave addresses alone may be hiding those of the port. */
    private static boolean mayTranslate(List<Layer> layers) {
        for (int i = 0; i < layers.size(); i++) {
            Layer layer = layers.get(i);
            if (!(layer instanceof Route
                    || layer instanceof Acl
                    || layer instanceof Tunnel
                    || layer instanceof Meter
                    || layer instanceof Shaper
                    || layer instanceof Mirror)) {
                return true;
            }
        }
        return false;
    }

    private static String hop(String from, String to) {
        return "check_hop\ndec_ttl\nset eth.src %s\nset eth.dst %s".formatted(canonical(from), canonical(to));
    }

    private static String canonical(String mac) {
        return Addresses.formatMac(Addresses.parseMac(mac));
    }
}
