package io.millrace.ports.internal.plane;

import static io.millrace.policy.internal.link.Vlans.UNTAGGED;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Burst;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Wire;

/**
 * Copies discovery messages to the links of ports that do not route, each with that port's own tag. Each worker has
 * one.
 */
final class DiscoveryRelay {
    /** Beyond any link's MTU. */
    private static final int MAX_PAYLOAD_BYTES = 0x10000;

    private final Queues queues;
    private final Scratch memory = new Scratch(Wire.ETHERNET_BYTES + 2 * Wire.VLAN_BYTES + MAX_PAYLOAD_BYTES);
    private final Burst retagged = new Burst(1);

    DiscoveryRelay(Queues queues) {
        this.queues = queues;
    }

    /** {@code frame} is a view of the burst's packet. Returns whether any link took it. */
    boolean relay(Topology topology, LinkConfig from, Ethernet frame, Burst burst, int index) {
        long tags = from.vlan == UNTAGGED ? frame.tags : Ethernet.withoutOuter(frame.tags);
        boolean relayed = false;
        for (int i = 0; i < from.relayTargets.size(); i++) {
            LinkConfig.RelayTarget target = from.relayTargets.get(i);
            LinkConfig to = topology.ofLink(target.link());
            if (target.vlans().allows(Ethernet.vlanOf(tags))) {
                relayed |= from.vlan == UNTAGGED && to.vlan == UNTAGGED
                        ? send(topology, to, burst, index)
                        : retag(frame, tags, to) && send(topology, to, retagged, 0);
            }
        }
        return relayed;
    }

    private boolean retag(Ethernet frame, long innerTags, LinkConfig to) {
        if (frame.payloadBytes > MAX_PAYLOAD_BYTES || (to.vlan != UNTAGGED && innerTags >>> Integer.SIZE != 0)) {
            return false;
        }
        long tags = to.vlan == UNTAGGED ? innerTags : Ethernet.withOuter(to.vlan, innerTags);
        long payload = Ethernet.write(memory.address, frame.destination, frame.source, tags, frame.type);
        Memory.copy(frame.payload, payload, frame.payloadBytes);
        retagged.clear().addNative(memory.address, (int) (payload - memory.address) + frame.payloadBytes);
        return true;
    }

    private boolean send(Topology topology, LinkConfig to, Burst burst, int index) {
        long descriptor = Frames.of(burst).descriptor(index);
        boolean fits = topology.trunkOf(to).mayCarry(to, Descriptor.address(descriptor), Descriptor.length(descriptor));
        if (fits) {
            queues.send(to.index, burst, index);
        }
        return fits;
    }
}
