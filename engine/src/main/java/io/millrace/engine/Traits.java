package io.millrace.engine;

import io.millrace.engine.internal.slowpath.Probe;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the engine, live ports and other layers must know of a {@link Layer} apart from any packet. Immutable: each setter returns
 * a changed copy. Make a layer's traits once, since they are told apart by identity.
 */
public final class Traits {
    /** Those of a layer that says nothing: it owns no address, and may translate. */
    public static final Traits UNKNOWN = new Traits();

    /** Those of a layer that only filters, meters or copies. */
    public static final Traits TRANSPARENT = UNKNOWN.with(copy -> copy.mayTranslate = false);

    /**
     * A router. It sends from {@code mac} both ways, and is the hosts' gateway at {@code addresses}. A MAC is its 48
     * bits. Live ports fill in a destination MAC that the layer leaves zero.
     *
     * @param gateways the next hop outward, by an address of either family or both, where {@code gatewayMac} is zero
     * @param routes the next hops inward, by the longest prefix of the destination as it leaves. A zero address, or no
     *     prefix, says that the destination is on the link
     * @param mtu the largest IP packet that it sends to the uplink, or 0 for any
     */
    public record Hop(
            long mac,
            long gatewayMac,
            List<Address> addresses,
            List<Address> gateways,
            Map<Prefix, Address> routes,
            int mtu) {
        public Hop {
            addresses = List.copyOf(addresses);
            gateways = List.copyOf(gateways);
            routes = Collections.unmodifiableMap(new HashMap<>(routes));
        }

        private Hop and(Hop other) {
            if (equals(other)) {
                return this;
            }
            Map<Prefix, Address> both = new HashMap<>(other.routes);
            both.putAll(routes);
            return new Hop(mac, gatewayMac, addresses, union(gateways, other.gateways), both, mtu);
        }
    }

    /**
     * A tunnel's end. It hides the layers before it from the uplink, where it is {@code mac} and {@code local}.
     *
     * @param mtu the largest outer IP packet
     * @param addedBytes from the start of the outer IP header to the start of the inner
     * @param clampsMss whether tunnels inside it should lower the segment size that SYNs offer
     */
    public record TunnelEnd(long mac, long gatewayMac, Address local, int mtu, int addedBytes, boolean clampsMss) {}

    /**
     * A layer that is asked about each ICMP error from the uplink that has no connection, and quotes a packet from {@code
     * local} with this tunnel id, or too little of it to tell. No port would own such an error. If the layer drops it, no
     * port's layers are asked; it may ask for nothing else.
     */
    public record ErrorListener(Address local, long tunnelId, Layer layer) {}

    /** A virtual endpoint, whose port no NAT leases, and the backends behind it. */
    public record Service(int protocol, Endpoint vip, List<Endpoint> backends) {
        public Service {
            backends = List.copyOf(backends);
        }
    }

    private List<Prefix> addresses = List.of();
    private List<Service> services = List.of();
    private List<Match> forwards = List.of();
    private List<Predicate<Decision>> hiders = List.of();
    private List<Metric.Source> sources = List.of();
    private List<ErrorListener> listeners = List.of();
    private @Nullable Hop hop;
    private @Nullable TunnelEnd tunnel;
    private boolean bypassesTunnel;
    private boolean mayTranslate = true;
    private boolean needsPorts = true;

    private Traits() {}

    /**
     * Those of a layer, or else those that it {@linkplain Decision#declare declares} when it is asked about a few made-up packets
     * in a dry run. So a lambda has the traits of the layers that it calls.
     */
    public static Traits of(Layer layer) {
        return layer.traits() == UNKNOWN ? Probe.traitsOf(layer) : layer.traits();
    }

    /** It receives at these addresses from the uplink's side, so live ports answer ARP and neighbour solicitations for them. */
    public Traits owning(List<Prefix> prefixes) {
        return with(copy -> copy.addresses = List.copyOf(prefixes));
    }

    public Traits serving(List<Service> virtual) {
        return with(copy -> copy.services = List.copyOf(virtual));
    }

