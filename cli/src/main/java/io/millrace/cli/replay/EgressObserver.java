package io.millrace.cli.replay;

import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.PortPolicy;
import io.millrace.policy.Branch;
import io.millrace.policy.Shaper;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the tuple with which a packet held by a shaper will leave. The capture's reply may arrive before the packet
 * leaves, so this layer is added at both ends of the port's layers, where it sees the packet before and after
 * translation.
 */
final class EgressObserver implements Layer {
    record Departure(int port, FiveTuple tuple) {}

    private final int uplink;
    /** Caches each wrapped port, so that a port which a reload does not change stays the same object. */
    private final IdentityHashMap<PortPolicy, PortPolicy> watched = new IdentityHashMap<>();

    private @Nullable FiveTuple awaited;
    private @Nullable Departure departure;

    EgressObserver(int uplink) {
        this.uplink = uplink;
    }

    List<PortPolicy> attachTo(List<PortPolicy> ports) {
        return ports.stream()
                .map(port -> watched.computeIfAbsent(port, this::around))
                .toList();
    }

    /** Call before the engine processes a packet with this tuple. Null means that the next packet is of no interest. */
    void watchFor(@Nullable FiveTuple tuple) {
        awaited = tuple;
        departure = null;
    }

    /**
     * Null unless the layers evaluated the packet and changed at most one of its endpoints, as a NAT or a balancer
     * does.
     */
    @Nullable
    Departure departure() {
        return departure;
    }

    @Override
    public void decide(Decision decision) {
        if (awaited == null || !decision.hasIp()) {
            return;
        }
        FiveTuple seen = awaited.between(decision.source(), decision.destination());
        // Ignore decisions until the packet is seen with its original tuple. An earlier one may be the revalidation of
        // the connection that it replies to.
        if (departure != null || seen.equals(awaited)) {
            boolean sameFarEnd = decision.isOutbound()
                    ? seen.destination().equals(awaited.destination())
                    : seen.source().equals(awaited.source());
            int port = decision.isOutbound() ? uplink : decision.port().id();
            departure = sameFarEnd ? new Departure(port, seen) : null;
        }
    }

    private PortPolicy around(PortPolicy port) {
        if (port.layers().stream()
                .noneMatch(layer ->
                        layer instanceof Shaper || (layer instanceof Branch branch && branch.has(Shaper.class)))) {
            return port;
        }
        List<Layer> layers = new ArrayList<>(port.layers());
        layers.add(0, this);
        layers.add(this);
        return port.layers(layers);
    }
}
