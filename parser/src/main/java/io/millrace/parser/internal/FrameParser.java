package io.millrace.parser.internal;

import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u48;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.ParseStatus.OK;
import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.parser.ParseStatus;

/**
 * Walks a frame group by group. Every header is checked against {@code end}, the last byte that is both captured and
 * inside each enclosing IP packet, before it is read; stated lengths are checked against {@code wireEnd}, the same
 * bound had the capture kept everything.
 */
final class FrameParser {
    private FrameParser() {}

    static ParseStatus parse(Packet packet) {
        long base = packet.address;
        int at = 0;
        int end = packet.length;
        int wireEnd = packet.length + packet.missing;
        boolean ethernet = packet.ethernet;
        ParseStatus status = OK;
        packet.depth = 0;
        for (Group group : packet.groups) {
            group.clear();
            ParseStatus found = parseGroup(base, at, end, wireEnd, ethernet, packet.plainUdp, group);
            status = status == OK ? found : status;
            if (group.l2 != ABSENT || group.l3 != ABSENT) {
                packet.depth++;
            }
            if (!group.isTunnel()) {
                return status;
            }
            at = group.inner;
            end = Math.min(end, group.ipEnd);
            wireEnd = Math.min(wireEnd, group.ipEnd);
            ethernet = group.innerIsEthernet;
        }
        return status == OK ? ParseStatus.TOO_DEEP : status;
    }

    private static ParseStatus parseGroup(
            long base, int at, int end, int wireEnd, boolean ethernet, long plainUdp, Group group) {
        int version;
        if (ethernet) {
            ParseStatus status = parseEthernet(base, at, end, group);
            if (status != OK) {
                return status;
            }
            int type = u16(base + group.etherTypeAt);
            if (type != Wire.TYPE_IPV4 && type != Wire.TYPE_IPV6) {
                group.etherType = type;
                return OK;
            }
            version = type == Wire.TYPE_IPV4 ? 4 : 6;
            at = group.etherTypeAt + 2;
        } else {
            version = at < end && u8(base + at) >> 4 == 6 ? 6 : 4;
        }
        ParseStatus network = IpParser.parse(base, at, end, wireEnd, version, group);
        if (group.ipPayload == ABSENT) {
            return network;
        }
        ParseStatus transport = TransportParser.parse(base, Math.min(end, group.ipEnd), plainUdp, group);
        return network == OK ? transport : network;
    }

    private static ParseStatus parseEthernet(long base, int at, int end, Group group) {
        if (end - at < Wire.ETHERNET_BYTES) {
            return ParseStatus.TRUNCATED_ETHERNET;
        }
        group.l2 = at;
        group.hasEthernet = true;
        group.dstMac = u48(base + at + Wire.ETH_DST);
        group.srcMac = u48(base + at + Wire.ETH_SRC);
        group.etherTypeAt = at + Wire.ETH_TYPE;
        for (int tags = 0; Wire.isVlan(u16(base + group.etherTypeAt)); tags++) {
            if (tags == Tuple.MAX_VLANS) {
                return ParseStatus.TOO_MANY_VLANS;
            }
            if (end - group.etherTypeAt < Wire.VLAN_BYTES + 2) {
                return ParseStatus.TRUNCATED_ETHERNET;
            }
            group.addInnerVlan(u16(base + group.etherTypeAt + 2) & 0xfff);
            group.etherTypeAt += Wire.VLAN_BYTES;
        }
        return OK;
    }
}
