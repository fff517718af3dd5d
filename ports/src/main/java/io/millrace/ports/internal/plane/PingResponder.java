package io.millrace.ports.internal.plane;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.link.Vlans;

/** Rewrites a ping for a gateway's own address into its reply, in place. Each worker has one. */
final class PingResponder {
    private static final int REQUEST_V4 = 8;
    private static final int REPLY_V4 = 0;
    private static final int REQUEST_V6 = 128;
    private static final int REPLY_V6 = 129;
    private static final int TTL = 64;

    private final Packet packet = new Packet();

    /**
     * Whether a frame is an unfragmented ping for one of our addresses on the link, with no options or extension
     * headers.
     */
    boolean isRequest(LinkConfig config, long frame, int length) {
        if (!mayBeIcmp(frame, length, config.ethernet)) {
            return false;
        }
        packet.wrap(frame, length, 0, config.ethernet);
        if (packet.parse().isMalformed()) {
            return false;
        }
        Group ping = packet.groups[0];
        boolean v4 = ping.ipVersion == 4;
        return ping.proto == (v4 ? Wire.ICMP : Wire.ICMPV6)
                && ping.icmpType == (v4 ? REQUEST_V4 : REQUEST_V6)
                && ping.l4 - ping.l3 == (v4 ? Wire.IPV4_BYTES : Wire.IPV6_BYTES)
                && !ping.moreFragments
                && Memory.u16(frame + ping.l3 + (v4 ? Wire.IPV4_LENGTH : Wire.IPV6_LENGTH)) != 0 // the parser allows 0
                && (!ping.hasEthernet || Macs.isStation(ping.srcMac))
                && MtuHandler.isBetweenHosts(ping)
                && config.localPrefixes.find(Vlans.UNTAGGED, ping.ipVersion, ping.dstHigh, ping.dstLow) != null;
    }

    /**
     * Rewrites the frame that {@link #isRequest} last accepted. Checksums are updated incrementally, so a wrong one
     * stays wrong.
     */
    void rewriteAsReply() {
        Group ping = packet.groups[0];
        long ip = packet.address + ping.l3;
        if (ping.hasEthernet) {
            Memory.put48(packet.address + Wire.ETH_DST, ping.srcMac);
            Memory.put48(packet.address + Wire.ETH_SRC, ping.dstMac);
        }
        if (ping.ipVersion == 4) {
            Memory.put64(ip + Wire.IPV4_SRC, ping.dstLow << 32 | ping.srcLow);
            replaceByte(ip + Wire.IPV4_TTL, TTL, ip + Wire.IPV4_CHECKSUM);
        } else {
            DiscoveryWriter.putAddress(ip + Wire.IPV6_SRC, ping.dstHigh, ping.dstLow);
            DiscoveryWriter.putAddress(ip + Wire.IPV6_DST, ping.srcHigh, ping.srcLow);
            Memory.put8(ip + Wire.IPV6_HOP_LIMIT, TTL);
        }
        long icmp = packet.address + ping.l4;
        int checksumAt = Wire.ICMP_CHECKSUM;
        replaceByte(icmp, ping.ipVersion == 4 ? REPLY_V4 : REPLY_V6, icmp + checksumAt);
        if (Memory.u16(icmp + checksumAt) == 0) {
            // 0xffff is equivalent to 0, and is the only right checksum for a message that is all zeros.
            Memory.put16(icmp + checksumAt, 0xffff);
        }
    }

    /** A quick test that keeps ordinary untagged traffic out of the parser. */
    private static boolean mayBeIcmp(long frame, int length, boolean ethernet) {
        int l3 = ethernet ? Wire.ETHERNET_BYTES : 0;
        if (length < l3 + Wire.IPV4_BYTES + Wire.ICMP_BYTES) {
            return false;
        }
        if (ethernet && Wire.isVlan(Memory.u16(frame + Wire.ETH_TYPE))) {
            return true;
        }
        return Memory.u8(frame + l3) >>> 4 == 4
                ? Memory.u8(frame + l3 + Wire.IPV4_PROTO) == Wire.ICMP
                : Memory.u8(frame + l3 + Wire.IPV6_NEXT) == Wire.ICMPV6;
    }

    /** The byte is the high half of a word that the checksum covers. */
    private static void replaceByte(long at, int value, long checksum) {
        Memory.put16(checksum, Sums.update(Memory.u16(checksum), Sums.change16(Memory.u8(at) << 8, value << 8)));
        Memory.put8(at, value);
    }
}
