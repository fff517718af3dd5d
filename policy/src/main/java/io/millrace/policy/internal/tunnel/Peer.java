package io.millrace.policy.internal.tunnel;

import io.millrace.engine.Action;
import io.millrace.engine.Address;
import io.millrace.engine.Step;
import io.millrace.policy.internal.TwoWay;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The far end of a tunnel: one endpoint, or several that each get a copy. */
public final class Peer {
    private static final int MAX_ENDPOINTS = 1024;

    public final List<Address> endpoints;

    /** If there are several, the step that comes just before the wrap, and forks a copy for all but the first. */
    public final @Nullable TwoWay copies;

    /** How many of a {@link PeerTable}'s prefixes and peers have it. Only the table's writer uses this. */
    int uses;

    public Peer(List<Address> endpoints) {
        this.endpoints = List.copyOf(endpoints);
        copies = endpoints.size() == 1 ? null : replicating(endpoints);
    }

    /** Returns the endpoints, or throws {@link IllegalArgumentException} if no peer over that family can have them. */
    public static List<Address> checked(List<Address> endpoints, int ipVersion) {
        if (endpoints.isEmpty() || endpoints.size() > MAX_ENDPOINTS) {
            throw new IllegalArgumentException(
                    "a peer has 1 to %d endpoints, not %d".formatted(MAX_ENDPOINTS, endpoints.size()));
        }
        endpoints.forEach(endpoint -> requireFamily(endpoint, ipVersion));
        if (endpoints.size() > 1 && Set.copyOf(endpoints).size() != endpoints.size()) {
            throw new IllegalArgumentException("an endpoint is listed twice, and would get two copies");
        }
        return endpoints;
    }

    public static void requireFamily(Address endpoint, int ipVersion) {
        if (endpoint.version() != ipVersion) {
            throw new IllegalArgumentException(
                    "the endpoint %s must be IPv%d, as the local address is".formatted(endpoint, ipVersion));
        }
    }

    private static TwoWay replicating(List<Address> endpoints) {
        byte[][] others = endpoints.stream().skip(1).map(Address::toBytes).toArray(byte[][]::new);
        Action replicate = call -> {
            for (byte[] other : others) {
                call.fork(other);
            }
            return null;
        };
        return TwoWay.of(Step.calling(replicate, null));
    }
}
