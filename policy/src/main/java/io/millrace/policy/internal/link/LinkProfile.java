package io.millrace.policy.internal.link;

import io.millrace.engine.Address;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.policy.internal.Routing;
import java.util.List;
import java.util.Map;

/** What a port's whole stack of layers looks like from its own link, and from the uplink. Immutable. */
public final class LinkProfile {
    /** How hosts on the port see it, which the first layer that sets MACs decides. */
    public enum Role {
        TRANSPARENT,
        ROUTED,
        TUNNELLED
    }

    /** A MAC that is still to be found. */
    public static final long NO_MAC = 0;

    public final Role role;
    /** The source of what a routed port sends to its hosts. */
    public final long insideMac;
    /** The addresses by which a routed port's hosts know their gateway. */
    public final List<Address> insideAddresses;
    /** The source of what it sends on the uplink, unless it is transparent. */
    public final long outsideMac;
    /** The destination of the same. */
    public final long gatewayMac;
    /** The addresses of the router whose MAC is that destination, if it is still to be found. */
    public final List<Address> gateways;
    /** The routers on a routed port's own link, by the prefixes behind them. */
    public final Map<Prefix, Address> routes;
    /** The port's tag on its own link, or {@link Vlans#UNTAGGED}. */
    public final int vlan;

    public final List<Prefix> outsideAddresses;
    /** The largest packet that a tunnel may send on the uplink; 0 with no tunnel. */
    public final int tunnelMtu;
    /** The tags with which frames from the uplink may be this port's. */
    public final Vlans vlans;
    /** Whether only packets in a tunnel come to it from the uplink. */
    public final boolean ownsOnlyTunnels;

    public LinkProfile(PortPolicy policy) {
        List<Traits> layers = policy.layers().stream().map(Traits::of).toList();
        Traits first = layers.stream()
                .filter(layer -> layer.hop() != null || layer.tunnel() != null)
                .findFirst()
                .orElse(Traits.UNKNOWN);
        long source = NO_MAC;
        long destination = NO_MAC;
        List<Address> routers = List.of();
        int mtu = 0;
        for (Traits layer : layers) {
            Traits.Hop hop = layer.hop();
            Traits.TunnelEnd tunnel = layer.tunnel();
            if (tunnel != null) {
                // Packets that a branch leads past its tunnel still need the gateway of a route above it.
                if (layer.tunnelsAll() || routers.isEmpty()) {
                    source = tunnel.mac();
                    destination = tunnel.gatewayMac();
                    routers = List.of();
                }
                mtu = tunnel.mtu();
            }
            // A route in another branch than the tunnel still needs its gateway found.
            if (hop != null && (tunnel == null || !hop.gateways().isEmpty())) {
                source = hop.mac();
                destination = hop.gatewayMac();
                routers = hop.gateways();
            }
        }
        Traits.Hop gateway = first.hop();
        role = gateway != null ? Role.ROUTED : first.tunnel() != null ? Role.TUNNELLED : Role.TRANSPARENT;
        insideMac = gateway != null ? gateway.mac() : NO_MAC;
        insideAddresses = gateway != null ? gateway.addresses() : List.of();
        outsideMac = source;
        gatewayMac = destination;
        gateways = routers;
        routes = gateway != null ? gateway.routes() : Map.of();
        vlan = policy.vlan().orElse(Vlans.UNTAGGED);
        outsideAddresses = Routing.outsideAddresses(layers);
        tunnelMtu = mtu;
        Match owns = policy.owns().orElse(Match.any());
        vlans = Vlans.allowedBy(owns);
        ownsOnlyTunnels = owns.tests("vni");
    }
}
