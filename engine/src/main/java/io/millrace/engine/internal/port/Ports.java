package io.millrace.engine.internal.port;

import io.millrace.engine.Port;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.internal.plan.Plan;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The engine's ports. Changes take a lock among themselves, build a new {@link Topology} aside, publish it with one
 * store, and then retire the generations that it replaces. Workers only read.
 */
@SuppressWarnings("ReferenceEquality") // a policy object that is reused means "unchanged"
public final class Ports {
    /** The last 15-bit id is kept for keys that belong to no port. */
    public static final int MAX_PORTS = 0x7fff;

    public static final int NO_UPLINK = -1;

    /** So many removed ports are still found by their ids, for the bursts and held packets that name them. */
    private static final int REMEMBERED = 256;

    /** Told of changes, on the thread that makes them. */
    public interface Listener {
        default void replaced() {}

        default void removed() {}

        /** These removed ports have no connections left, and nothing need be kept for them. */
        default void forgotten(BitSet portIds) {}
    }

    public final int uplinkId;
    public final LayerStates states = new LayerStates();

    final int maxWorkers;

    private final AtomicReferenceArray<@Nullable PortState> byId = new AtomicReferenceArray<>(MAX_PORTS + 1);
    private final Map<String, PortState> byName = new ConcurrentHashMap<>();
    private final @Nullable PortState uplink;
    private final Listener listener;

    /** Oldest first. */
    private final ArrayDeque<PortState> removed = new ArrayDeque<>();

    /** Stands for every removed port that has been forgotten. */
    private final PortState forgotten;

    private volatile Topology topology = new Topology(List.of(), null, false);
    private int nextId;

    /** A hint, so races do no harm. */
    private int busiestId;

    public Ports(@Nullable PortPolicy uplinkPolicy, List<PortPolicy> policies, int maxWorkers, Listener listener) {
        this.maxWorkers = maxWorkers;
        this.listener = listener;
        forgotten = new PortState(this, MAX_PORTS, PortPolicy.named("(removed)"));
        forgotten.removed = true;
        uplinkId = uplinkPolicy == null ? NO_UPLINK : Math.min(policies.size(), MAX_PORTS - 1);
        uplink = uplinkPolicy == null ? null : new PortState(this, uplinkId, uplinkPolicy);
        if (uplink != null) {
            register(uplink);
        }
        publish(topology, build(policies));
    }

    public Topology topology() {
        return topology;
    }

    /** Says that a port now has so many unconfirmed connections. */
    public void noteUnconfirmed(PortState port, int count) {
        if (port.id() != busiestId && count > mostUnconfirmed()) {
            busiestId = port.id();
        }
    }

    /** How many the port has that last had the most. */
    public int mostUnconfirmed() {
        PortState busiest = find(busiestId);
        return busiest == null ? 0 : busiest.unconfirmed.get();
    }

    public @Nullable PortState uplink() {
        return uplink;
    }

    /** A removed port keeps its id until another needs it. */
    public PortState require(int id) {
        PortState port = find(id);
        if (port == null) {
            throw new IllegalArgumentException("no port has the id " + id);
        }
        return port;
    }

    public @Nullable PortState find(int id) {
        return id >= 0 && id < MAX_PORTS ? byId.get(id) : null;
    }

    public @Nullable PortState find(String name) {
        return byName.get(name);
    }

    /** The port that answers for a plan's packets: the one that they come from, unless that is the uplink. */
    public PortState answerableFor(Plan plan) {
        return require(plan.twin.egress == uplinkId ? plan.port : plan.twin.egress & ~Plan.HAIRPIN);
    }

    /** Throws {@link IllegalArgumentException} if a port is another engine's. */
    public PortState own(Port port) {
        if (!((PortState) port).isOf(this)) {
            throw new IllegalArgumentException("port \"%s\" is another engine's".formatted(port.name()));
        }
        return (PortState) port;
    }

