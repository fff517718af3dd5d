package io.millrace.engine.internal.port;

import io.millrace.engine.Layer;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.plan.Generation;
import io.millrace.engine.internal.plan.Traits;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One generation of a port's policy, in the form that workers read. Immutable. */
public final class Regime {
    public final PortState port;
    public final PortPolicy policy;
    public final Layer[] layers;
    public final List<String> layerNames;
    public final Decisions decisions;
    public final Generation generation = new Generation();

    final @Nullable Rule owns;
    final @Nullable String network;

    private final boolean needsOnlyAddresses;

    Regime(PortState port, PortPolicy policy) {
        this(port, policy, new Decisions(policy.layers().size()));
    }

    private Regime(PortState port, PortPolicy policy, Decisions decisions) {
        this.decisions = decisions;
        layerNames = policy.layers().stream()
                .map(layer -> String.valueOf(layer.name()))
                .toList();
        needsOnlyAddresses = policy.layers().stream().allMatch(Traits::needsOnlyAddresses);
        this.port = port;
        this.policy = policy;
        layers = policy.layers().toArray(Layer[]::new);
        owns = policy.owns().map(Rule::of).orElse(null);
        network = policy.network().orElse(null);
    }

    /** Whether it has no layers, or else none but those that need only a packet's addresses. */
    public boolean hasOnly(boolean addressLayers) {
        return addressLayers ? needsOnlyAddresses : layers.length == 0;
    }

    /** The same policy in a new generation. */
    Regime renewed() {
        return new Regime(port, policy, decisions);
    }

    /** Whether the two claim the same packets. */
    boolean isPlacedLike(Regime other) {
        return port == other.port
                && policy.owns().equals(other.policy.owns())
                && policy.network().equals(other.policy.network());
    }
}
