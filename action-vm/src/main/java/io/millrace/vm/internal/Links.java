package io.millrace.vm.internal;

import static io.millrace.parser.internal.Tuple.ABSENT;
import static io.millrace.vm.internal.Results.GO_ON;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;

/** Adds and removes Ethernet headers and VLAN tags. */
final class Links {
    private final Patch patch;

    Links(Patch patch) {
        this.patch = patch;
    }

    int pushVlan(Packet packet, int index, int id) {
        Group group = packet.groups[index];
        if (index >= packet.depth || !group.hasEthernet) {
            return GO_ON;
        }
        if (group.vlanCount() == Tuple.MAX_VLANS) {
            return Results.TOO_MANY_VLANS;
        }
        if (packet.headroom < Wire.VLAN_BYTES) {
            return Results.NO_HEADROOM;
        }
        for (int outer = 0; outer < index; outer++) {
            if (Memory.u16(packet.address + Ip.lengthAt(packet.groups[outer])) > Ip.MAX_LENGTH - Wire.VLAN_BYTES) {
                return Results.TOO_BIG;
            }
        }
        int at = group.l2 + Wire.ETH_TYPE;
        Room.splice(packet, at, Wire.VLAN_BYTES);
        Memory.put32(packet.address + at, Wire.TPID_CUSTOMER << 16 | id);
        patch.begin();
        patch.inserted(packet.address + at, Wire.VLAN_BYTES);
        patch.finish(packet, index, Wire.VLAN_BYTES);
        packet.parse();
        return GO_ON;
    }

    /** Removes up to so many tags, from the outside in. */
    int popVlans(Packet packet, int index, int most) {
        Group group = packet.groups[index];
        if (index >= packet.depth || group.vlans == 0) {
            return GO_ON;
        }
        int at = group.l2 + Wire.ETH_TYPE;
        int bytes = Wire.VLAN_BYTES * Math.min(most, group.vlanCount());
        patch.begin();
        patch.removed(packet.address + at, bytes);
        Room.splice(packet, at, -bytes);
        patch.finish(packet, index, -bytes);
        packet.parse();
        return GO_ON;
    }

    static int pushEthernet(Packet packet) {
        if (packet.ethernet) {
            return GO_ON;
        }
        if (packet.headroom < Wire.ETHERNET_BYTES) {
            return Results.NO_HEADROOM;
        }
        Room.splice(packet, 0, Wire.ETHERNET_BYTES);
        Memory.put48(packet.address + Wire.ETH_DST, 0);
        Memory.put48(packet.address + Wire.ETH_SRC, 0);
        Memory.put16(packet.address + Wire.ETH_TYPE, etherType(packet.groups[0].ipVersion));
        packet.ethernet = true;
        packet.parse();
        return GO_ON;
    }

    static int popEthernet(Packet packet) {
        if (!packet.ethernet) {
            return GO_ON;
        }
        int l3 = packet.groups[0].l3;
        if (l3 == ABSENT) {
            return Results.MISSING_HEADER;
        }
        Room.trimPadding(packet);
        Room.splice(packet, 0, -l3);
        packet.ethernet = false;
        packet.parse();
        return GO_ON;
    }

    static int etherType(int ipVersion) {
        return ipVersion == 6 ? Wire.TYPE_IPV6 : Wire.TYPE_IPV4;
    }
}
