package io.millrace.engine.internal.persist;

import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Tuple;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * One header group as bytes. Fields in brackets are there if their flag is set.
 *
 * <pre>
 *  | flags | [MACs] | tags | ids ... | version | addresses | protocol | ports | echo | tunnel | [id] | [type] | [QP] |
 * </pre>
 */
final class GroupCodec {
    private static final int ETHERNET = 1;
    private static final int MACS = 2;
    private static final int TUNNEL_ID = 4;
    private static final int ICMP_TYPE = 8;
    private static final int ROCE_QP = 16;
    private static final int MAX_VLAN_ID = 4095;

    /** A tunnel type's position here is its code on disk, so reordering the enum does not change the format. */
    private static final List<TunnelType> TUNNELS = List.of(
            TunnelType.NONE,
            TunnelType.VXLAN,
            TunnelType.VXLAN_GPE,
            TunnelType.GENEVE,
            TunnelType.GTPU,
            TunnelType.GRE,
            TunnelType.NVGRE,
            TunnelType.IPIP);

    private GroupCodec() {}

    static void write(Tuple group, ByteBuffer out) {
        int flags = (group.hasEthernet ? ETHERNET : 0)
                | ((group.srcMac | group.dstMac) != 0 ? MACS : 0)
                | (group.tunnelId != Tuple.ABSENT ? TUNNEL_ID : 0)
                | (group.icmpType != Tuple.ABSENT ? ICMP_TYPE : 0)
                | (group.roceQp != Tuple.ABSENT ? ROCE_QP : 0);
        out.put((byte) flags);
        if ((flags & MACS) != 0) {
            out.putShort((short) (group.srcMac >>> Integer.SIZE)).putInt((int) group.srcMac);
            out.putShort((short) (group.dstMac >>> Integer.SIZE)).putInt((int) group.dstMac);
        }
        out.put((byte) group.vlanCount());
        for (int i = 0; i < group.vlanCount(); i++) {
            out.putShort((short) group.vlan(i));
        }
        out.put((byte) group.ipVersion);
        Fields.putAddress(out, group.ipVersion, group.srcHigh, group.srcLow);
        Fields.putAddress(out, group.ipVersion, group.dstHigh, group.dstLow);
        out.put((byte) group.proto).putShort((short) group.srcPort).putShort((short) group.dstPort);
        out.put((byte) group.echo).put((byte) TUNNELS.indexOf(group.tunnel));
        if ((flags & TUNNEL_ID) != 0) {
            out.putInt((int) group.tunnelId);
        }
        if ((flags & ICMP_TYPE) != 0) {
            out.put((byte) group.icmpType);
        }
        if ((flags & ROCE_QP) != 0) {
            out.putInt(group.roceQp);
        }
    }

    static void read(ByteBuffer in, Tuple group) {
        group.clearValues();
        int flags = Fields.atMost(Fields.u8(in), ETHERNET | MACS | TUNNEL_ID | ICMP_TYPE | ROCE_QP);
        group.hasEthernet = (flags & ETHERNET) != 0;
        if ((flags & MACS) != 0) {
            group.srcMac = mac(in);
            group.dstMac = mac(in);
        }
        for (int tags = Fields.atMost(Fields.u8(in), Tuple.MAX_VLANS); tags > 0; tags--) {
            group.addInnerVlan(Fields.atMost(Fields.u16(in), MAX_VLAN_ID));
        }
        group.ipVersion = Fields.u8(in);
        group.srcHigh = Fields.addressHigh(in, group.ipVersion);
        group.srcLow = Fields.addressLow(in, group.ipVersion);
        group.dstHigh = Fields.addressHigh(in, group.ipVersion);
        group.dstLow = Fields.addressLow(in, group.ipVersion);
        group.proto = Fields.u8(in);
        group.srcPort = Fields.u16(in);
        group.dstPort = Fields.u16(in);
        group.echo = Fields.u8(in);
        group.setTunnel(TUNNELS.get(Fields.atMost(Fields.u8(in), TUNNELS.size() - 1)));
        group.tunnelId = (flags & TUNNEL_ID) != 0 ? Fields.u32(in) : Tuple.ABSENT;
        group.icmpType = (flags & ICMP_TYPE) != 0 ? Fields.u8(in) : Tuple.ABSENT;
        group.roceQp = (flags & ROCE_QP) != 0 ? in.getInt() : Tuple.ABSENT;
    }

    private static long mac(ByteBuffer in) {
        return (long) Fields.u16(in) << Integer.SIZE | Fields.u32(in);
    }
}
