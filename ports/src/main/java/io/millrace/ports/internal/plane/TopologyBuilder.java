package io.millrace.ports.internal.plane;

import io.millrace.engine.Engine;
import io.millrace.engine.Port;
import io.millrace.engine.PortPolicy;
import io.millrace.policy.internal.link.LinkProfile;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Matches an engine's ports to their links, refuses combinations that cannot work, and builds the {@link Topology}. */
final class TopologyBuilder {
    private final Engine engine;
    private final List<Attachment> attachments;
    private final Map<String, Integer> linkIndexes = new HashMap<>();
    private final Port uplink;

    TopologyBuilder(Engine engine, List<Attachment> attachments) {
        this.engine = engine;
        this.attachments = attachments;
        for (Attachment attachment : attachments) {
            linkIndexes.put(engine.port(attachment.name()).name(), linkIndexes.size());
        }
        List<Port> ports = engine.ports();
        uplink = engine.uplink()
                .filter(unused -> ports.size() > 1)
                .orElseThrow(() ->
                        new IllegalArgumentException("a dataplane joins ports to an uplink; give the engine both"));
        LinkRequirements.requireLink(
                uplink.name(), uplink.link(), attachment(uplink.name()).link().link());
        requireWorkable(
                ports.subList(0, ports.size() - 1).stream().map(Port::policy).toList());
    }

    void requireWorkable(List<PortPolicy> policies) {
        policies.forEach(this::requireWorkable);
        LinkRequirements.requireWorkableTogether(
                policies, uplink.policy(), name -> attachment(name).link());
    }

    private void requireWorkable(PortPolicy policy) {
        Attachment attachment = attachment(policy.name());
        LinkRequirements.requireLink(
                policy.name(), policy.link(), attachment.link().link());
        LinkRequirements.requireWorkable(policy, uplink.link(), attachment.addresses());
    }

    /** Builds the topology of the engine's current ports, leaving out any port that has no link. */
    Topology build(Consumer<String> warnings) {
        List<Topology.Member> members = new ArrayList<>();
        for (Port port : engine.ports()) {
            Integer index = linkIndexes.get(port.name());
            if (index != null) {
                members.add(new Topology.Member(index, port, attachments.get(index), new LinkProfile(port.policy())));
            }
        }
        Topology.Member outside = members.remove(members.size() - 1);
        members.forEach(member -> LinkRequirements.warnings(member, outside).forEach(warnings));
        return new Topology(members, outside, attachments);
    }

    private Attachment attachment(String port) {
        Integer index = linkIndexes.get(port);
        if (index == null) {
            throw new IllegalArgumentException("\"%s\" has no link; attach one to every port".formatted(port));
        }
        return attachments.get(index);
    }
}
