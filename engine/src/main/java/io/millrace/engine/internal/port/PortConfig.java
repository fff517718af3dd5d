package io.millrace.engine.internal.port;

import io.millrace.engine.Layer;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.plan.Generation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One generation of a port's policy, in the form that workers read. */
public final class PortConfig {
    public final PortState port;
    public final PortPolicy policy;
    public final Layer[] layers;
    public final List<String> layerNames;
    public final LayerCounters counters;
    public final PortTraits traits;
    public final Generation generation = new Generation();

    /** Whether a later fragment can be decided without its first. */
    public final boolean needsOnlyAddresses;

    /** Null if it may send from any address. */
    public final @Nullable Sources sources;

    final @Nullable Rule owns;
    /** Those of its alternatives that name a VNI, and so may be about the packet inside a tunnel. */
    final List<Rule> ownsInTunnels;

    final @Nullable String network;

    PortConfig(PortState port, PortPolicy policy) {
        this(port, policy, null);
    }

    private PortConfig(PortState port, PortPolicy policy, @Nullable PortConfig samePolicy) {
        this.port = port;
        this.policy = policy;
        layers = policy.layers().toArray(Layer[]::new);
        layerNames = policy.layers().stream()
                .map(layer -> String.valueOf(layer.name()))
                .toList();
        counters = samePolicy == null ? new LayerCounters(layers.length) : samePolicy.counters;
        traits = samePolicy == null ? new PortTraits(layers) : samePolicy.traits;
        needsOnlyAddresses = !traits.needsPorts();
        owns = policy.owns().map(Rule::of).orElse(null);
        ownsInTunnels = owns == null
                ? List.of()
                : owns.alternatives().stream().filter(Rule::hasVni).toList();
        sources = policy.sources().map(Sources::new).orElse(null);
        network = policy.network().orElse(null);
    }

    /** The same policy in a new generation. */
    PortConfig renewed() {
        return new PortConfig(port, policy, this);
    }

    /** Whether the two claim the same packets. */
    boolean isPlacedLike(PortConfig other) {
        return port == other.port
                && policy.owns().equals(other.policy.owns())
                && policy.network().equals(other.policy.network());
    }
}
