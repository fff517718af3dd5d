package io.millrace.engine.internal.port;

import io.millrace.engine.internal.match.Rule;
import io.millrace.parser.internal.Tuple;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Every port's policy at one moment, and who owns what. Immutable, so one decision never mixes two states. */
public final class Topology {
    public final List<Regime> regimes;

    private final @Nullable Regime[] byId;
    private final Owners owners;
    private final Owners tunnelOwners;
    private final Map<String, Owners> networks;
    private final int ownerOfTheRest;

    /** {@code alike} is a topology whose ports claim the same packets, to spare compiling that again. */
    Topology(List<Regime> regimes, @Nullable Topology alike) {
        this.regimes = List.copyOf(regimes);
        byId = new Regime
                [regimes.stream().mapToInt(regime -> regime.port.id() + 1).max().orElse(0)];
        regimes.forEach(regime -> byId[regime.port.id()] = regime);
        owners = alike != null ? alike.owners : new Owners(regimes, rule -> true, UnaryOperator.identity());
        tunnelOwners = alike != null ? alike.tunnelOwners : new Owners(regimes, Rule::hasVni, UnaryOperator.identity());
        networks = alike != null ? alike.networks : networksOf(regimes);
        ownerOfTheRest = regimes.stream()
                .filter(regime -> regime.owns == null)
                .mapToInt(regime -> regime.port.id())
                .findFirst()
                .orElse(Owners.NONE);
    }

    /** Null for the uplink, and for a port that is not there. */
    public @Nullable Regime regime(int portId) {
        return portId >= 0 && portId < byId.length ? byId[portId] : null;
    }

    /** The port that a packet from the uplink is for. {@code scratch} is overwritten. */
    public @Nullable Regime ownerOf(Tuple[] groups, int depth, Tuple scratch) {
        return regime(ownerIdOf(groups, depth, scratch));
    }

    private int ownerIdOf(Tuple[] groups, int depth, Tuple scratch) {
        int id = owners.portOf(groups[0]);
        if (id == Owners.NONE && depth > 1) {
            id = tunnelOwners.portOf(scratch.copyInside(groups[1], groups[0]));
        }
        return id == Owners.NONE ? ownerOfTheRest : id;
    }

    /** Whether a port's match fits a packet from the uplink, whichever others do. With no match, whether none does. */
    public boolean owns(Regime regime, Tuple[] groups, int depth, Tuple scratch) {
        Rule rule = regime.owns;
        if (rule == null) {
            return regimes.size() == 1 || ownerIdOf(groups, depth, scratch) == regime.port.id();
        }
        return rule.matches(groups[0])
                || (depth > 1 && rule.hasVni() && rule.matches(scratch.copyInside(groups[1], groups[0])));
    }

    /** Another port of the sender's network that owns this destination. */
    public @Nullable Regime neighbourOf(Regime sender, Tuple packet) {
        Owners network = sender.network == null ? null : networks.get(sender.network);
        int id = network == null ? Owners.NONE : network.portOf(packet);
        return id == sender.port.id() ? null : regime(id);
    }

    /** The fields outside the key that any port's match tests. */
    public int unkeyedFields() {
        return owners.unkeyedFields();
    }

    private static Map<String, Owners> networksOf(List<Regime> regimes) {
        Map<String, Owners> networks = new HashMap<>();
        regimes.stream()
                .filter(regime -> regime.network != null)
                .collect(Collectors.groupingBy(regime -> Objects.requireNonNull(regime.network)))
                .forEach((name, members) ->
                        networks.put(name, new Owners(members, Rule::hasDestination, Rule::withoutVni)));
        return networks;
    }
}
