package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.engine.Port;
import io.millrace.parser.Link;
import io.millrace.policy.internal.link.Frontage.Role;
import io.millrace.policy.internal.link.Vlans;
import io.millrace.ports.LivePort;
import java.util.Arrays;
import java.util.List;

/** How we behave on one link under one policy. Immutable. */
final class Side {
    /** Another link to which discovery messages cross, if they are on one of these VLANs. */
    record Crossing(int side, Vlans vlans) {}

    /** Its place among the attachments, which outlasts a change of policy. */
    final int index;

    final Port port;
    final LivePort link;
    final boolean ethernet;
    final boolean uplink;
    /** The uplink is transparent if any port is, and else routed. */
    final Role role;
    /** Whether we have an address that this port's hosts route through. */
    final boolean isGateway;
    /** What we ask from. */
    final long mac;

    final Claims claims;
    /** The gateway's addresses for which no layer has a use. */
    final Address[] deadEnds;

    final List<Crossing> crossings;
    /** The destination that the uplink's stations use for this transparent port's hosts, or {@link Macs#NONE}. */
    final long standIn;

    final Address ipv4Source;
    final Address ipv6Source;

    private final long[] ownMacs;

    Side(
            Layout.Member member,
            boolean uplink,
            Role role,
            long[] ownMacs,
            Claims claims,
            List<Address> deadEnds,
            List<Crossing> crossings,
            long standIn) {
        index = member.index();
        port = member.port();
        link = member.attachment().link();
        this.uplink = uplink;
        this.role = role;
        this.claims = claims;
        this.deadEnds = deadEnds.toArray(Address[]::new);
        this.crossings = List.copyOf(crossings);
        this.standIn = standIn;
        ethernet = port.link() == Link.ETHERNET;
        isGateway = !uplink && !claims.all.isEmpty();
        mac = ownMacs[0];
        this.ownMacs = Arrays.stream(ownMacs).sorted().distinct().toArray();
        // Hosts answer a probe (RFC 5227) and any link-local address, so a link needs no address of ours.
        ipv4Source = claimedOr(Address.ipv4(0));
        ipv6Source = claimedOr(Address.of(6, Discovery.LINK_LOCAL, Macs.interfaceId(mac)));
    }

    boolean isOwn(long destination) {
        return destination == mac || Arrays.binarySearch(ownMacs, destination) >= 0;
    }

    private Address claimedOr(Address fallback) {
        return claims.all.stream()
                .map(claim -> claim.prefix().address())
                .filter(address -> address.version() == fallback.version())
                .findFirst()
                .orElse(fallback);
    }
}
