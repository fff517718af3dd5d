package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Step;
import io.millrace.engine.Traits;
import io.millrace.parser.Addresses;
import io.millrace.parser.DropReason;
import io.millrace.policy.internal.Check;
import io.millrace.policy.internal.Routing;
import io.millrace.policy.internal.TwoWay;
import io.millrace.policy.internal.link.LinkProfile;
import io.millrace.vm.internal.Martians;
import java.util.Arrays;
import java.util.List;

/**
 * One hop of a router: new MACs and one less TTL, both ways. It drops a packet that expires, a frame that is not IP, and
 * what no router may forward: loopback, link-local, zero and broadcast addresses, multicast sources and link-scope groups.
 * Immutable; its methods throw {@link IllegalArgumentException} for a bad address.
 */
public final class Route implements Layer {
    /** For a connection to a multicast group, whose replies would have the group as their source. */
    private static final Step ONLY_ERRORS_RETURN =
            Step.calling(null, (Check) reply -> reply.isIcmpError() ? null : DropReason.MARTIAN);

    private final Traits.Hop hop;
    private final Traits traits;
    private final TwoWay shown;
    private final TwoWay hidden;

    private Route(Traits.Hop hop, Step outward) {
        this.hop = hop;
        traits = Traits.TRANSPARENT.routing(hop).withoutPorts();
        shown = TwoWay.of(outward);
        hidden = TwoWay.of(outward.hidden());
    }

    /** Sends from {@code mac}: to {@code gatewayMac} outward, and to {@code portMac} inward. */
    public static Route of(String mac, String gatewayMac, String portMac) {
        var router = new Traits.Hop(Addresses.parseMac(mac), Addresses.parseMac(gatewayMac), List.of());
        return new Route(router, Step.of(hop(mac, gatewayMac), hop(mac, portMac)));
    }

    /** As the other form, with a zero destination inward, which live ports replace with each host's own MAC. */
    public static Route of(String mac, String gatewayMac) {
        return of(mac, gatewayMac, Addresses.formatMac(LinkProfile.NO_MAC));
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
                new Traits.Hop(hop.mac(), hop.gatewayMac(), own),
                shown.forward().at(own));
    }

    @Override
    public Traits traits() {
        return traits;
    }

    @Override
    public void decide(Decision decision) {
        decision.declare(traits);
        if (!decision.hasIp()) {
            decision.drop(DropReason.MISSING_HEADER);
        } else if (decision.arrived().hasBadChecksum()) {
            decision.drop(DropReason.BAD_CHECKSUM); // RFC 1812, 5.2.2
        } else if (Routing.isMartian(decision) || decision.isNeighbourDiscovery()) {
            decision.drop(DropReason.MARTIAN);
        } else {
            boolean mustHide = !hop.addresses().isEmpty() && mayTranslate(decision.portTraits());
            decision.run((mustHide ? hidden : shown).from(decision.isOutbound()));
            if (Martians.isMulticast(decision.ipVersion(), decision.dstHigh(), decision.dstLow())) {
                decision.run(ONLY_ERRORS_RETURN);
            }
        }
    }

    /** Any layer that is not known to leave addresses alone may be hiding those of the port. */
    private static boolean mayTranslate(List<Traits> layers) {
        for (int i = 0; i < layers.size(); i++) {
            if (layers.get(i).mayTranslate()) {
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
