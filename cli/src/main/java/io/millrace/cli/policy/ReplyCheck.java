package io.millrace.cli.policy;

import io.millrace.cli.policy.Context.Warning;
import io.millrace.cli.policy.LayerPath.Fork;
import io.millrace.cli.policy.LayerPath.Place;
import io.millrace.engine.Address;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.Addresses;
import io.millrace.policy.Dnat;
import io.millrace.policy.internal.PrefixTable;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a policy in which some port can never get a reply from the uplink, although each of its values is good. It
 * refuses only what it can prove, so a port whose layers might translate is taken to be reachable.
 *
 * <p>It checks each {@link LayerPath}. A layer or a port is refused if it has a fault on every path through it. If only
 * some of a branch's prefixes have the fault, that is a warning, since the others work.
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

    /** The key of the port's own fault, among those of its layers. */
    private static final Object PORT = new Object();

    record Port(PortPolicy policy, Value text) {
        Optional<Value> setting(String key) {
            return text.settings(PolicyReader.PORT_KEYS).optional(key);
        }

        /** How many prefixes its {@code owns} and {@code sources} have. */
        int addressCount(Sets sets) {
            return policy.owns().map(owns -> owns.destinations().size()).orElse(0)
                    + setting("sources")
                            .map(sources -> sets.read(sources, Match.any()::dst)
                                    .destinations()
                                    .size())
                            .orElse(0);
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

    /** Throws a {@link PolicyLineException} for the first fault that is refused. */
    void check(Port port, LayerPath first) {
        // The uplink knows the port by its layers' addresses, whichever path a packet takes.
        Map<Address, Boolean> known = new HashMap<>();
        Predicate<Address> isOwn = address -> known.computeIfAbsent(
                address,
                unused -> first.places().stream()
                        .anyMatch(place -> holds(place.traits().addresses(), address)));
        PolicyLineException fault = faultsOn(first, port, isOwn).get(PORT);
        if (fault != null) {
            throw fault;
        }
    }

    /**
     * Throws for a fault of the path's own layers. Returns the other faults that all its packets meet, by {@link Place}
     * or {@link #PORT}, since other paths may yet escape those.
     */
    private Map<Object, PolicyLineException> faultsOn(LayerPath path, Port port, Predicate<Address> isOwn) {
        Map<Object, PolicyLineException> faults = new LinkedHashMap<>();
        List<Place> places = path.places();
        for (int i = 0; i < places.size(); i++) {
            Place place = places.get(i);
            String cause = place.is("route") ? faultOfRoute(places, i, isOwn) : faultOfPool(place, places);
            if (cause != null) {
                faults.put(place, place.text.error(cause));
            }
        }
        faultOfOwner(port, places).ifPresent(fault -> faults.put(PORT, fault));
        for (Fork fork : path.forks()) {
            addFaultsOf(fork, port, isOwn, faults);
        }
        for (Place place : path.own()) {
            if (faults.containsKey(place)) {
                throw faults.get(place);
            }
        }
        return faults;
    }

    /** Adds the faults that all the fork's paths have, and warns of each other at the first prefix that has it. */
    private void addFaultsOf(Fork fork, Port port, Predicate<Address> isOwn, Map<Object, PolicyLineException> certain) {
        record Seen(PolicyLineException first, Value prefix, int paths) {}
        Map<Object, Seen> seen = new LinkedHashMap<>();
        for (LayerPath path : fork.paths()) {
            Value prefix = Objects.requireNonNull(path.prefix());
            faultsOn(path, port, isOwn)
                    .forEach((key, fault) -> seen.merge(
                            key,
                            new Seen(fault, prefix, 1),
                            (earlier, unused) -> new Seen(earlier.first, earlier.prefix, earlier.paths + 1)));
        }
        seen.forEach((key, fault) -> {
            if (fork.isComplete() && fault.paths == fork.paths().size()) {
                certain.putIfAbsent(key, fault.first);
            } else if (!certain.containsKey(key)) {
                String cause = "for %s on line %d, %s"
                        .formatted(fault.prefix.name().strip(), fault.prefix.line(), fault.first.getMessage());
                context.check(() -> Stream.of(new Warning(fault.first.line(), cause)));
            }
        });
    }

    private static @Nullable String faultOfPool(Place nat, List<Place> all) {
        boolean routes = all.stream().anyMatch(other -> other.is("route"));
        if (nat.layer instanceof Dnat forward && isNoHost(forward.host(), routes)) {
            return "no reply can come from %s; forward to a routable unicast address".formatted(forward.host());
        }
        for (Prefix outside : NATS.contains(nat.text.name()) ? nat.traits().addresses() : List.<Prefix>of()) {
            if (isNoHost(outside.address(), routes)) {
                return "no reply can come back to %s; translate to a routable unicast address".formatted(outside);
            }
        }
        return null;
    }

    private static boolean isNoHost(Address address, boolean routed) {
        return holds(NO_HOST, address) || (routed && holds(NOT_ROUTED, address));
    }

    private static @Nullable String faultOfRoute(List<Place> places, int at, Predicate<Address> isOwn) {
        Traits.Hop hop = Objects.requireNonNull(places.get(at).traits().hop());
        List<Place> above = places.subList(0, at);
        if ((hop.mac() & GROUP_MAC_BIT) != 0) {
            return "no reply can come back to the group MAC %s; set mac to a unicast address"
                    .formatted(Addresses.formatMac(hop.mac()));
        }
        if (!hop.gateways().isEmpty()
                && !tunnelsOf(places.subList(at + 1, places.size())).isEmpty()) {
            return "no gateway can be found through the tunnel below; give this route a gateway_mac";
        }
        // A link has one list of routes for all its paths, so a tunnel on any of them voids the routes below it.
        if (!hop.routes().isEmpty()
                && above.stream().anyMatch(other -> other.traits().tunnel() != null)) {
            return "routes have no effect below a tunnel; give them to a route above it";
        }
        for (Traits.TunnelEnd tunnel : tunnelsOf(above)) {
            if (hop.mtu() != 0 && hop.mtu() < tunnel.mtu()) {
                return "the tunnel above sends %d bytes, which nothing can split; lower its mtu to %d"
                        .formatted(tunnel.mtu(), hop.mtu());
            }
        }
        for (Address gateway : hop.gateways()) {
            if (isOwn.test(gateway)
                    || tunnelsOf(places).stream()
                            .anyMatch(tunnel -> tunnel.local().equals(gateway))) {
                return "the gateway %s is an address of this port too, and would keep its replies; ".formatted(gateway)
                        + "take it out of the other layer, or name the next router";
            }
        }
        return null;
    }

    /** The tunnels that a packet is sure to enter, so none from within a branch. */
    private static List<Traits.TunnelEnd> tunnelsOf(List<Place> places) {
        return places.stream()
                .filter(place -> !place.is(Layers.BRANCH))
                .flatMap(place -> Stream.ofNullable(place.traits().tunnel()))
                .toList();
    }

    /** An untranslated reply is another port's if that one owns it, and this one does not. */
    private Optional<PolicyLineException> faultOfOwner(Port port, List<Place> places) {
        if (places.stream().anyMatch(place -> place.traits().mayTranslate())) {
            return Optional.empty(); // a translated reply finds its port whoever owns it
        }
        Place last = places.stream()
                .filter(place -> place.traits().tunnel() != null)
                .reduce((upper, lower) -> lower)
                .orElse(null);
        Optional<Value> sources = port.setting("sources");
        if (last != null && last.is("tunnel")) {
            int vni = TunnelReader.vni(last.text.settings(TunnelReader.KEYS));
            Address local = Objects.requireNonNull(last.traits().tunnel()).local();
            Match replies = Match.any().dst(local.toString()).vni(vni);
            boolean disowns = port.setting("owns").stream()
                    .flatMap(owns -> owns.oneOrList().stream())
                    .map(owns -> Matches.ofOwns(owns, context))
                    // With a VNI, the addresses may be the inner packet's.
                    .allMatch(owns -> owns.tests("vni") ? otherThan(vni).covers(owns) : areApart(owns, replies));
            return disowns ? faultIfTaken(port, replies, "{vni: " + vni + "}") : Optional.empty();
        }
        if (last == null && sources.isPresent() && port.policy.network().isEmpty()) {
            Match replies = context.sets.read(sources.get(), Match.any()::dst);
            if (!replies.destinations().isEmpty()
                    && port.policy.owns().map(owns -> areApart(owns, replies)).orElse(true)) {
                return faultIfTaken(port, replies, "its sources as 'dst'");
            }
        }
        return Optional.empty();
    }

    private Optional<PolicyLineException> faultIfTaken(Port port, Match replies, String remedy) {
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
        return Optional.ofNullable(taker)
                .map(other -> port.setting("owns")
                        .orElse(port.text)
                        .error(
                                "port '%s' can never get a reply from the uplink: they go to '%s' on line %d; let it own %s"
                                        .formatted(
                                                port.policy.name(), other.policy.name(), other.text.line(), remedy)));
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
