package io.millrace.parser.internal;

import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u32;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.ParseStatus.OK;
import static io.millrace.parser.ParseStatus.TRUNCATED_TUNNEL;
import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.ParseStatus;
import io.millrace.parser.TunnelType;

/** Tunnel headers. One that carries anything but Ethernet, IPv4 or IPv6 is plain payload, and no fault. */
final class TunnelParser {
    private static final int UDP_TUNNEL_BYTES = 8;
    private static final int GPE_HAS_PROTOCOL = 0x04;

    /** The bits that neither VXLAN nor GPE gives a meaning. */
    private static final long VXLAN_RESERVED = 0xc0ff_ff00_0000_00ffL;

    private static final long VXLAN_HAS_VNI = 0x08L << 56;

    private static final int GRE_CHECKSUM = 0x8000;
    private static final int GRE_ROUTING = 0x4000;
    private static final int GRE_KEY = 0x2000;
    private static final int GRE_SEQUENCE = 0x1000;
    private static final int GRE_VERSION = 0x0007;
    private static final int GTP_VERSION_1 = 0x30;
    private static final int GTP_G_PDU = 0xff;
    private static final int GTP_HAS_EXTENSION = 0x04;
    private static final int GTP_HAS_OPTIONAL_FIELDS = 0x07;
    private static final int MAX_GTP_EXTENSIONS = 16;
    private static final int OPAQUE = 0;

    private TunnelParser() {}

    static ParseStatus parseOverIp(long base, int end, Group group) {
        return switch (group.proto) {
            case Wire.IPV4_IN_IP, Wire.IPV6_IN_IP ->
                found(group, TunnelType.IPIP, ABSENT, ABSENT, group.ipPayload, Wire.TYPE_IPV4, end);
            case Wire.GRE -> parseGre(base, group.ipPayload, end, group);
            default -> OK;
        };
    }

    static ParseStatus parseOverUdp(long base, int end, Group group) {
        int at = group.l4 + Wire.UDP_BYTES;
        if (end - at < UDP_TUNNEL_BYTES) {
            return OK;
        }
        long header = base + at;
        long vni = u32(header + 4) >>> 8;
        int next = at + UDP_TUNNEL_BYTES;
        return switch (group.dstPort) {
            case Wire.VXLAN_PORT ->
                found(group, TunnelType.VXLAN, at, vni, next, ifLikely(Wire.TYPE_ETHERNET, header, end - next), end);
            case Wire.VXLAN_GPE_PORT ->
                found(
                        group,
                        TunnelType.VXLAN_GPE,
                        at,
                        vni,
                        next,
                        ifLikely(gpePayload(header), header, end - next),
                        end);
            case Wire.GENEVE_PORT ->
                found(group, TunnelType.GENEVE, at, vni, next + 4 * (u8(header) & 0x3f), u16(header + 2), end);
            case Wire.GTPU_PORT -> parseGtpu(base, at, end, group);
            default -> OK;
        };
    }

    /**
     * Any eight bytes make a VXLAN header, since its reserved bits are ignored, and other programs use these ports too. So the
     * payload must begin as its type does, or else those bits must be clear and the VNI's flag set.
     */
    private static int ifLikely(int payloadType, long header, int payloadBytes) {
        long payload = header + UDP_TUNNEL_BYTES;
        boolean likely = (Memory.i64(header) & (VXLAN_RESERVED | VXLAN_HAS_VNI)) == VXLAN_HAS_VNI;
        if (payloadType == Wire.TYPE_ETHERNET && payloadBytes >= Wire.ETHERNET_BYTES) {
            int type = u16(payload + Wire.ETH_TYPE);
            likely |= type == Wire.TYPE_IPV4 || type == Wire.TYPE_IPV6 || type == Wire.TYPE_ARP || Wire.isVlan(type);
        } else if (payloadBytes >= Wire.IPV4_BYTES) {
            likely |= u8(payload) >> 4 == (payloadType == Wire.TYPE_IPV4 ? 4 : 6);
        }
        return likely ? payloadType : OPAQUE;
    }

    private static int gpePayload(long header) {
        if ((u8(header) & GPE_HAS_PROTOCOL) == 0 && u8(header + 3) == 0) {
            return Wire.TYPE_ETHERNET;
        }
        return switch (u8(header + 3)) {
            case 1 -> Wire.TYPE_IPV4;
            case 2 -> Wire.TYPE_IPV6;
            case 3 -> Wire.TYPE_ETHERNET;
            default -> OPAQUE;
        };
    }

    /** RFC 2784 and RFC 2890. */
    private static ParseStatus parseGre(long base, int at, int end, Group group) {
        if (end - at < 4) {
            return TRUNCATED_TUNNEL;
        }
        int flags = u16(base + at);
        int payload = u16(base + at + 2);
        if ((flags & (GRE_VERSION | GRE_ROUTING)) != 0) {
            return OK;
        }
        int keyAt = at + ((flags & GRE_CHECKSUM) != 0 ? 8 : 4);
        int inner = keyAt + 4 * Integer.bitCount(flags & (GRE_KEY | GRE_SEQUENCE));
        long key = (flags & GRE_KEY) != 0 && inner <= end ? u32(base + keyAt) : ABSENT;
        return flags == GRE_KEY && payload == Wire.TYPE_ETHERNET
                ? found(group, TunnelType.NVGRE, at, key >> 8, inner, payload, end)
                : found(group, TunnelType.GRE, at, key, inner, payload, end);
    }

    /** 3GPP TS 29.281, 5. Nothing names the payload, so its version nibble decides. */
    private static ParseStatus parseGtpu(long base, int at, int end, Group group) {
        int flags = u8(base + at);
        if ((flags & 0xf0) != GTP_VERSION_1 || u8(base + at + 1) != GTP_G_PDU) {
            return OK;
        }
        int inner = at + UDP_TUNNEL_BYTES + ((flags & GTP_HAS_OPTIONAL_FIELDS) != 0 ? 4 : 0);
        boolean extended = (flags & GTP_HAS_EXTENSION) != 0;
        for (int count = 0; extended && inner < end && u8(base + inner - 1) != 0; count++) {
            int words = u8(base + inner);
            if (words == 0 || count == MAX_GTP_EXTENSIONS) {
                return OK;
            }
            inner += 4 * words;
        }
        if (inner >= end) {
            return inner > end ? TRUNCATED_TUNNEL : OK;
        }
        int version = u8(base + inner) >> 4;
        int payload = version == 4 || version == 6 ? Wire.TYPE_IPV4 : OPAQUE;
        return found(group, TunnelType.GTPU, at, u32(base + at + 4), inner, payload, end);
    }

    private static ParseStatus found(
            Group group, TunnelType type, int header, long id, int inner, int payloadType, int end) {
        if (payloadType != Wire.TYPE_ETHERNET && payloadType != Wire.TYPE_IPV4 && payloadType != Wire.TYPE_IPV6) {
            return OK;
        }
        if (inner > end) {
            return TRUNCATED_TUNNEL;
        }
        group.setTunnel(type);
        group.tunnelHeader = header;
        group.tunnelId = id;
        group.inner = inner;
        group.innerIsEthernet = payloadType == Wire.TYPE_ETHERNET;
        return OK;
    }
}
