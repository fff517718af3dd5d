package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.engine.Port;
import io.millrace.parser.Link;
import io.millrace.policy.internal.link.LinkProfile.Role;
import io.millrace.policy.internal.link.Vlans;
import io.millrace.ports.LivePort;
import java.util.Arrays;
import java.util.List;

/** The addresses, MACs and role that we have on one link under the current policy. Immutable. */
final class LinkConfig {
    /** Another link to which discovery messages are relayed, if they are on one of these VLANs. */
    record RelayTarget(int link, Vlans vlans) {}

    /** The link's index among the attachments, which stays the same when the policy changes. */
    final int index;

    final Port port;
    final LivePort link;
    final boolean ethernet;
    final boolean uplink;
    /** The uplink is transparent if any port is, and else routed. */
    final Role role;
    /** Whether we have an address that this port's hosts route through. */
    final boolean isGateway;
    /** The source MAC of our ARP requests and solicitations. */
    final long mac;

    final LocalPrefixes localPrefixes;
    /** The gateway's addresses that no layer uses. Pings to them are answered, and other packets are dropped. */
    final Address[] pingOnlyAddresses;

    final List<RelayTarget> relayTargets;
    /**
     * The MAC that we give the uplink's stations for this transparent port's hosts, as in proxy ARP, or
     * {@link Macs#NONE}.
     */
    final long proxyMac;

    final Address ipv4Source;
    final Address ipv6Source;

    private final long[] ownMacs;

    LinkConfig(
            Topology.Member member,
            boolean uplink,
            Role role,
            long[] ownMacs,
            LocalPrefixes localPrefixes,
            List<Address> pingOnlyAddresses,
            List<RelayTarget> relayTargets,
            long proxyMac) {
        index = member.index();
        port = member.port();
        link = member.attachment().link();
        this.uplink = uplink;
        this.role = role;
        this.localPrefixes = localPrefixes;
        this.pingOnlyAddresses = pingOnlyAddresses.toArray(Address[]::new);
        this.relayTargets = List.copyOf(relayTargets);
        this.proxyMac = proxyMac;
        ethernet = port.link() == Link.ETHERNET;
        isGateway = !uplink && !localPrefixes.all.isEmpty();
        mac = ownMacs[0];
        this.ownMacs = Arrays.stream(ownMacs).sorted().distinct().toArray();
        // Hosts answer a probe (RFC 5227) and any link-local address, so a link needs no address of ours.
        ipv4Source = localAddressOr(Address.ipv4(0));
        ipv6Source = localAddressOr(Address.of(6, Discovery.LINK_LOCAL, Macs.interfaceId(mac)));
    }

    boolean isOwn(long destination) {
        return destination == mac || Arrays.binarySearch(ownMacs, destination) >= 0;
    }

    private Address localAddressOr(Address fallback) {
        return localPrefixes.all.stream()
                .map(local -> local.prefix().address())
                .filter(address -> address.version() == fallback.version())
                .findFirst()
                .orElse(fallback);
    }
}
