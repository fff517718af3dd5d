package io.millrace.policy.internal;

import io.millrace.engine.Address;
import io.millrace.engine.internal.plan.Action;
import io.millrace.engine.internal.plan.Step;
import java.nio.ByteBuffer;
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
        byte[][] others = endpoints.stream().skip(1).map(Peer::asOperand).toArray(byte[][]::new);
        Action replicate = (packet, passage) -> {
            for (byte[] other : others) {
                passage.fork(packet, other);
            }
            return 0;
        };
        return new Peer(endpoints.get(0), TwoWay.of(Step.calling(replicate, null)));
    }

    private static byte[] asOperand(Address address) {
        return address.version() == 4
                ? ByteBuffer.allocate(4).putInt((int) address.low()).array()
                : ByteBuffer.allocate(16)
                        .putLong(address.high())
                        .putLong(address.low())
                        .array();
    }
}
