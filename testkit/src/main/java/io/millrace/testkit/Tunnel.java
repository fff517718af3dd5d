package io.millrace.testkit;

import static io.millrace.testkit.Bytes.u16;
import static io.millrace.testkit.Bytes.u32;
import static io.millrace.testkit.Bytes.u8;

import java.util.Optional;

/** A tunnel header as read: its id, the EtherType and offset of what it carries, and any PDU session container. */
record Tunnel(long id, int etherType, int innerAt, int pduType, int qfi) {
    private static final int UDP_BYTES = 8;

    Tunnel(long id, int etherType, int innerAt) {
        this(id, etherType, innerAt, Fields.NO_CONTAINER, Fields.NO_CONTAINER);
    }

    static Optional<Tunnel> in(IpPacket ip) {
        if (ip.starts(Numbers.IPV4) || ip.starts(Numbers.IPV6)) {
            return Optional.of(new Tunnel(Fields.NO_TUNNEL_ID, Numbers.ETHER_IPV4, 0));
        }
        if (ip.starts(Numbers.GRE)) {
            return Optional.of(gre(ip.transport));
        }
        return ip.starts(Numbers.UDP) && ip.transport.length >= 16 ? overUdp(ip.transport) : Optional.empty();
    }

    private static Optional<Tunnel> overUdp(byte[] udp) {
        long vni = u32(udp, 12) >> 8;
        return switch (u16(udp, 2)) {
            case Numbers.VXLAN_PORT -> Optional.of(new Tunnel(vni, Numbers.ETHER_BRIDGED, 16));
            case Numbers.GPE_PORT ->
                Optional.of(
                        new Tunnel(vni, udp[11] == 1 || udp[11] == 2 ? Numbers.ETHER_IPV4 : Numbers.ETHER_BRIDGED, 16));
            case Numbers.GENEVE_PORT -> Optional.of(new Tunnel(vni, u16(udp, 10), 16 + 4 * (udp[UDP_BYTES] & 0x3f)));
            case Numbers.GTPU_PORT -> Optional.of(gtpu(udp));
            case Numbers.GUE_PORT -> gue(udp);
            default -> Optional.empty();
        };
    }

    private static Tunnel gre(byte[] gre) {
        boolean hasKey = (gre[0] & 0x20) != 0;
        int keyAt = (gre[0] & 0x80) != 0 ? 8 : 4;
        long key = hasKey ? u32(gre, keyAt) : Fields.NO_TUNNEL_ID;
        boolean nvgre = u32(gre, 0) == (0x2000_0000 | Numbers.ETHER_BRIDGED);
        return new Tunnel(nvgre ? key >> 8 : key, u16(gre, 2), 4 + 4 * Integer.bitCount(gre[0] & 0xb0));
    }

    private static Tunnel gtpu(byte[] udp) {
        int at = (udp[UDP_BYTES] & 0x07) != 0 ? 20 : 16;
        int pduType = Fields.NO_CONTAINER;
        int qfi = Fields.NO_CONTAINER;
        while ((udp[UDP_BYTES] & 0x04) != 0 && at < udp.length && udp[at - 1] != 0 && udp[at] != 0) {
            if (u8(udp, at - 1) == Numbers.PDU_SESSION_CONTAINER && at + 4 <= udp.length) {
                pduType = u8(udp, at + 1) >> 4;
                qfi = udp[at + 2] & 0x3f;
            }
            at += 4 * u8(udp, at);
        }
        return new Tunnel(u32(udp, 12), Numbers.ETHER_IPV4, at, pduType, qfi);
    }

    /** Other programs use this port too, so only a data message of variant 0 that holds the IP it names is GUE. */
    private static Optional<Tunnel> gue(byte[] udp) {
        int at = UDP_BYTES + 4 + 4 * (udp[UDP_BYTES] & 0x1f);
        int proto = u8(udp, UDP_BYTES + 1);
        boolean holdsIp = (udp[UDP_BYTES] & 0xe0) == 0
                && (proto == Numbers.IPV4 || proto == Numbers.IPV6)
                && at < udp.length
                && u8(udp, at) >> 4 == (proto == Numbers.IPV4 ? 4 : 6);
        return holdsIp ? Optional.of(new Tunnel(Fields.NO_TUNNEL_ID, Numbers.ETHER_IPV4, at)) : Optional.empty();
    }
}
