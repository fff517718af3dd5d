package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Prefix;
import io.millrace.parser.Addresses;
import io.millrace.parser.Link;
import io.millrace.policy.internal.Routing;
import io.millrace.policy.internal.link.LinkProfile;
import io.millrace.policy.internal.link.LinkProfile.Role;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Function;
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
            if (profile.gateways.isEmpty()
                    && (profile.gatewayMac == Macs.NONE || profile.gatewayMac == profile.outsideMac)) {
                throw new IllegalArgumentException(
                        "port \"%s\" has no next hop at %s; set gateway_mac to what `ip neigh` shows for the router"
                                .formatted(name, Addresses.formatMac(profile.gatewayMac)));
            }
        }
        if (profile.gateways.stream().map(Address::version).distinct().count() != profile.gateways.size()) {
            throw new IllegalArgumentException(
                    "the routes of port \"%s\" have different gateways; give them the same, or each a gateway_mac"
                            .formatted(name));
        }
    }

    /**
     * Checks that frames can be told apart. {@code interfaceOf} gives equal values for the names that share an
     * interface.
     */
    public static void requireWorkableTogether(
            List<PortPolicy> ports, PortPolicy uplink, Function<String, Object> interfaceOf) {
        record Place(Object device, OptionalInt vlan) {}
        Place outside = new Place(interfaceOf.apply(uplink.name()), uplink.vlan());
        Map<Place, String> places = new HashMap<>();
        Map<Object, String> devices = new HashMap<>(Map.of(outside.device, uplink.name()));
        for (PortPolicy port : ports) {
            Place place = new Place(interfaceOf.apply(port.name()), port.vlan());
            String sharer = devices.putIfAbsent(place.device, port.name());
            if (sharer != null && port.link() == Link.IP) {
                throw new IllegalArgumentException("\"%s\" and \"%s\" cannot share bare IP; give each its own device"
                        .formatted(sharer, port.name()));
            }
            String rival = places.putIfAbsent(place, port.name());
            if (rival != null) {
                throw new IllegalArgumentException("\"%s\" and \"%s\" share an interface; give each a vlan of its own"
                        .formatted(rival, port.name()));
            }
            if (place.equals(outside) && new LinkProfile(port).role != Role.ROUTED) {
                throw new IllegalArgumentException(
                        "\"%s\" shares the uplink's interface; give it a route layer, or a vlan of its own"
                                .formatted(port.name()));
            }
        }
        requireOneGatewayForEachMac(ports);
    }

    /** A frame's gateway is found by its source MAC. */
    private static void requireOneGatewayForEachMac(List<PortPolicy> ports) {
        record Sender(long mac, int ipVersion) {}
        record Choice(String port, Address gateway) {}
        Map<Sender, Choice> choices = new HashMap<>();
        for (PortPolicy port : ports) {
            LinkProfile profile = new LinkProfile(port);
            for (Address gateway : profile.gateways) {
                Choice first = choices.putIfAbsent(
                        new Sender(profile.outsideMac, gateway.version()), new Choice(port.name(), gateway));
                if (first != null && !first.gateway.equals(gateway)) {
                    throw new IllegalArgumentException(
                            "\"%s\" and \"%s\" have one mac and different gateways; give each its own mac"
                                    .formatted(first.port, port.name()));
                }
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
