package io.millrace.policy.internal;

import io.millrace.engine.Action;
import io.millrace.engine.Address;
import io.millrace.engine.Step;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The far end of a tunnel: one endpoint, or several that each get a copy.
 *
 * @param copies if there are several, the step that comes just before the wrap, and forks a copy for all but the first
 */
public record Peer(Address endpoint, @Nullable TwoWay copies) {
    public static Peer of(List<Address> endpoints) {
        if (endpoints.size() == 1) {
            return new Peer(endpoints.get(0), null);
        }
        byte[][] others = endpoints.stream().skip(1).map(Address::toBytes).toArray(byte[][]::new);
        Action replicate = call -> {
            for (byte[] other : others) {
                call.fork(other);
            }
            return null;
        };
        return new Peer(endpoints.get(0), TwoWay.of(Step.calling(replicate, null)));
    }
}
