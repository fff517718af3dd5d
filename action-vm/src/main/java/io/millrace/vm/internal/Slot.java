package io.millrace.vm.internal;

import io.millrace.parser.internal.Packet;
import io.millrace.vm.Field;
import io.millrace.vm.FieldRef;

/** A field in a header group, with what covers it. */
public record Slot(Field field, int group, Cover cover) {
    /** Which checksums a field lies under, besides those of enclosing tunnels. */
    public enum Cover {
        NONE,
        /** The IPv4 header's alone: routers change these fields, so RoCE's ICRC leaves them out. */
        PER_HOP,
        /** The IPv4 header's and the ICRC. */
        IP,
        /** Those, and the transport's through its pseudo-header. */
        ADDRESS,
        /** The transport's and the ICRC. */
        TRANSPORT
    }

    public static Slot of(FieldRef ref) {
        return new Slot(ref.field(), requireGroup(ref.group()), coverOf(ref.field()));
    }

    public boolean isAddress() {
        return cover == Cover.ADDRESS;
    }

    boolean isPort() {
        return field == Field.SRC_PORT || field == Field.DST_PORT;
    }

    /** Whether a flow's key holds the field, or a rule can match it. */
    boolean identifiesFlow() {
        return switch (field) {
            case ETH_TYPE, VLAN_ID, VLAN_TPID, IP_PROTO, ICMP_TYPE, TUNNEL_ID, ROCE_QP -> true;
            default -> isAddress() || isPort();
        };
    }

    @Override
    public String toString() {
        return inGroup(field.label(), group);
    }

    static String inGroup(String name, int group) {
        return group == 0 ? name : name + "@" + group;
    }

    static int requireGroup(int group) {
        if (group < 0 || group >= Packet.MAX_GROUPS) {
            throw new IllegalArgumentException("a header group is 0, 1 or 2, not " + group);
        }
        return group;
    }

    private static Cover coverOf(Field field) {
        return switch (field) {
            case FRAME_LENGTH, ETH_SRC, ETH_DST, ETH_TYPE, VLAN_ID, VLAN_PCP, VLAN_DEI, VLAN_TPID -> Cover.NONE;
            case IP_TTL, IP_DSCP, IP_ECN, IPV6_FLOW_LABEL -> Cover.PER_HOP;
            case IP_VERSION, IP_LENGTH, IP_FRAGMENT_OFFSET, IP_PROTO, IPV4_ID, IPV4_DF -> Cover.IP;
            case IPV4_SRC, IPV4_DST, IPV6_SRC, IPV6_DST -> Cover.ADDRESS;
            default -> Cover.TRANSPORT;
        };
    }
}
