package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.engine.Port;
import io.millrace.engine.Prefix;
import io.millrace.parser.Link;
import io.millrace.policy.internal.link.Frontage;
import io.millrace.policy.internal.link.Frontage.Role;
import io.millrace.policy.internal.link.Presence;
import io.millrace.policy.internal.link.Vlans;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Every link's {@link Side} under one policy. Immutable, and replaced as a whole. */
final class Layout {
    /** A port, as it is attached and as its layers show it. */
    record Member(int index, Port port, Attachment attachment, Frontage frontage) {
        boolean isTransparent() {
            return frontage.role == Role.TRANSPARENT;
        }

        /** Whether it is on the uplink's Ethernet. */
        boolean isBridged() {
            return isTransparent() && port.link() == Link.ETHERNET && !frontage.ownsOnlyTunnels;
        }

        long spareMac() {
            return Macs.beside(attachment.link().mac());
        }
    }

    final Side[] sides;
    final Side uplink;
    /** The links whose port has been removed. */
    final int[] unusedLinks;

    private final @Nullable Side[] byPortId;

    Layout(List<Member> ports, Member uplink, int links) {
        List<Side> all = new ArrayList<>();
        this.uplink = uplinkSide(ports, uplink);
        ports.forEach(member -> all.add(portSide(member, ports, uplink)));
        all.add(this.uplink);
        sides = all.toArray(Side[]::new);
        Set<Integer> used = all.stream().map(side -> side.index).collect(Collectors.toSet());
        unusedLinks =
                IntStream.range(0, links).filter(link -> !used.contains(link)).toArray();
        byPortId = new Side[all.stream().mapToInt(side -> side.port.id()).max().orElseThrow() + 1];
        all.forEach(side -> byPortId[side.port.id()] = side);
    }

    /** Null for a port that has no link. */
    @Nullable
    Side ofPort(int id) {
        return id < byPortId.length ? byPortId[id] : null;
    }

    private static Side uplinkSide(List<Member> ports, Member uplink) {
        boolean transparent = ports.isEmpty() || ports.stream().anyMatch(Member::isTransparent);
        long[] macs = LongStream.concat(
                        transparent ? LongStream.of(uplink.spareMac()) : LongStream.empty(),
                        ports.stream()
                                .filter(port -> !port.isTransparent())
                                .mapToLong(port -> port.frontage.outsideMac))
                .toArray();
        List<Claim> claims = new ArrayList<>();
        List<Side.Crossing> crossings = new ArrayList<>();
        for (Member port : ports) {
            Frontage frontage = port.frontage;
            long mac = port.isTransparent() ? uplink.spareMac() : frontage.outsideMac;
            frontage.outsideAddresses.forEach(prefix -> claims.add(new Claim(prefix, mac, frontage.vlans, false)));
            if (port.isBridged()) {
                crossings.add(new Side.Crossing(port.index, frontage.vlans));
            }
        }
        uplink.attachment
                .addresses()
                .forEach(prefix -> claims.add(new Claim(prefix, macs[0], Vlans.ANY, !transparent)));
        Role role = transparent ? Role.TRANSPARENT : Role.ROUTED;
        return new Side(uplink, true, role, macs, new Claims(claims), List.of(), crossings, Macs.NONE);
    }

    private static Side portSide(Member member, List<Member> ports, Member uplink) {
        Frontage frontage = member.frontage;
        long mac = frontage.role == Role.ROUTED ? frontage.insideMac : member.spareMac();
        List<Prefix> addresses = new ArrayList<>();
        frontage.insideAddresses.forEach(address -> addresses.add(Presence.alone(address)));
        addresses.addAll(member.attachment.addresses());
        List<Claim> claims = addresses.stream()
                .map(prefix -> new Claim(prefix, mac, Vlans.ANY, true))
                .toList();
        boolean answeredFor = !frontage.outsideAddresses.isEmpty()
                || !uplink.attachment.addresses().isEmpty();
        return new Side(
                member,
                false,
                frontage.role,
                new long[] {mac},
                new Claims(claims),
                deadEndsOf(member, ports),
                crossingsFrom(member, ports, uplink),
                member.isTransparent() && answeredFor ? uplink.spareMac() : Macs.NONE);
    }

    /** A gateway's address may also be a pool or a virtual address, or be named for a layer of the user's own. */
    private static List<Address> deadEndsOf(Member member, List<Member> ports) {
        List<Prefix> served = new ArrayList<>(member.attachment.addresses());
        ports.forEach(port -> served.addAll(port.frontage.outsideAddresses));
        return member.frontage.insideAddresses.stream()
                .filter(address -> served.stream().noneMatch(prefix -> prefix.contains(address)))
                .toList();
    }

    private static List<Side.Crossing> crossingsFrom(Member member, List<Member> ports, Member uplink) {
        List<Side.Crossing> crossings = new ArrayList<>();
        if (member.isBridged()) {
            crossings.add(new Side.Crossing(uplink.index, member.frontage.vlans));
        }
        var network = member.port.policy().network();
        if (network.isEmpty() || member.frontage.role == Role.ROUTED) {
            return crossings;
        }
        for (Member other : ports) {
            if (other.index != member.index
                    && other.port.policy().network().equals(network)
                    && other.frontage.role != Role.ROUTED
                    && other.port.link() == Link.ETHERNET) {
                crossings.add(new Side.Crossing(other.index, other.frontage.vlans));
            }
        }
        return crossings;
    }
}
