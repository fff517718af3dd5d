package io.millrace.cli.policy;

import io.millrace.engine.Engine;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Timeouts;
import io.millrace.parser.Link;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What a policy file says. Immutable. */
public final class Policy {
    /** A port, and the part of the file that it was read from. */
    record Written(PortPolicy port, Node text) {}

    private final String file;
    private final String uplink;
    private final Link uplinkLink;
    private final Timeouts timeouts;
    private final List<Written> ports;

    Policy(String file, String uplink, Link uplinkLink, Timeouts timeouts, List<Written> ports) {
        this.file = file;
        this.uplink = uplink;
        this.uplinkLink = uplinkLink;
        this.timeouts = timeouts;
        this.ports = List.copyOf(ports);
    }

    public String uplink() {
        return uplink;
    }

    public Link uplinkLink() {
        return uplinkLink;
    }

    public Timeouts timeouts() {
        return timeouts;
    }

    /** In the file's order. They can stand together in one engine. */
    public List<PortPolicy> ports() {
        return ports.stream().map(Written::port).toList();
    }

    /** Gives an engine its uplink, ports and timeouts. */
    public Engine.Builder applyTo(Engine.Builder engine) {
        ports().forEach(engine::port);
        return engine.uplink(uplink, uplinkLink).timeouts(timeouts);
    }

    /** Where the file has each layer and rule. */
    public Places places() {
        return new Places(file, ports);
    }

    /** The same, but a port that is written as it was before is the same object, which an engine leaves untouched. */
    public Policy following(Policy earlier) {
        Map<String, Written> before =
                earlier.ports.stream().collect(Collectors.toMap(old -> old.port.name(), old -> old));
        Likeness likeness = new Likeness();
        List<Written> kept = ports.stream()
                .map(next -> {
                    Written old = before.get(next.port.name());
                    return old != null && likeness.same(old.text, next.text) ? new Written(old.port, next.text) : next;
                })
                .toList();
        return new Policy(file, uplink, uplinkLink, timeouts, kept);
    }
}
