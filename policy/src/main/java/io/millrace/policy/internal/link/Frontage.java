package io.millrace.policy.internal.link;

import io.millrace.engine.Address;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Prefix;
import io.millrace.engine.internal.match.Rule;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a port's whole stack of layers looks like from its own link, and from the uplink. Immutable. */
public final class Frontage {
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

    public final List<Prefix> outsideAddresses;
    /** The largest packet that a tunnel may send on the uplink; 0 with no tunnel. */
    public final int tunnelMtu;
    /** The tags with which frames from the uplink may be this port's. */
    public final Vlans vlans;
    /** Whether only packets in a tunnel come to it from the uplink. */
    public final boolean ownsOnlyTunnels;

    public Frontage(PortPolicy policy) {
        Presence first = null;
        Presence last = null;
        int mtu = 0;
        List<Prefix> outside = new ArrayList<>();
        for (Layer layer : policy.layers()) {
            Presence presence = Presence.of(layer);
            if (presence instanceof Presence.Addressed addressed) {
                outside.addAll(addressed.prefixes());
            } else if (presence != null) {
                first = first == null ? presence : first;
                last = presence;
            }
            if (presence instanceof Presence.TunnelEnd tunnel) {
                outside.clear();
                outside.add(Presence.alone(tunnel.local()));
                mtu = tunnel.mtu();
            }
        }
        role = first == null ? Role.TRANSPARENT : first instanceof Presence.Hop ? Role.ROUTED : Role.TUNNELLED;
        insideMac = first instanceof Presence.Hop hop ? hop.mac() : NO_MAC;
        insideAddresses = first instanceof Presence.Hop hop ? hop.addresses() : List.of();
        outsideMac = sourceOf(last);
        gatewayMac = destinationOf(last);
        outsideAddresses = outside.stream().distinct().toList();
        tunnelMtu = mtu;
        Rule owns = Rule.of(policy.owns().orElse(Match.any()));
        vlans = Vlans.allowedBy(owns);
        ownsOnlyTunnels = owns.hasVni();
    }

    private static long sourceOf(@Nullable Presence sender) {
        if (sender instanceof Presence.Hop hop) {
            return hop.mac();
        }
        return sender instanceof Presence.TunnelEnd tunnel ? tunnel.mac() : NO_MAC;
    }

    private static long destinationOf(@Nullable Presence sender) {
        if (sender instanceof Presence.Hop hop) {
            return hop.gatewayMac();
        }
        return sender instanceof Presence.TunnelEnd tunnel ? tunnel.gatewayMac() : NO_MAC;
    }
}
