package io.millrace.ports.internal.plane;

import static io.millrace.policy.internal.link.Vlans.UNTAGGED;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Wire;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The ports on one interface, and which of them a frame is for. Immutable.
 *
 * <p>Ports differ by their VLANs. The uplink may also have the VLAN of one routed port, or like it have none. That is a
 * one-armed gateway, and the two then differ by their MACs, as two stations on the link would.
 */
final class Trunk {
    private static final int VLAN_IDS = 1 << 12;

    /** The link's index with which its queues are read. */
    final int link;

    /** The port that has every frame, if the interface is its alone and it has no tag. */
    private final @Nullable LinkConfig sole;

    /** By VLAN id, where 0 is for untagged frames, and those tagged only for their priority. */
    private final @Nullable LinkConfig[] byVlan;

    /** An uplink without a tag, which also gets the VLANs that no port has, since {@code owns} may name them. */
    private final @Nullable LinkConfig rest;

    /** The uplink comes last among {@code members}, if it is there. */
    Trunk(List<LinkConfig> members) {
        LinkConfig last = members.get(members.size() - 1);
        link = members.get(0).index;
        sole = members.size() == 1 && last.vlan == UNTAGGED ? last : null;
        rest = last.uplink && last.vlan == UNTAGGED ? last : null;
        byVlan = new LinkConfig[sole == null ? VLAN_IDS : 1];
        members.forEach(member -> byVlan[slotOf(member.vlan)] = member);
    }

    /** Null for a frame on a VLAN that is no port's. {@code view} is overwritten. */
    @Nullable
    LinkConfig receiverOf(Ethernet view, long frame, int length) {
        if (sole != null) {
            return sole;
        }
        if (!view.wrap(frame, length)) {
            return byVlan[0];
        }
        LinkConfig config = byVlan[slotOf(view.vlan())];
        if (config == null) {
            return rest;
        }
        LinkConfig arm = config.arm;
        return arm != null && view.destination == arm.mac && !isForSharedAddress(config, arm, view) ? arm : config;
    }

    /** False if a tag that the frame's sender wrote would take it into another port's VLAN. */
    boolean mayCarry(LinkConfig from, long frame, int length) {
        if (sole != null
                || from.vlan != UNTAGGED
                || length < Wire.ETHERNET_BYTES + Wire.VLAN_BYTES
                || !Wire.isVlan(Memory.u16(frame + Wire.ETH_TYPE))) {
            return true;
        }
        return from.uplink && byVlan[Memory.u16(frame + Wire.ETHERNET_BYTES) % VLAN_IDS] == null;
    }

    /**
     * An address that is the hosts' gateway and a NAT's pool too has only the port's MAC, and its packets are the
     * uplink's.
     */
    private static boolean isForSharedAddress(LinkConfig uplink, LinkConfig arm, Ethernet frame) {
        int version = frame.ipVersion();
        LocalPrefix local =
                version == 0 ? null : uplink.localPrefixes.find(frame.vlan(), version, frame.dstHigh(), frame.dstLow());
        return local != null && local.mac() == arm.mac;
    }

    private static int slotOf(int vlan) {
        return vlan == UNTAGGED ? 0 : vlan;
    }
}
