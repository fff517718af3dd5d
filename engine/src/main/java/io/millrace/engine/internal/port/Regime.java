package io.millrace.engine.internal.port;

import io.millrace.engine.Layer;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.plan.Generation;
import org.jspecify.annotations.Nullable;

/** One generation of a port's policy, in the form that workers read. Immutable. */
public final class Regime {
    public final PortState port;
    public final PortPolicy policy;
    public final Layer[] layers;
    public final Generation generation = new Generation();

    final @Nullable Rule owns;
    final @Nullable String network;

    Regime(PortState port, PortPolicy policy) {
        this.port = port;
        this.policy = policy;
        layers = policy.layers().toArray(Layer[]::new);
        owns = policy.owns().map(Rule::of).orElse(null);
        network = policy.network().orElse(null);
    }

    /** Whether the two claim the same packets. */
    boolean isPlacedLike(Regime other) {
        return port == other.port
                && policy.owns().equals(other.policy.owns())
                && policy.network().equals(other.policy.network());
    }
}
