package io.millrace.engine.internal.port;

import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.plan.Generation;
import io.millrace.parser.internal.Tuple;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Every port's policy at one moment, and who owns what. Immutable, so one decision never mixes two states. */
public final class Topology {
    public final Vips vips;

    /** The ports' ids in order, as far as {@link #size}. A topology that adds a port shares the array, and writes past that. */
    private final int[] order;

    private final int size;
    private final @Nullable PortConfig[] byId;
    private final Owners owners;
    private final Owners tunnelOwners;
    private final int ownerOfTheRest;

    /** By the number in {@link #networkNumbers}; 0 is for the ports that are in none. */
    private final Network[] networks;

    /** By port id. Shared as {@link #order} is, since a new port's id was not in use. */
    private final int[] networkNumbers;

    /** Shared in the same way. Only the thread that changes ports uses it. */
    private final Map<String, Integer> numbersByName;

    /** {@code old} is the one in force. If its ports claim the same packets, that is not compiled again. */
    Topology(List<PortConfig> configs, @Nullable Topology old, boolean sameClaims) {
        size = configs.size();
        order = configs.stream().mapToInt(config -> config.port.id()).toArray();
        byId = new PortConfig[Arrays.stream(order).max().orElse(-1) + 1];
        configs.forEach(config -> byId[config.port.id()] = config);
        vips = new Vips();
        configs.forEach(vips::add);
        vips.forwards.addAll(configs, old == null ? null : old.vips.forwards);
        ownerOfTheRest = configs.stream()
                .filter(config -> config.owns == null)
                .mapToInt(config -> config.port.id())
                .findFirst()
                .orElse(Owners.NONE);
        if (old != null && sameClaims) {
            owners = old.owners;
            tunnelOwners = old.tunnelOwners;
            networks = old.networks;
            networkNumbers = old.networkNumbers;
            numbersByName = old.numbersByName;
            return;
        }
        owners = Owners.EMPTY.plus(configs, rule -> true, UnaryOperator.identity());
        tunnelOwners = Owners.EMPTY.plus(configs, Rule::hasVni, UnaryOperator.identity());
        networkNumbers = new int[byId.length];
        numbersByName = new HashMap<>();
        List<Network> made = new ArrayList<>(List.of(Network.NONE));
        configs.stream()
                .filter(config -> config.network != null)
                .collect(Collectors.groupingBy(config -> Objects.requireNonNull(config.network)))
                .forEach((name, members) -> {
                    members.forEach(member -> networkNumbers[member.port.id()] = made.size());
                    numbersByName.put(name, made.size());
                    Integer before = old == null ? null : old.numbersByName.get(name);
                    made.add(Network.NONE.plus(
                            members,
                            old == null || before == null ? new Generation() : old.networks[before].generation()));
                });
        networks = made.toArray(Network[]::new);
    }

    /** The topology in force with one more port, which must then be put in force. It copies two arrays, and rebuilds nothing. */
    Topology(Topology old, PortConfig added) {
        int id = added.port.id();
        List<PortConfig> newcomer = List.of(added);
        size = old.size + 1;
        order = old.size < old.order.length ? old.order : Arrays.copyOf(old.order, 2 * size);
        order[old.size] = id;
        byId = Arrays.copyOf(old.byId, Math.max(old.byId.length, id + 1));
        byId[id] = added;
        vips = old.vips;
        vips.add(added);
        vips.forwards.addAll(newcomer, null);
        owners = old.owners.plus(newcomer, rule -> true, UnaryOperator.identity());
        tunnelOwners = old.tunnelOwners.plus(newcomer, Rule::hasVni, UnaryOperator.identity());
        ownerOfTheRest = old.ownerOfTheRest == Owners.NONE && added.owns == null ? id : old.ownerOfTheRest;
        if (old.ownerOfTheRest != Owners.NONE) { // it may lose packets to the new port
            byId[ownerOfTheRest] = Objects.requireNonNull(byId[ownerOfTheRest]).renewed();
        }
        numbersByName = old.numbersByName;
        int number =
                added.network == null ? 0 : numbersByName.computeIfAbsent(added.network, name -> old.networks.length);
        networkNumbers =
                id < old.networkNumbers.length ? old.networkNumbers : Arrays.copyOf(old.networkNumbers, 2 * id + 1);
        networkNumbers[id] = number;
        networks = number == 0 ? old.networks : Arrays.copyOf(old.networks, Math.max(old.networks.length, number + 1));
        if (number != 0) {
            networks[number] = (number < old.networks.length ? old.networks[number] : Network.NONE)
                    .plus(newcomer, new Generation());
        }
    }

