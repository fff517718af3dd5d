package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.engine.Port;
import io.millrace.engine.Prefix;
import io.millrace.parser.Link;
import io.millrace.policy.internal.Routing;
import io.millrace.policy.internal.link.LinkProfile;
import io.millrace.policy.internal.link.LinkProfile.Role;
import io.millrace.policy.internal.link.Vlans;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Every link's {@link LinkConfig} under one policy. Immutable, and replaced as a whole. */
final class Topology {
    /** A port, with its link and the addresses and role that its layers give it. */
    record Member(int index, Port port, Attachment attachment, LinkProfile profile) {
        boolean isTransparent() {
            return profile.role == Role.TRANSPARENT;
        }

        /** Whether it is on the uplink's Ethernet. */
        boolean isBridged() {
            return isTransparent() && port.link() == Link.ETHERNET && !profile.ownsOnlyTunnels;
        }

        long virtualMac() {
            return Macs.virtualMacFor(attachment.link().mac());
        }
    }

    final LinkConfig[] configs;
    final LinkConfig uplink;
    /** The links whose port has been removed. */
    final int[] unusedLinks;

    private final @Nullable LinkConfig[] byPortId;

    Topology(List<Member> ports, Member uplink, int links) {
        List<LinkConfig> all = new ArrayList<>();
        this.uplink = uplinkConfig(ports, uplink);
        ports.forEach(member -> all.add(portConfig(member, ports, uplink)));
        all.add(this.uplink);
        configs = all.toArray(LinkConfig[]::new);
        Set<Integer> used = all.stream().map(config -> config.index).collect(Collectors.toSet());
        unusedLinks =
                IntStream.range(0, links).filter(link -> !used.contains(link)).toArray();
        byPortId = new LinkConfig
                [all.stream().mapToInt(config -> config.port.id()).max().orElseThrow() + 1];
        all.forEach(config -> byPortId[config.port.id()] = config);
    }

    /** Null for a port that has no link. */
    @Nullable
    LinkConfig ofPort(int id) {
        return id < byPortId.length ? byPortId[id] : null;
    }

    private static LinkConfig uplinkConfig(List<Member> ports, Member uplink) {
        boolean transparent = ports.isEmpty() || ports.stream().anyMatch(Member::isTransparent);
        long[] macs = LongStream.concat(
                        transparent ? LongStream.of(uplink.virtualMac()) : LongStream.empty(),
                        ports.stream().filter(port -> !port.isTransparent()).mapToLong(port -> port.profile.outsideMac))
                .toArray();
        List<LocalPrefix> localPrefixes = new ArrayList<>();
        List<LinkConfig.RelayTarget> relayTargets = new ArrayList<>();
        for (Member port : ports) {
            LinkProfile profile = port.profile;
            long mac = port.isTransparent() ? uplink.virtualMac() : profile.outsideMac;
            profile.outsideAddresses.forEach(
                    prefix -> localPrefixes.add(new LocalPrefix(prefix, mac, profile.vlans, false)));
            if (port.isBridged()) {
                relayTargets.add(new LinkConfig.RelayTarget(port.index, profile.vlans));
            }
        }
        uplink.attachment
                .addresses()
                .forEach(prefix -> localPrefixes.add(new LocalPrefix(prefix, macs[0], Vlans.ANY, !transparent)));
        Role role = transparent ? Role.TRANSPARENT : Role.ROUTED;
        return new LinkConfig(
                uplink, true, role, macs, new LocalPrefixes(localPrefixes), List.of(), relayTargets, Macs.NONE);
    }

    private static LinkConfig portConfig(Member member, List<Member> ports, Member uplink) {
        LinkProfile profile = member.profile;
        long mac = profile.role == Role.ROUTED ? profile.insideMac : member.virtualMac();
        List<Prefix> addresses = new ArrayList<>();
        profile.insideAddresses.forEach(address -> addresses.add(Routing.alone(address)));
        addresses.addAll(member.attachment.addresses());
        List<LocalPrefix> localPrefixes = addresses.stream()
                .map(prefix -> new LocalPrefix(prefix, mac, Vlans.ANY, true))
                .toList();
        boolean answeredFor = !profile.outsideAddresses.isEmpty()
                || !uplink.attachment.addresses().isEmpty();
        return new LinkConfig(
                member,
                false,
                profile.role,
                new long[] {mac},
                new LocalPrefixes(localPrefixes),
                pingOnlyAddressesOf(member, ports),
                relayTargetsOf(member, ports, uplink),
                member.isTransparent() && answeredFor ? uplink.virtualMac() : Macs.NONE);
    }

    /**
     * The gateway's addresses, except those that are also a NAT pool's, a virtual address, or named for a user's own
     * layer. Packets for those must reach the engine.
     */
    private static List<Address> pingOnlyAddressesOf(Member member, List<Member> ports) {
        List<Prefix> served = new ArrayList<>(member.attachment.addresses());
        ports.forEach(port -> served.addAll(port.profile.outsideAddresses));
        return member.profile.insideAddresses.stream()
                .filter(address -> served.stream().noneMatch(prefix -> prefix.contains(address)))
                .toList();
    }

    private static List<LinkConfig.RelayTarget> relayTargetsOf(Member member, List<Member> ports, Member uplink) {
        List<LinkConfig.RelayTarget> relayTargets = new ArrayList<>();
        if (member.isBridged()) {
            relayTargets.add(new LinkConfig.RelayTarget(uplink.index, member.profile.vlans));
        }
        var network = member.port.policy().network();
        if (network.isEmpty() || member.profile.role == Role.ROUTED) {
            return relayTargets;
        }
        for (Member other : ports) {
            if (other.index != member.index
                    && other.port.policy().network().equals(network)
                    && other.profile.role != Role.ROUTED
                    && other.port.link() == Link.ETHERNET) {
                relayTargets.add(new LinkConfig.RelayTarget(other.index, other.profile.vlans));
            }
        }
        return relayTargets;
    }
}
