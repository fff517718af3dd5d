package io.millrace.engine.internal.worker;

import io.millrace.engine.PortPolicy;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.port.Topology;
import io.millrace.engine.internal.state.Walk;
import java.util.List;

/** A walk that judges each connection by a topology that is not in force. */
public final class Trial extends Walk {
    public long kept;

    final Ports ports;
    final Topology topology;

    public Trial(Ports ports, List<PortPolicy> policies) {
        this.ports = ports;
        topology = ports.rehearse(policies);
    }
}
