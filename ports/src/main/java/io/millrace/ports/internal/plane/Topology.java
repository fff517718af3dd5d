package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.engine.Port;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.Link;
import io.millrace.policy.internal.Routing;
import io.millrace.policy.internal.link.LinkProfile;
import io.millrace.policy.internal.link.LinkProfile.Role;
import io.millrace.policy.internal.link.Vlans;
import io.millrace.ports.LivePort;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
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
    /** The links whose ports have all been removed. */
    final int[] unusedLinks;

    /** One for each interface that has a port. */
    final Trunk[] trunks;

    final List<RouterWatch.Router> routers;

    private final @Nullable LinkConfig[] byPortId;
    private final @Nullable LinkConfig[] byLink;
    private final @Nullable Trunk[] trunksByLink;

    Topology(List<Member> ports, Member uplink, List<Attachment> links) {
        List<LinkConfig> all = new ArrayList<>();
        ports.forEach(member -> all.add(portConfig(member, ports, uplink)));
        LinkConfig arm = all.stream()
                .filter(config -> config.link == uplink.attachment.link() && config.vlan == uplink.profile.vlan)
                .findFirst()
                .orElse(null);
        this.uplink = uplinkConfig(ports, uplink, arm);
        all.add(this.uplink);
        configs = all.toArray(LinkConfig[]::new);
        byLink = new LinkConfig[links.size()];
        all.forEach(config -> byLink[config.index] = config);

        Map<LivePort, List<LinkConfig>> sharing = all.stream()
                .collect(Collectors.groupingBy(config -> config.link, LinkedHashMap::new, Collectors.toList()));
        Map<LivePort, Trunk> trunkOf = new LinkedHashMap<>();
        sharing.forEach((link, members) -> trunkOf.put(link, new Trunk(members)));
        trunks = trunkOf.values().toArray(Trunk[]::new);
        trunksByLink = links.stream().map(each -> trunkOf.get(each.link())).toArray(Trunk[]::new);
        unusedLinks = IntStream.range(0, links.size())
                .filter(link -> trunksByLink[link] == null)
                .toArray();
        routers = ports.stream().flatMap(this::routersOf).distinct().toList();
        byPortId = new LinkConfig
                [all.stream().mapToInt(config -> config.port.id()).max().orElseThrow() + 1];
        all.forEach(config -> byPortId[config.port.id()] = config);
    }

    /** Null for a port that has no link. */
    @Nullable
    LinkConfig ofPort(int id) {
        return id < byPortId.length ? byPortId[id] : null;
    }

    /** For a link that has a port. */
    LinkConfig ofLink(int index) {
        return Objects.requireNonNull(byLink[index]);
    }

    /** Both sides of a one-armed gateway hear what is said on their VLAN. Given one, this is the other; else null. */
    @Nullable
    LinkConfig otherSideOf(LinkConfig config, int vlan) {
        LinkConfig arm = uplink.arm;
        if (arm == null || vlan != arm.vlan) {
            return null;
        }
        return config.uplink ? arm : config.index == arm.index ? uplink : null;
    }

    Trunk trunkOf(LinkConfig config) {
        return Objects.requireNonNull(trunksByLink[config.index]);
    }

    /**
     * The MAC by which the uplink knows a port. Where that is the one-armed port's too, frames for the two would look
     * alike.
     */
    static long outsideMac(long mac, @Nullable LinkConfig arm) {
        return arm != null && mac == arm.mac ? Macs.virtualMacFor(mac) : mac;
    }

    private Stream<RouterWatch.Router> routersOf(Member port) {
        LinkProfile profile = port.profile;
        Stream<RouterWatch.Router> upstream = profile.gateways.stream()
                .flatMap(address -> uplink.vlansOf(profile.vlans).stream()
                        .map(vlan -> new RouterWatch.Router(uplink.index, vlan, address)));
        Stream<RouterWatch.Router> downstream = profile.routes.values().stream()
                .filter(address -> !NextHops.isOnLink(address))
                .map(address -> new RouterWatch.Router(port.index, profile.vlan, address));
        return Stream.concat(upstream, downstream).filter(router -> ofLink(router.link()).ethernet);
    }

    private static LinkConfig uplinkConfig(List<Member> ports, Member uplink, @Nullable LinkConfig arm) {
        boolean transparent = ports.isEmpty() || ports.stream().anyMatch(Member::isTransparent);
        LongStream.Builder own = LongStream.builder();
        if (transparent) {
            own.add(uplink.virtualMac());
        }
        ports.stream()
                .filter(port -> !port.isTransparent())
                .forEach(port -> own.add(outsideMac(port.profile.outsideMac, arm)));
        if (arm != null) {
            own.add(arm.mac);
        }
        long[] macs = own.build().toArray();
        List<LocalPrefix> localPrefixes = new ArrayList<>();
        List<LinkConfig.RelayTarget> relayTargets = new ArrayList<>();
        for (Member port : ports) {
            LinkProfile profile = port.profile;
            long mac = port.isTransparent() ? uplink.virtualMac() : outsideMac(profile.outsideMac, arm);
            profile.outsideAddresses.forEach(prefix -> localPrefixes.add(
                    arm != null && isGatewayAt(arm, prefix)
                            ? new LocalPrefix(prefix, arm.mac, profile.vlans, true)
                            : new LocalPrefix(prefix, mac, profile.vlans, false)));
            if (port.isBridged()) {
                relayTargets.add(new LinkConfig.RelayTarget(port.index, relayed(port, uplink)));
            }
        }
        uplink.attachment
                .addresses()
                .forEach(prefix -> localPrefixes.add(new LocalPrefix(prefix, macs[0], Vlans.ANY, !transparent)));
        Role role = transparent ? Role.TRANSPARENT : Role.ROUTED;
        return new LinkConfig(
                uplink,
                true,
                role,
                macs,
                new LocalPrefixes(localPrefixes),
                transparent ? List.of() : pingOnlyAddressesOfUplink(uplink, ports),
                relayTargets,
                Macs.NONE,
                NextHops.upstream(ports.stream().map(Member::profile).toList()),
                arm);
    }

    private static boolean isGatewayAt(LinkConfig port, Prefix prefix) {
        return port.localPrefixes.all.stream()
                .anyMatch(local -> prefix.contains(local.prefix().address()));
    }

    /**
     * The VLANs that a port's discovery messages have once the uplink's own tag is off, which is all that {@code owns}
     * can name.
     */
    private static Vlans relayed(Member port, Member uplink) {
        return uplink.profile.vlan == Vlans.UNTAGGED ? port.profile.vlans : Vlans.ANY;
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
                member.isTransparent() && answeredFor ? uplink.virtualMac() : Macs.NONE,
                NextHops.downstream(profile.routes),
                null);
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

    /**
     * The single addresses that were named for the uplink, unless they may be a host's or a layer's. A layer that does
     * not say what it owns may serve any of them.
     */
    private static List<Address> pingOnlyAddressesOfUplink(Member uplink, List<Member> ports) {
        List<Prefix> served = new ArrayList<>();
        for (Member port : ports) {
            PortPolicy policy = port.port.policy();
            if (policy.layers().stream().anyMatch(layer -> layer.traits() == Traits.UNKNOWN)) {
                return List.of();
            }
            served.addAll(port.profile.outsideAddresses);
            policy.owns().ifPresent(owns -> served.addAll(owns.destinations()));
        }
        return uplink.attachment.addresses().stream()
                .filter(named -> LocalPrefix.sizeOf(named) == 1)
                .map(Prefix::address)
                .filter(address -> served.stream().noneMatch(prefix -> prefix.contains(address)))
                .toList();
    }

    private static List<LinkConfig.RelayTarget> relayTargetsOf(Member member, List<Member> ports, Member uplink) {
        List<LinkConfig.RelayTarget> relayTargets = new ArrayList<>();
        if (member.isBridged()) {
            relayTargets.add(new LinkConfig.RelayTarget(uplink.index, relayed(member, uplink)));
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
                relayTargets.add(new LinkConfig.RelayTarget(other.index, relayed(other, uplink)));
            }
        }
        return relayTargets;
    }
}
