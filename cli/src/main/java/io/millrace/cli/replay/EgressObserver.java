package io.millrace.cli.replay;

import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.PortPolicy;
import io.millrace.policy.Shaper;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds out how a packet that a shaper holds is going to leave. The capture's reply may come before it does, so this
 * stands at both ends of the port's layers, and watches the packet being judged.
 */
final class EgressObserver implements Layer {
    record Departure(int port, FiveTuple tuple) {}

    private final int uplink;
    /** So that a port which a reload does not change stays the same object. */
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

    /** Before the engine has a packet with these ends, or with null one that is of no interest. */
    void watchFor(@Nullable FiveTuple tuple) {
        awaited = tuple;
        departure = null;
    }

    /** Null unless the packet was judged, and no more than one of its ends was changed, as by a NAT or a balancer. */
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
        // Before it is seen as it came, this may be a reply whose connection is being judged again.
        if (departure != null || seen.equals(awaited)) {
            boolean sameFarEnd = decision.isOutbound()
                    ? seen.destination().equals(awaited.destination())
                    : seen.source().equals(awaited.source());
            int port = decision.isOutbound() ? uplink : decision.port().id();
            departure = sameFarEnd ? new Departure(port, seen) : null;
        }
    }

    private PortPolicy around(PortPolicy port) {
        if (port.layers().stream().noneMatch(Shaper.class::isInstance)) {
            return port;
        }
        List<Layer> layers = new ArrayList<>(port.layers());
        layers.add(0, this);
        layers.add(this);
        return port.layers(layers);
    }
}
