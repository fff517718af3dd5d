package io.millrace.ports.internal.plane;

import io.millrace.engine.PortPolicy;
import io.millrace.engine.Prefix;
import io.millrace.parser.Addresses;
import io.millrace.parser.Link;
import io.millrace.policy.internal.Routing;
import io.millrace.policy.internal.link.LinkProfile;
import io.millrace.policy.internal.link.LinkProfile.Role;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Checks that a port's policy can work on its link. It needs no open link, so a command can check before it touches an
 * interface. Each failure is an {@link IllegalArgumentException} that gives the remedy.
 */
public final class LinkRequirements {
    private LinkRequirements() {}

    public static void requireLink(String port, Link policy, Link actual) {
        if (policy != actual) {
            throw new IllegalArgumentException(
                    actual == Link.IP
                            ? "\"%s\" is on a TUN device, which has no Ethernet; give it `link: ip`".formatted(port)
                            : "\"%s\" has `link: ip` but is on Ethernet; remove that, or use a TUN device"
                                    .formatted(port));
        }
    }

    /** {@code named} are the addresses to answer for on the port's link, beside the policy's. */
    public static void requireWorkable(PortPolicy policy, Link uplink, List<Prefix> named) {
        LinkProfile profile = new LinkProfile(policy);
        String name = policy.name();
        if (profile.role == Role.TRANSPARENT && policy.link() != uplink) {
            throw new IllegalArgumentException(
                    "port \"%s\" joins bare IP to Ethernet, and nothing sets the MACs; add a route layer"
                            .formatted(name));
        }
        if (!named.isEmpty() && profile.role != Role.ROUTED) {
            throw new IllegalArgumentException(
                    "port \"%s\" cannot be a gateway at %s without a route layer; add one, above any tunnel"
                            .formatted(name, named.get(0)));
        }
        if (profile.role == Role.ROUTED && policy.link() == Link.ETHERNET) {
            requireStation(name, profile.insideMac);
        }
        if (profile.role != Role.TRANSPARENT && uplink == Link.ETHERNET) {
            requireStation(name, profile.outsideMac);
            if (profile.gatewayMac == Macs.NONE || profile.gatewayMac == profile.outsideMac) {
                throw new IllegalArgumentException(
                        "port \"%s\" has no next hop at %s; set gateway_mac to what `ip neigh` shows for the router"
                                .formatted(name, Addresses.formatMac(profile.gatewayMac)));
            }
        }
    }

    /** The addresses that a port answers for on its own link and on the uplink. */
    public static List<Prefix> addressesOf(PortPolicy policy) {
        LinkProfile profile = new LinkProfile(policy);
        return Stream.concat(profile.insideAddresses.stream().map(Routing::alone), profile.outsideAddresses.stream())
                .toList();
    }

    /** Warnings about a configuration that will work only in part, or only with manual set-up. */
    static List<String> warnings(Topology.Member port, Topology.Member uplink) {
        List<String> warnings = new ArrayList<>();
        LinkProfile profile = port.profile();
        String name = port.attachment().name();
        if (profile.role == Role.ROUTED
                && port.port().link() == Link.ETHERNET
                && profile.insideAddresses.isEmpty()
                && port.attachment().addresses().isEmpty()) {
            warnings.add(
                    "hosts on \"%s\" cannot find their gateway's MAC; give its route layer an address".formatted(name));
        }
        int outside = uplink.attachment().link().mtu();
        if (outside > 0 && profile.tunnelMtu > outside) {
            warnings.add("the tunnel of \"%s\" may send %d bytes, but the uplink's MTU is %d; lower the layer's mtu"
                    .formatted(name, profile.tunnelMtu, outside));
        }
        return warnings;
    }

    private static void requireStation(String port, long mac) {
        if (!Macs.isStation(mac)) {
            throw new IllegalArgumentException(
                    "port \"%s\" cannot send from %s; set mac to a unicast address, such as 02:00:00:00:00:01"
                            .formatted(port, Addresses.formatMac(mac)));
        }
    }
}
