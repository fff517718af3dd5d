package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.engine.PortPolicy;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.policy.internal.link.LinkProfile;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Says to which router a dataplane would send a frame, for explanations. It needs no link. */
public final class NextHopFinder {
    private NextHopFinder() {}

    /** {@code egress} is the port that the frame leaves on, or null for the uplink. */
    public static Optional<Address> find(List<PortPolicy> ports, @Nullable PortPolicy egress, byte[] frame) {
        NextHops nextHops = egress == null
                ? NextHops.upstream(ports.stream().map(LinkProfile::new).toList())
                : NextHops.downstream(new LinkProfile(egress).routes);
        Scratch copy = new Scratch(frame.length);
        Memory.copy(frame, 0, copy.address, frame.length);
        Ethernet view = new Ethernet();
        Address router = nextHops != null && view.wrap(copy.address, frame.length) ? nextHops.of(view) : null;
        Reference.reachabilityFence(copy);
        return Optional.ofNullable(router);
    }
}
