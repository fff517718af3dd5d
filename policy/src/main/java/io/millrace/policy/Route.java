package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Prefix;
import io.millrace.engine.Step;
import io.millrace.engine.Traits;
import io.millrace.parser.Addresses;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.Check;
import io.millrace.policy.internal.Fitting;
import io.millrace.policy.internal.Memo;
import io.millrace.policy.internal.Pings;
import io.millrace.policy.internal.Routing;
import io.millrace.policy.internal.TwoWay;
import io.millrace.policy.internal.link.LinkProfile;
import io.millrace.vm.internal.Martians;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One hop of a router: new MACs and one less TTL, both ways. It drops a packet that expires, a frame that is not IP, and
 * what no router may forward: loopback, link-local, zero and broadcast addresses, multicast sources and link-scope groups.
 *
 * <pre>{@code
 * Route.via("02:00:00:00:00:01", "203.0.113.254").address("10.0.0.1").mtu(1492).clampMss(true)
 * }</pre>
 *
 * <p>A neighbour that is given by its IP address gets a zero MAC here, which live ports fill in for each packet. So no
 * connection holds that MAC, and all follow it when it changes.
 *
 * <p>Immutable: each setter returns a changed copy, and throws {@link IllegalArgumentException} for a bad value.
 */
public final class Route implements Layer {
    /** In {@link #routes}, for a prefix whose hosts are on the port's own link. */
    public static final String DIRECT = "direct";

    private static final int MAX_NEXT_HOPS = 1024;
    private static final int ETHERNET_MTU = 1500;
    private static final int MAX_MTU = 0xffff;
    private static final Address ON_LINK = Address.ipv4(0);

    /** For a connection to a multicast group, whose replies would have the group as their source. */
    private static final Step ONLY_ERRORS_RETURN =
            Step.calling(null, (Check) reply -> reply.isIcmpError() ? null : DropReason.MARTIAN);

    // The ways in which connections' steps differ.
    private static final int SPENDS_TTL = 1;
    private static final int FITS_UPLINK = 2;
    private static final int HIDES_ADDRESS = 4;

    private final Traits.Hop hop;
    private final long portMac;
    private final boolean clampMss;
    private final Traits traits;
    private final Memo<TwoWay> steps = new Memo<>(this::step);

    private Route(Traits.Hop hop, long portMac, boolean clampMss) {
        this.hop = hop;
        this.portMac = portMac;
        this.clampMss = clampMss;
        traits = Traits.TRANSPARENT.routing(hop).withoutPorts();
    }

    /** Sends from {@code mac}: to {@code gatewayMac} outward, and to {@code portMac} inward. */
    public static Route of(String mac, String gatewayMac, String portMac) {
        return of(mac, gatewayMac).portMac(portMac);
    }

    /** As the other form, with a zero destination inward, which live ports replace with each host's own MAC. */
    public static Route of(String mac, String gatewayMac) {
        return between(Addresses.parseMac(mac), Addresses.parseMac(gatewayMac), List.of());
    }

    /**
     * Sends from {@code mac}, and outward to the router that has these addresses: one, or one of each family. A packet
     * of a family that has none goes to the other's router.
     */
    public static Route via(String mac, String... gateways) {
        if (gateways.length == 0) {
            throw new IllegalArgumentException("gateway needs the next router's address");
        }
        List<Address> routers = oneOfEachFamily("gateway", gateways);
        routers.forEach(Route::requireRouter);
        return between(Addresses.parseMac(mac), LinkProfile.NO_MAC, routers);
    }

    private static Route between(long mac, long gatewayMac, List<Address> gateways) {
        return new Route(new Traits.Hop(mac, gatewayMac, List.of(), gateways, Map.of(), 0), LinkProfile.NO_MAC, false);
    }

    /** Sends inward to this MAC, and not to each host's own. */
    public Route portMac(String mac) {
        return new Route(hop, Addresses.parseMac(mac), clampMss);
    }

    /**
     * The router's own addresses, one of each family. They answer pings, and are the source of "time exceeded" and "too
     * big". Where that would show the uplink an inside address, the error comes from the packet's destination.
     */
    public Route address(String... addresses) {
        return with(oneOfEachFamily("address", addresses), hop.routes(), hop.mtu());
    }

    /**
     * Routers on the port's link, up to 1,024, by the prefixes that lie behind them. The longest prefix of an inbound
     * packet's destination counts, as the layers leave that. With none, or where it is {@link #DIRECT}, the packet goes
     * to its host.
     */
    public Route routes(Map<String, String> nextHops) {
        Map<Prefix, Address> routes = new HashMap<>();
        nextHops.forEach((text, nextHop) -> {
            Prefix prefix = Prefix.of(text);
            if (routes.put(prefix, nextHop.equalsIgnoreCase(DIRECT) ? ON_LINK : routerFor(prefix, nextHop)) != null) {
                throw new IllegalArgumentException(prefix + " has two routes; keep one");
            }
        });
        if (routes.values().stream()
                        .filter(to -> !to.equals(ON_LINK))
                        .distinct()
                        .count()
                > MAX_NEXT_HOPS) {
            throw new IllegalArgumentException("routes may name at most " + MAX_NEXT_HOPS + " different routers");
        }
        return with(hop.addresses(), routes, hop.mtu());
    }

