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
    record ParsedPort(PortPolicy port, Node text) {}

    private final String file;
    private final PortPolicy uplink;
    private final Timeouts timeouts;
    /** The text of each set, by the way in which ports refer to it. */
    private final Map<String, Node> sets;

    private final List<ParsedPort> ports;

    Policy(String file, PortPolicy uplink, Timeouts timeouts, Map<String, Node> sets, List<ParsedPort> ports) {
        this.file = file;
        this.uplink = uplink;
        this.timeouts = timeouts;
        this.sets = sets;
        this.ports = List.copyOf(ports);
    }

    public String uplink() {
        return uplink.name();
    }

    public Link uplinkLink() {
        return uplink.link();
    }

    /** The uplink's name, link and VLAN, as a port without layers. */
    public PortPolicy uplinkPort() {
        return uplink;
    }

    public Timeouts timeouts() {
        return timeouts;
    }

    /** The ports, in the file's order. They have been checked not to conflict in one engine. */
    public List<PortPolicy> ports() {
        return ports.stream().map(ParsedPort::port).toList();
    }

    /** Gives an engine its uplink, ports and timeouts. */
    public Engine.Builder applyTo(Engine.Builder engine) {
        ports().forEach(engine::port);
        uplink.vlan().ifPresentOrElse(id -> engine.uplink(uplink(), id), () -> engine.uplink(uplink(), uplinkLink()));
        return engine.timeouts(timeouts);
    }

    /**
     * Throws {@link IllegalArgumentException} if a reload from the running policy would rename the uplink or change its
     * tag.
     */
    public void requireUplinkOf(Policy running) {
        if (!uplink().equals(running.uplink())) {
            throw new IllegalArgumentException(
                    "a reload cannot change the uplink from \"%s\" to \"%s\"".formatted(running.uplink(), uplink()));
        }
        if (!uplink.vlan().equals(running.uplink.vlan())) {
            throw new IllegalArgumentException("a reload cannot change the uplink's vlan");
        }
    }

    /** Where the file has each layer and rule. */
    public SourceMap sourceMap() {
        return new SourceMap(file, ports);
    }

    /**
     * Returns this policy with each unchanged port replaced by the earlier policy's object. An engine recognises the
     * same object, and leaves that port untouched on a reload.
     */
    public Policy reusingPortsOf(Policy earlier) {
        Map<String, ParsedPort> before =
                earlier.ports.stream().collect(Collectors.toMap(old -> old.port.name(), old -> old));
        NodeEquality equality = new NodeEquality(earlier.sets, sets);
        List<ParsedPort> kept = ports.stream()
                .map(next -> {
                    ParsedPort old = before.get(next.port.name());
                    return old != null && equality.same(old.text, next.text)
                            ? new ParsedPort(old.port, next.text)
                            : next;
                })
                .toList();
        return new Policy(file, uplink, timeouts, sets, kept);
    }
}
