package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.engine.Port;
import io.millrace.parser.Link;
import io.millrace.policy.internal.link.LinkProfile.Role;
import io.millrace.policy.internal.link.Vlans;
import io.millrace.ports.LivePort;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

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
    /** Our first MAC on the link. */
    final long mac;

    final LocalPrefixes localPrefixes;
    /** The gateway's addresses that no layer uses. Pings to them are answered. On a port, other packets are dropped. */
    final Address[] pingOnlyAddresses;

    final List<RelayTarget> relayTargets;
    /**
     * The MAC that we give the uplink's stations for this transparent port's hosts, as in proxy ARP, or
     * {@link Macs#NONE}.
     */
    final long proxyMac;

    /** The port's own tag, or {@link Vlans#UNTAGGED}. */
    final int vlan;

    /** Null where every frame goes to a fixed MAC, or to its destination. */
    final @Nullable NextHops nextHops;

    /** For the uplink of a one-armed gateway, the port that is on the same link and VLAN; else null. */
    final @Nullable LinkConfig arm;

    private final long[] ownMacs;

    LinkConfig(
            Topology.Member member,
            boolean uplink,
            Role role,
            long[] ownMacs,
            LocalPrefixes localPrefixes,
            List<Address> pingOnlyAddresses,
            List<RelayTarget> relayTargets,
            long proxyMac,
            @Nullable NextHops nextHops,
            @Nullable LinkConfig arm) {
        index = member.index();
        port = member.port();
        link = member.attachment().link();
        this.uplink = uplink;
        this.role = role;
        this.localPrefixes = localPrefixes;
        this.pingOnlyAddresses = pingOnlyAddresses.toArray(Address[]::new);
        this.relayTargets = List.copyOf(relayTargets);
        this.proxyMac = proxyMac;
        this.nextHops = nextHops;
        this.arm = arm;
        vlan = member.profile().vlan;
        ethernet = port.link() == Link.ETHERNET;
        isGateway = !uplink && !localPrefixes.all.isEmpty();
        mac = ownMacs[0];
        this.ownMacs = Arrays.stream(ownMacs).sorted().distinct().toArray();
    }

    /** The VLANs on which to speak for something that {@code owns} has on these. */
    List<Integer> vlansOf(Vlans owned) {
        return vlan == Vlans.UNTAGGED ? owned.named() : List.of(vlan);
    }

    boolean isOwn(long destination) {
        return destination == mac || Arrays.binarySearch(ownMacs, destination) >= 0;
    }
}