    public PortState named(String name) {
        PortState port = find(name);
        if (port == null) {
            List<String> some = all().stream().limit(10).map(Port::name).toList();
            throw new IllegalArgumentException("no port is named \"%s\"; there are %s".formatted(name, some));
        }
        return port;
    }

    /** The drops that the layers of all ports have named. */
    public Map<String, Long> namedDrops() {
        Map<String, Long> sums = new HashMap<>();
        byName.values()
                .forEach(port -> port.namedDrops.forEach((name, drops) -> sums.merge(name, drops.get(), Long::sum)));
        return sums;
    }

    public List<Port> all() {
        List<Port> all = new ArrayList<>();
        topology.configs().forEach(config -> all.add(config.port));
        if (uplink != null) {
            all.add(uplink);
        }
        return List.copyOf(all);
    }

    public synchronized Port add(PortPolicy policy) {
        Topology old = topology;
        PortConfig rest = old.ownerOfTheRest();
        if (byName.containsKey(policy.name())) {
            throw nameTaken(policy.name());
        }
        validate(rest == null ? List.of(policy) : List.of(rest.policy, policy));
        PortConfig added = new PortConfig(new PortState(this, freeId(new HashSet<>()), policy), policy);
        register(added.port);
        topology = new Topology(old, added);
        old.generationOf(added.network).retire();
        if (rest != null) {
            rest.generation.retire();
        }
        return added.port;
    }

    synchronized void replace(PortState port, UnaryOperator<PortPolicy> change) {
        List<PortPolicy> policies = policies();
        int index = indexOf(port);
        PortPolicy next = change.apply(port.policy);
        if (!next.name().equals(port.name())) {
            throw new IllegalArgumentException(
                    "port \"%s\" cannot take the policy of \"%s\"".formatted(port.name(), next.name()));
        }
        policies.set(index, next == port.policy ? next.layers(next.layers()) : next); // always a new generation
        replaceAll(policies);
    }

    synchronized void remove(PortState port) {
        List<PortPolicy> policies = policies();
        policies.remove(indexOf(port));
        replaceAll(policies);
    }

    public synchronized void replaceAll(List<PortPolicy> policies) {
        publish(topology, build(policies));
        listener.replaced();
        forgetRemoved();
    }

    /** The topology that {@link #replaceAll} would publish. */
    public synchronized Topology preview(List<PortPolicy> policies) {
        int firstId = nextId;
        try {
            return build(policies);
        } finally {
            nextId = firstId;
        }
    }

    private Topology build(List<PortPolicy> policies) {
        validate(policies);
        Topology old = topology;
        List<PortConfig> configs = new ArrayList<>();
        Set<Integer> newIds = new HashSet<>();
        for (PortPolicy policy : policies) {
            PortState port = byName.get(policy.name());
            PortConfig current = port == null ? null : old.config(port.id());
            configs.add(
                    current != null && current.policy == policy
                            ? current
                            : new PortConfig(
                                    port != null ? port : new PortState(this, freeId(newIds), policy), policy));
        }
        boolean moved = renewDisplaced(old.configs(), configs);
        return new Topology(configs, old, !moved);
    }

    private void validate(List<PortPolicy> policies) {
        Map<String, PortPolicy> seen = new HashMap<>();
        String ownsTheRest = null;
        for (PortPolicy policy : policies) {
            String name = policy.name();
            PortState existing = byName.get(name);
            if (seen.put(name, policy) != null || (existing != null && existing == uplink)) {
                throw nameTaken(name);
            }
            if (existing != null && existing.link() != policy.link()) {
                throw new IllegalArgumentException(
                        "port \"%s\" cannot change its link; remove it, and then add it".formatted(name));
            }
            if (uplink != null && policy.owns().isEmpty()) {
                if (ownsTheRest != null) {
                    throw new IllegalArgumentException(
                            "ports \"%s\" and \"%s\" would both get all that comes from the uplink; say what each owns"
                                    .formatted(ownsTheRest, name));
                }
                ownsTheRest = name;
            }
        }
    }

