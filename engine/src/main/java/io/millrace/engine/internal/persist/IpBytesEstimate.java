package io.millrace.engine.internal.persist;

import static io.millrace.engine.internal.persist.SavedConnection.REPLY;
import static io.millrace.engine.internal.persist.SavedConnection.REQUEST;

import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;

/**
 * Estimates the IP bytes of a format-1 record, which counts only whole frames. Every packet, in either direction, is
 * taken to have had the first packet's headers before its innermost IP header, with no options and no padding.
 */
final class IpBytesEstimate {
    private static final int ETHERNET_BYTES = 14;
    private static final int VLAN_TAG_BYTES = 4;
    private static final int IPV4_BYTES = 20;
    private static final int IPV6_BYTES = 40;
    /** A UDP header, and the eight bytes of VXLAN, Geneve or GTP-U. */
    private static final int UDP_TUNNEL_BYTES = 16;

    private static final int GRE_BYTES = 4;
    private static final int GRE_KEY_BYTES = 4;

    private IpBytesEstimate() {}

    /** Sets the IP bytes from the request's groups, the packets and the frame bytes. */
    static void fill(SavedConnection saved) {
        int overheadBytes = overheadBytes(saved.request);
        for (int direction = REQUEST; direction <= REPLY; direction++) {
            saved.ipBytes[direction] = Math.max(0, saved.bytes[direction] - saved.packets[direction] * overheadBytes);
        }
    }

    private static int overheadBytes(TupleStack request) {
        int bytes = 0;
        for (int i = 0; i < request.depth; i++) {
            Tuple group = request.groups[i];
            bytes += group.hasEthernet ? ETHERNET_BYTES + VLAN_TAG_BYTES * group.vlanCount() : 0;
            if (i < request.depth - 1) {
                bytes += (group.ipVersion == 6 ? IPV6_BYTES : IPV4_BYTES) + tunnelBytes(group);
            }
        }
        return bytes;
    }

    private static int tunnelBytes(Tuple group) {
        return switch (group.tunnel) {
            case VXLAN, VXLAN_GPE, GENEVE, GTPU -> UDP_TUNNEL_BYTES;
            case GRE, NVGRE -> GRE_BYTES + (group.tunnelId != Tuple.ABSENT ? GRE_KEY_BYTES : 0);
            case IPIP, NONE -> 0;
        };
    }
}
