package io.millrace.cli.policy;

import io.millrace.engine.PortPolicy;
import io.millrace.engine.Timeouts;
import io.millrace.parser.Link;
import java.util.List;

/** What a policy file says. The ports are in the file's order, and can stand together in one engine. Immutable. */
public record Policy(String uplink, Link uplinkLink, Timeouts timeouts, List<PortPolicy> ports) {
    public Policy {
        ports = List.copyOf(ports);
    }
}