    /** In the order in which they were added. */
    public List<PortConfig> configs() {
        return Arrays.stream(order, 0, size)
                .mapToObj(id -> Objects.requireNonNull(byId[id]))
                .toList();
    }

    /** The port that goes without an {@code owns}, if one does. */
    @Nullable
    PortConfig ownerOfTheRest() {
        return config(ownerOfTheRest);
    }

    /** Of the port's network, which need not have the port itself yet. */
    Generation generationOf(@Nullable String network) {
        int number = numbersByName.getOrDefault(network, 0);
        return number == 0 || number >= networks.length ? new Generation() : networks[number].generation();
    }

    public Generation networkGeneration(PortConfig member) {
        return networkOf(member).generation();
    }

    /** Null for the uplink, and for a port that is not there. */
    public @Nullable PortConfig config(int portId) {
        return portId >= 0 && portId < byId.length ? byId[portId] : null;
    }

    /** The port that a packet from the uplink is for. {@code scratch} is overwritten. */
    public @Nullable PortConfig ownerOf(Tuple[] groups, int depth, Tuple scratch) {
        return config(ownerIdOf(groups, depth, scratch));
    }

    private int ownerIdOf(Tuple[] groups, int depth, Tuple scratch) {
        int id = owners.portOf(groups[0]);
        if (id == Owners.NONE && depth > 1) {
            id = tunnelOwners.portOf(scratch.copyInside(groups[1], groups[0]));
        }
        return id == Owners.NONE ? ownerOfTheRest : id;
    }

    /** Whether a port's match fits a packet from the uplink, whichever others do. With no match, whether none does. */
    public boolean owns(PortConfig config, Tuple[] groups, int depth, Tuple scratch) {
        Rule rule = config.owns;
        if (rule == null) {
            return size == 1 || ownerIdOf(groups, depth, scratch) == config.port.id();
        }
        boolean owned = rule.matches(groups[0]);
        for (int i = 0; !owned && depth > 1 && i < config.ownsInTunnels.size(); i++) {
            owned = config.ownsInTunnels.get(i).matches(scratch.copyInside(groups[1], groups[0]));
        }
        return owned;
    }

    /** Another port of the sender's network that owns this destination. */
    public @Nullable PortConfig neighbourOf(PortConfig sender, Tuple packet) {
        int id = sender.network == null
                ? Owners.NONE
                : networkOf(sender).destinations().portOf(packet);
        return id == sender.port.id() ? null : config(id);
    }

    /** Whether another port of the receiver's network owns a packet's source. {@code scratch} is overwritten. */
    public boolean isFromNeighbour(PortConfig receiver, Tuple packet, Tuple scratch) {
        if (receiver.network == null) {
            return false;
        }
        scratch.copyValues(packet);
        scratch.reverse();
        int id = networkOf(receiver).addresses().portOf(scratch);
        return id != Owners.NONE && id != receiver.port.id();
    }

    /** The fields outside the key that any port's match tests. */
    public int unkeyedFields() {
        return owners.unkeyedFields();
    }

    private Network networkOf(PortConfig member) {
        return networks[networkNumbers[member.port.id()]];
    }
}