    /**
     * A port whose claim changes can take packets from the ports after it, from the one that owns the rest, and from
     * the uplink side of its network. Those get a new generation too. Returns whether any claim changed.
     */
    private static boolean renewDisplaced(List<PortConfig> old, List<PortConfig> configs) {
        Set<String> networks = new HashSet<>();
        int firstChanged = configs.size();
        int place = 0;
        for (int i = 0; i < configs.size(); i++) {
            PortConfig config = configs.get(i);
            int before = place;
            while (before < old.size() && old.get(before).port != config.port) {
                before++;
            }
            place = before < old.size() ? before + 1 : place;
            if (before == old.size() || !old.get(before).isPlacedLike(config)) {
                firstChanged = Math.min(firstChanged, i);
                config.policy.network().ifPresent(networks::add);
            }
        }
        for (int i = 0; firstChanged < configs.size() && i < configs.size(); i++) {
            PortConfig config = configs.get(i);
            if (i >= firstChanged || config.owns == null || networks.contains(config.network)) {
                configs.set(i, config.renewed());
            }
        }
        return firstChanged < configs.size() || old.size() != configs.size();
    }

    private void publish(Topology old, Topology next) {
        for (PortConfig config : next.configs()) {
            PortConfig outgoing = old.config(config.port.id());
            if (outgoing != config) {
                if (outgoing != null && outgoing.policy != config.policy) {
                    outgoing.traits.all().forEach(config.port.earlierBackends::addAll);
                }
                config.port.policy = config.policy;
                register(config.port);
            }
        }
        topology = next;
        for (PortConfig config : old.configs()) {
            PortConfig successor = next.config(config.port.id());
            if (successor != config) {
                config.generation.retire();
            }
            if (successor == null) {
                byName.remove(config.port.name());
                config.port.removed = true;
                removed.add(config.port);
                listener.removed();
            }
        }
    }

    /** In batches, since each has the plans searched. */
    private void forgetRemoved() {
        if (removed.size() < 2 * REMEMBERED) {
            return;
        }
        BitSet ids = new BitSet();
        for (int older = removed.size() - REMEMBERED; older > 0; older--) {
            PortState port = removed.remove();
            if (!isSpent(port)) {
                removed.add(port);
            } else if (byId.compareAndSet(port.id(), port, forgotten)) {
                ids.set(port.id());
            }
        }
        if (!ids.isEmpty()) {
            listener.forgotten(ids);
        }
    }

    private boolean isSpent(PortState port) {
        return port == forgotten || (port.removed && port.connections() == 0 && port.exceptionBytes.get() == 0);
    }

    private static IllegalArgumentException nameTaken(String name) {
        return new IllegalArgumentException("two ports are named \"%s\"".formatted(name));
    }

    private void register(PortState port) {
        byId.set(port.id(), port);
        byName.put(port.name(), port);
    }

    /** Ids go round, and one is reused only when nothing of its last port is left for the new one to inherit. */
    private int freeId(Set<Integer> justTaken) {
        for (int tries = 0; tries < MAX_PORTS; tries++) {
            int id = nextId;
            nextId = (nextId + 1) % MAX_PORTS;
            PortState last = byId.get(id);
            boolean free = last == null || isSpent(last);
            if (free && justTaken.add(id)) {
                return id;
            }
        }
        throw new IllegalArgumentException("an engine has at most " + MAX_PORTS + " ports");
    }

    private List<PortPolicy> policies() {
        return new ArrayList<>(
                topology.configs().stream().map(config -> config.policy).toList());
    }

    private int indexOf(PortState port) {
        PortConfig config = port.removed ? null : topology.config(port.id());
        if (config == null) {
            throw new IllegalStateException(
                    port == uplink ? "the uplink has no policy" : "port \"%s\" was removed".formatted(port.name()));
        }
        return topology.configs().indexOf(config);
    }
}
