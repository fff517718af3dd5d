package io.millrace.ports.internal.plane;

import static io.millrace.ports.internal.plane.Discovery.*;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Burst;
import io.millrace.parser.internal.Wire;

/** Makes ARP and neighbour discovery frames. Each method returns a burst of one, which is valid until the next. */
final class DiscoveryWriter {
    private static final int ROOM = 128;
    private static final int MIN_FRAME_BYTES = 60;
    private static final int ICMP_BYTES = OPTIONS + OPTION_UNIT;

    private final Scratch memory = new Scratch(ROOM);
    private final Burst burst = new Burst(1);

    Burst reply(DiscoveryMessage request, LocalPrefix local) {
        long tags = request.ethernet.tags;
        long requester = request.senderMac != Macs.NONE ? request.senderMac : request.ethernet.source;
        long high = request.targetHigh;
        long low = request.targetLow;
        if (request.ipVersion == 4) {
            return arp(requester, local.mac(), tags, ARP_REPLY, low, request.senderLow);
        }
        if (request.isProbe()) { // RFC 4861, 7.2.4: the requester has no address yet
            return announcement(local, tags, 6, high, low);
        }
        long ip = ipv6(requester, local.mac(), tags, high, low, request.senderHigh, request.senderLow);
        return neighbourMessage(ip, ADVERTISEMENT, flagsOf(local) | SOLICITED, high, low, local.mac());
    }

    /** RFC 5227, 2.3, and RFC 4861, 7.2.6. */
    Burst announcement(LocalPrefix local, long tags, int ipVersion, long high, long low) {
        if (ipVersion == 4) {
            return arp(Macs.BROADCAST, local.mac(), tags, ARP_REQUEST, low, low);
        }
        long ip = ipv6(Macs.ofIpv6Group(ALL_NODES), local.mac(), tags, high, low, LINK_GROUPS, ALL_NODES);
        return neighbourMessage(ip, ADVERTISEMENT, flagsOf(local), high, low, local.mac());
    }

    /** The neighbour notes the asker's address and MAC, so they must be a pair that we answer with. */
    Burst request(LinkConfig config, Neighbour wanted) {
        LocalPrefix local = config.localPrefixes.nearest(wanted);
        long mac = local != null ? local.mac() : config.mac;
        // Hosts answer a probe (RFC 5227) and any link-local address, so a link needs no address of ours.
        if (wanted.ipVersion == 4) {
            return arp(Macs.BROADCAST, mac, wanted.tags, ARP_REQUEST, local != null ? local.hostLow() : 0, wanted.low);
        }
        long high = local != null ? local.prefix().address().high() : Discovery.LINK_LOCAL;
        long low = local != null ? local.hostLow() : Macs.interfaceId(mac);
        long group = solicitedNode(wanted.low);
        long ip = ipv6(Macs.ofIpv6Group(group), mac, wanted.tags, high, low, LINK_GROUPS, group);
        return neighbourMessage(ip, SOLICITATION, 0, wanted.high, wanted.low, mac);
    }

    private Burst arp(long to, long from, long tags, int operation, long senderIp, long targetIp) {
        long arp = begin(to, from, tags, TYPE_ARP);
        Memory.put48(arp, ARP_FORMAT);
        Memory.put16(arp + ARP_OPERATION, operation);
        Memory.put48(arp + ARP_SENDER_MAC, from);
        Memory.put32(arp + ARP_SENDER_IP, (int) senderIp);
        Memory.put48(arp + ARP_TARGET_MAC, operation == ARP_REPLY ? to : Macs.NONE);
        Memory.put32(arp + ARP_TARGET_IP, (int) targetIp);
        return finish(arp + ARP_BYTES);
    }

    private long ipv6(long to, long from, long tags, long srcHigh, long srcLow, long dstHigh, long dstLow) {
        long ip = begin(to, from, tags, Wire.TYPE_IPV6);
        Memory.put8(ip, 6 << 4);
        Memory.put16(ip + Wire.IPV6_LENGTH, ICMP_BYTES);
        Memory.put8(ip + Wire.IPV6_NEXT, Wire.ICMPV6);
        Memory.put8(ip + Wire.IPV6_HOP_LIMIT, HOP_LIMIT);
        putAddress(ip + Wire.IPV6_SRC, srcHigh, srcLow);
        putAddress(ip + Wire.IPV6_DST, dstHigh, dstLow);
        return ip;
    }

    private Burst neighbourMessage(long ip, int type, int flags, long targetHigh, long targetLow, long mac) {
        long icmp = ip + Wire.IPV6_BYTES;
        Memory.put8(icmp, type);
        Memory.put8(icmp + FLAGS, flags);
        putAddress(icmp + TARGET, targetHigh, targetLow);
        Memory.put8(icmp + OPTIONS, type == SOLICITATION ? SOURCE_MAC_OPTION : TARGET_MAC_OPTION);
        Memory.put8(icmp + OPTIONS + 1, 1);
        Memory.put48(icmp + OPTIONS + 2, mac);
        Memory.put16(icmp + Wire.ICMP_CHECKSUM, DiscoveryMessage.checksum(ip, ICMP_BYTES));
        return finish(icmp + ICMP_BYTES);
    }

    private long begin(long to, long from, long tags, int type) {
        Memory.fill(memory.address, ROOM, 0);
        return Ethernet.write(memory.address, to, from, tags, type);
    }

    private Burst finish(long end) {
        burst.clear().addNative(memory.address, Math.max(MIN_FRAME_BYTES, (int) (end - memory.address)));
        return burst;
    }

    private static int flagsOf(LocalPrefix local) {
        return OVERRIDE | (local.router() ? ROUTER : 0);
    }

    static void putAddress(long at, long high, long low) {
        Memory.put64(at, high);
        Memory.put64(at + Long.BYTES, low);
    }
}
