package io.millrace.ports.internal.plane;

import io.millrace.engine.PortPolicy;
import io.millrace.engine.Prefix;
import io.millrace.parser.Addresses;
import io.millrace.parser.Link;
import io.millrace.policy.internal.link.Frontage;
import io.millrace.policy.internal.link.Frontage.Role;
import io.millrace.policy.internal.link.Presence;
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
        Frontage frontage = new Frontage(policy);
        String name = policy.name();
        if (frontage.role == Role.TRANSPARENT && policy.link() != uplink) {
            throw new IllegalArgumentException(
                    "port \"%s\" joins bare IP to Ethernet, and nothing sets the MACs; add a route layer"
                            .formatted(name));
        }
        if (!named.isEmpty() && frontage.role != Role.ROUTED) {
            throw new IllegalArgumentException(
                    "port \"%s\" cannot be a gateway at %s without a route layer; add one, above any tunnel"
                            .formatted(name, named.get(0)));
        }
        if (frontage.role == Role.ROUTED && policy.link() == Link.ETHERNET) {
            requireStation(name, frontage.insideMac);
        }
        if (frontage.role != Role.TRANSPARENT && uplink == Link.ETHERNET) {
            requireStation(name, frontage.outsideMac);
            if (frontage.gatewayMac == Macs.NONE || frontage.gatewayMac == frontage.outsideMac) {
                throw new IllegalArgumentException(
                        "port \"%s\" has no next hop at %s; set gateway_mac to what `ip neigh` shows for the router"
                                .formatted(name, Addresses.formatMac(frontage.gatewayMac)));
            }
        }
    }

    /** The addresses that a port answers for on its own link and on the uplink. */
    public static List<Prefix> addressesOf(PortPolicy policy) {
        Frontage frontage = new Frontage(policy);
        return Stream.concat(frontage.insideAddresses.stream().map(Presence::alone), frontage.outsideAddresses.stream())
                .toList();
    }

    /** Warnings about a configuration that will work only in part, or only with manual set-up. */
    static List<String> warnings(Topology.Member port, Topology.Member uplink) {
        List<String> warnings = new ArrayList<>();
        Frontage frontage = port.frontage();
        String name = port.attachment().name();
        if (frontage.role == Role.ROUTED
                && port.port().link() == Link.ETHERNET
                && frontage.insideAddresses.isEmpty()
                && port.attachment().addresses().isEmpty()) {
            warnings.add(
                    "hosts on \"%s\" cannot find their gateway's MAC; give its route layer an address".formatted(name));
        }
        int outside = uplink.attachment().link().mtu();
        if (outside > 0 && frontage.tunnelMtu > outside) {
            warnings.add("the tunnel of \"%s\" may send %d bytes, but the uplink's MTU is %d; lower the layer's mtu"
                    .formatted(name, frontage.tunnelMtu, outside));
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