    /**
     * The largest IP packet that goes to the uplink. A larger one is split, or its sender is told. By default any does.
     */
    public Route mtu(int bytes) {
        if (bytes < Fitting.MIN_ROOM || bytes > MAX_MTU) {
            throw new IllegalArgumentException(
                    "mtu must be %d to %d, not %d".formatted(Fitting.MIN_ROOM, MAX_MTU, bytes));
        }
        return with(hop.addresses(), hop.routes(), bytes);
    }

    /**
     * Lowers the segment size that SYNs offer across the uplink, both ways, to what fits the MTU, or else 1,500 bytes.
     */
    public Route clampMss(boolean clamp) {
        return new Route(hop, portMac, clamp);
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
        } else if (isToOwnAddress(decision) && Pings.isRequest(decision)) {
            decision.answer(Pings.REPLY);
        } else {
            forward(decision);
        }
    }

    private void forward(Decision decision) {
        int kind = (decision.claimHop() ? SPENDS_TTL : 0)
                | ((hop.mtu() != 0 || clampMss) && !decision.isLocal() ? FITS_UPLINK : 0)
                | (!hop.addresses().isEmpty() && mayTranslate(decision.portTraits()) ? HIDES_ADDRESS : 0);
        decision.run(steps.get(kind).from(decision.isOutbound()));
        if (Martians.isMulticast(decision.ipVersion(), decision.dstHigh(), decision.dstLow())) {
            decision.run(ONLY_ERRORS_RETURN);
        }
    }

    private boolean isToOwnAddress(Decision decision) {
        for (int i = 0; i < hop.addresses().size(); i++) {
            if (decision.isTo(hop.addresses().get(i))) {
                return true;
            }
        }
        return false;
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

    /** The checks come before any edit, since an error quotes the packet and its fragments start the step again. */
    private TwoWay step(int kind) {
        boolean fits = (kind & FITS_UPLINK) != 0;
        String edits = ((kind & SPENDS_TTL) != 0 ? "dec_ttl\n" : "") + (fits && clampMss ? clamp() : "");
        // A packet that is about to expire is reported as that, whatever its size.
        String check = fits && hop.mtu() != 0 ? "if ip.ttl > 1\ncheck_mtu %d\nend\n".formatted(hop.mtu()) : "";
        Step outward = Step.of(program(check + edits, hop.gatewayMac()), program(edits, portMac))
                .at(hop.addresses());
        return TwoWay.of((kind & HIDES_ADDRESS) != 0 ? outward.hidden() : outward);
    }

    private String program(String body, long destination) {
        return "check_hop\n%sset eth.src %s\nset eth.dst %s"
                .formatted(body, Addresses.formatMac(hop.mac()), Addresses.formatMac(destination));
    }

    private String clamp() {
        int room = (hop.mtu() != 0 ? hop.mtu() : ETHERNET_MTU) - Wire.TCP_BYTES;
        return "if has ipv4\nclamp_mss %d\nelse\nclamp_mss %d\nend\n"
                .formatted(room - Wire.IPV4_BYTES, room - Wire.IPV6_BYTES);
    }

    private Route with(List<Address> addresses, Map<Prefix, Address> routes, int mtu) {
        for (Address own : addresses) {
            if (hop.gateways().contains(own) || (!own.equals(ON_LINK) && routes.containsValue(own))) {
                throw new IllegalArgumentException(
                        own + " is both this router's address and a next hop; name the other router there");
            }
        }
        var changed = new Traits.Hop(hop.mac(), hop.gatewayMac(), addresses, hop.gateways(), routes, mtu);
        return new Route(changed, portMac, clampMss);
    }

    private static List<Address> oneOfEachFamily(String what, String... texts) {
        List<Address> addresses = Arrays.stream(texts).map(Address::of).toList();
        if (addresses.stream().map(Address::version).distinct().count() != addresses.size()) {
            throw new IllegalArgumentException(
                    "a route has at most one %s of each family, not %s".formatted(what, addresses));
        }
        return addresses;
    }

    private static Address routerFor(Prefix prefix, String text) {
        Address router = requireRouter(Address.of(text));
        if (router.version() != prefix.address().version()) {
            throw new IllegalArgumentException("the next hop for %s must be IPv%d too, not %s"
                    .formatted(prefix, prefix.address().version(), router));
        }
        return router;
    }

    /** A next hop may be link-local, unlike the source of a packet that is forwarded. */
    private static Address requireRouter(Address address) {
        if (Martians.isSource(address.version(), address.high(), address.low())
                && !Martians.isLinkLocal(address.version(), address.high(), address.low())) {
            throw new IllegalArgumentException(
                    "no router can have the address %s; give its unicast address on the link".formatted(address));
        }
        return address;
    }
}
