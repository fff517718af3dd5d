package io.millrace.cli.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.Addresses;
import io.millrace.policy.Dnat;
import io.millrace.policy.internal.PrefixTable;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a policy in which some port can never get a reply from the uplink, although each of its values is good. It
 * refuses only what it can prove, so a port whose layers might translate is taken to be reachable.
 */
final class ReplyCheck {
    private static final List<String> NATS = List.of("snat", "nat", "nat64");
    private static final List<Prefix> NO_HOST = prefixes("0.0.0.0", "224.0.0.0/4", "255.255.255.255", "::", "ff00::/8");
    private static final List<Prefix> NOT_ROUTED =
            prefixes("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "240.0.0.0/4", "::1", "fe80::/10");
    private static final long GROUP_MAC_BIT = 1L << 40;
    private static final int MAX_VNI = 0xff_ffff;

    /** Keeps the check from growing with the square of the ports, if very many disown their replies. */
    private static final int MAX_COMPARISONS = 1 << 20;

    /** A port, its text, and the text of each of its layers. */
    record Port(PortPolicy policy, Value text, List<Value> layers) {
        Optional<Value> setting(String key) {
            return text.settings(PolicyReader.PORT_KEYS).optional(key);
        }
    }

    private final List<Port> ports;
    private final Context context;
    private final @Nullable Port ownerOfTheRest;
    private int comparisons;

    ReplyCheck(List<Port> ports, Context context) {
        this.ports = ports;
        this.context = context;
        ownerOfTheRest = ports.stream()
                .filter(port -> port.policy.owns().isEmpty())
                .findFirst()
                .orElse(null);
    }

    /** Throws a {@link PolicyLineException} for the first such port. */
    void run() {
        for (Port port : ports) {
            List<Traits> layers =
                    port.policy.layers().stream().map(Layer::traits).toList();
            for (int i = 0; i < layers.size(); i++) {
                checkPool(port.layers.get(i), port.policy.layers().get(i), layers);
                Traits.Hop hop = layers.get(i).hop();
                if (hop != null && port.layers.get(i).name().equals("route")) {
                    checkRoute(port.layers.get(i), hop, layers.subList(0, i), layers.subList(i + 1, layers.size()));
                }
            }
            if (layers.stream().noneMatch(Traits::mayTranslate)) { // a translated reply finds its port whoever owns it
                checkOwner(port, layers);
            }
        }
    }

    private static void checkPool(Value layer, Layer nat, List<Traits> all) {
        boolean routes = all.stream().anyMatch(other -> other.hop() != null);
        if (nat instanceof Dnat forward && isNoHost(forward.host(), routes)) {
            throw layer.error(
                    "no reply can come from %s; forward to a routable unicast address".formatted(forward.host()));
        }
        for (Prefix outside : NATS.contains(layer.name()) ? nat.traits().addresses() : List.<Prefix>of()) {
            if (isNoHost(outside.address(), routes)) {
                throw layer.error(
                        "no reply can come back to %s; translate to a routable unicast address".formatted(outside));
            }
        }
    }

    private static boolean isNoHost(Address address, boolean routed) {
        return holds(NO_HOST, address) || (routed && holds(NOT_ROUTED, address));
    }

    private static void checkRoute(Value layer, Traits.Hop hop, List<Traits> above, List<Traits> below) {
        if ((hop.mac() & GROUP_MAC_BIT) != 0) {
            throw layer.error("no reply can come back to the group MAC %s; set mac to a unicast address"
                    .formatted(Addresses.formatMac(hop.mac())));
        }
        if (!hop.gateways().isEmpty() && below.stream().anyMatch(other -> other.tunnel() != null)) {
            throw layer.error("no gateway can be found through the tunnel below; give this route a gateway_mac");
        }
        for (Traits other : above) {
            Traits.TunnelEnd tunnel = other.tunnel();
            if (tunnel != null && !hop.routes().isEmpty()) {
                throw layer.error("routes have no effect below a tunnel; give them to a route above it");
            }
            if (tunnel != null && hop.mtu() != 0 && hop.mtu() < tunnel.mtu()) {
                throw layer.error("the tunnel above sends %d bytes, which nothing can split; lower its mtu to %d"
                        .formatted(tunnel.mtu(), hop.mtu()));
            }
        }
        for (Address gateway : hop.gateways()) {
            if (Stream.concat(above.stream(), below.stream())
                    .anyMatch(other -> other.tunnel() != null
                            ? other.tunnel().local().equals(gateway)
                            : holds(other.addresses(), gateway))) {
                throw layer.error(
                        "the gateway %s is an address of this port too, and would keep its replies; ".formatted(gateway)
                                + "take it out of the other layer, or name the next router");
            }
        }
    }

    /** An untranslated reply is another port's if that one owns it, and this one does not. */
    private void checkOwner(Port port, List<Traits> layers) {
        int last = IntStream.range(0, layers.size())
                .filter(i -> layers.get(i).tunnel() != null)
                .max()
                .orElse(-1);
        Traits.TunnelEnd tunnel = last < 0 ? null : layers.get(last).tunnel();
        Optional<Value> sources = port.setting("sources");
        if (tunnel != null && port.layers.get(last).name().equals("tunnel")) {
            int vni = TunnelReader.vni(port.layers.get(last).settings(TunnelReader.KEYS));
            Match replies = Match.any().dst(tunnel.local().toString()).vni(vni);
            boolean disowns = port.setting("owns").stream()
                    .flatMap(owns -> owns.oneOrList().stream())
                    .map(owns -> Matches.ofOwns(owns, context))
                    // With a VNI, the addresses may be the inner packet's.
                    .allMatch(owns -> owns.tests("vni") ? otherThan(vni).covers(owns) : areApart(owns, replies));
            refuseIfTaken(port, replies, disowns, "{vni: " + vni + "}");
        } else if (tunnel == null
                && sources.isPresent()
                && port.policy.network().isEmpty()) {
            Match replies = context.sets.read(sources.get(), Match.any()::dst);
            if (!replies.destinations().isEmpty()) {
                boolean disowns =
                        port.policy.owns().map(owns -> areApart(owns, replies)).orElse(true);
                refuseIfTaken(port, replies, disowns, "its sources as 'dst'");
            }
        }
    }

    private void refuseIfTaken(Port port, Match replies, boolean disowns, String remedy) {
        if (!disowns) {
            return;
        }
        Port taker = port.policy.owns().isPresent() ? ownerOfTheRest : null;
        for (int i = 0; taker == null && i < ports.size() && comparisons++ < MAX_COMPARISONS; i++) {
            taker = ports.get(i)
                            .policy
                            .owns()
                            .filter(owns -> owns.covers(replies))
                            .isPresent()
                    ? ports.get(i)
                    : null;
        }
        if (taker != null) {
            throw port.setting("owns")
                    .orElse(port.text)
                    .error("port '%s' can never get a reply from the uplink: they go to '%s' on line %d; let it own %s"
                            .formatted(port.policy.name(), taker.policy.name(), taker.text.line(), remedy));
        }
    }

    private static Match otherThan(int vni) {
        return Match.any()
                .vni(Stream.of(vni > 0 ? "0-" + (vni - 1) : "", vni < MAX_VNI ? (vni + 1) + "-" + MAX_VNI : "")
                        .filter(range -> !range.isEmpty())
                        .toArray(String[]::new));
    }

    /** Whether both name their destinations, and no address is among those of both. */
    static boolean areApart(Match one, Match other) {
        List<Prefix> first = one.destinations();
        List<Prefix> second = other.destinations();
        return !first.isEmpty() && !second.isEmpty() && holdsNone(first, second) && holdsNone(second, first);
    }

    private static boolean holdsNone(List<Prefix> outer, List<Prefix> inner) {
        var table = new PrefixTable<>(outer.stream().collect(Collectors.toMap(prefix -> prefix, prefix -> true)));
        return inner.stream()
                .map(Prefix::address)
                .allMatch(first -> table.find(first.version(), first.high(), first.low()) == null);
    }

    private static boolean holds(List<Prefix> prefixes, Address address) {
        return prefixes.stream().anyMatch(prefix -> prefix.contains(address));
    }

    private static List<Prefix> prefixes(String... texts) {
        return Stream.of(texts).map(Prefix::of).toList();
    }
}
