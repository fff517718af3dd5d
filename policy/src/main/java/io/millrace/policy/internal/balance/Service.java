package io.millrace.policy.internal.balance;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Traits;
import io.millrace.parser.internal.Wire;
import java.util.List;
import java.util.Map;

/**
 * A virtual endpoint as it was configured.
 *
 * @param weights of its backends, in their order. With direct return, a backend has the port of the virtual endpoint
 */
public record Service(int protocol, Endpoint vip, Map<Endpoint, Integer> weights) {
    public Traits.Service asTrait() {
        return new Traits.Service(protocol, vip, List.copyOf(weights.keySet()));
    }

    /** As in messages and metrics: {@code tcp 192.0.2.1:80}. */
    public String name() {
        return (protocol == Wire.TCP ? "tcp " : protocol == Wire.UDP ? "udp " : "sctp ") + vip;
    }
}