    /**
     * It redirects inbound packets that fit these matches, so a NAT with the same address lets them by, and leases none
     * of the ports that they name. Only their destination addresses, protocols and ports count.
     */
    public Traits forwarding(List<Match> calls) {
        return with(copy -> copy.forwards = List.copyOf(calls));
    }

    /** It hides the addresses that these inbound packets call, so another layer's RST or ICMP error must not show them. */
    public Traits hiding(Predicate<Decision> calls) {
        return with(copy -> copy.hiders = List.of(calls));
    }

    /** It has metrics, which the engine lists among its own, with the labels {@code port} and {@code layer}. */
    public Traits reporting(Metric.Source source) {
        return with(copy -> copy.sources = List.of(source));
    }

    public Traits listening(ErrorListener listener) {
        return with(copy -> copy.listeners = List.of(listener));
    }

    public Traits routing(Hop router) {
        return with(copy -> copy.hop = Objects.requireNonNull(router));
    }

    public Traits tunnelling(TunnelEnd end) {
        return with(copy -> copy.tunnel = Objects.requireNonNull(end));
    }

    /** Whether some packets go past its tunnel, so that the uplink still meets the addresses of the layers before it. */
    public Traits bypassingTunnel(boolean some) {
        return with(copy -> copy.bypassesTunnel = some);
    }

    /** It reads no port and keeps no state, so a later fragment need not wait for its first. */
    public Traits withoutPorts() {
        return with(copy -> copy.needsPorts = false);
    }

    /**
     * The traits of a layer that calls both. Of two hops it has the first, with the next hops of both. Of two
     * tunnels it has the one with less room.
     */
    public Traits and(Traits other) {
        return with(copy -> {
            copy.addresses = union(addresses, other.addresses);
            copy.services = union(services, other.services);
            copy.forwards = union(forwards, other.forwards);
            copy.hiders = union(hiders, other.hiders);
            copy.sources = union(sources, other.sources);
            copy.listeners = union(listeners, other.listeners);
            copy.hop = hop == null ? other.hop : other.hop == null ? hop : hop.and(other.hop);
            copy.tunnel = Stream.concat(Stream.ofNullable(tunnel), Stream.ofNullable(other.tunnel))
                    .min(Comparator.comparingInt(end -> end.mtu - end.addedBytes))
                    .orElse(null);
            copy.bypassesTunnel |= other.bypassesTunnel;
            copy.mayTranslate |= other.mayTranslate;
            copy.needsPorts |= other.needsPorts;
        });
    }

    public List<Prefix> addresses() {
        return addresses;
    }

    public List<Service> services() {
        return services;
    }

    public List<Match> forwards() {
        return forwards;
    }

    public List<Metric.Source> metricSources() {
        return sources;
    }

    public List<ErrorListener> errorListeners() {
        return listeners;
    }

    public boolean hides(Decision inbound) {
        for (int i = 0; i < hiders.size(); i++) {
            if (hiders.get(i).test(inbound)) {
                return true;
            }
        }
        return false;
    }

    public @Nullable Hop hop() {
        return hop;
    }

    public @Nullable TunnelEnd tunnel() {
        return tunnel;
    }

    /** Whether all that it passes is in a tunnel. */
    public boolean tunnelsAll() {
        return tunnel != null && !bypassesTunnel;
    }

    public boolean mayTranslate() {
        return mayTranslate;
    }

    public boolean needsPorts() {
        return needsPorts;
    }

    private Traits with(Consumer<Traits> change) {
        Traits copy = new Traits();
        copy.addresses = addresses;
        copy.services = services;
        copy.forwards = forwards;
        copy.hiders = hiders;
        copy.sources = sources;
        copy.listeners = listeners;
        copy.hop = hop;
        copy.tunnel = tunnel;
        copy.bypassesTunnel = bypassesTunnel;
        copy.mayTranslate = mayTranslate;
        copy.needsPorts = needsPorts;
        change.accept(copy);
        return copy;
    }

    private static <T> List<T> union(List<T> one, List<T> other) {
        return Stream.concat(one.stream(), other.stream()).distinct().toList();
    }
}
