package io.millrace.engine.internal.match;

import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;

/**
 * What a rule asks of the packets of one IP version (0 for frames that are not IP): a set for each field, independent of
 * the others. Whatever one field implies of another is spelt out, so a port narrows the protocol to those that have
 * ports, and an echo's id is never taken for one. An IP version implies its ether type, so only a box for frames that
 * are not IP tests that field.
 */
record Box(
        Ranges src,
        Ranges dst,
        Ranges proto,
        Ranges srcPort,
        Ranges dstPort,
        Ranges icmpType,
        Ranges roceQp,
        Ranges etherType,
        Ranges vlan,
        Ranges vni) {

    private static final Ranges WITH_PORTS = Numbers.of(Field.PROTO, Wire.TCP, Wire.UDP, Wire.SCTP);
    private static final Ranges UDP = Numbers.of(Field.PROTO, Wire.UDP);
    private static final Ranges ICMP = Numbers.of(Field.PROTO, Wire.ICMP);
    private static final Ranges ICMPV6 = Numbers.of(Field.PROTO, Wire.ICMPV6);
    private static final Ranges ROCE_PORT = Numbers.of(Field.DST_PORT, Wire.ROCE_PORT);

    static Box of(Criteria given, int ipVersion) {
        Ranges proto = given.get(Field.PROTO);
        Ranges dstPort = given.get(Field.DST_PORT);
        if (given.tests(Field.SRC_PORT) || given.tests(Field.DST_PORT)) {
            proto = proto.among(WITH_PORTS);
        }
        if (given.tests(Field.ICMP_TYPE)) {
            proto = proto.among(ipVersion == 4 ? ICMP : ICMPV6);
        }
        if (given.tests(Field.ROCE_QP)) {
            proto = proto.among(UDP);
            dstPort = dstPort.among(ROCE_PORT);
        }
        return new Box(
                addresses(given, Field.SRC, ipVersion),
                addresses(given, Field.DST, ipVersion),
                ipVersion == 0 && !proto.isAny() ? Ranges.NONE : proto,
                given.get(Field.SRC_PORT),
                dstPort,
                given.get(Field.ICMP_TYPE),
                given.get(Field.ROCE_QP),
                EtherTypes.possible(given.get(Field.ETHER_TYPE), ipVersion),
                given.get(Field.VLAN),
                given.get(Field.VNI));
    }

    private static Ranges addresses(Criteria given, Field field, int ipVersion) {
        Ranges set = given.get(field, ipVersion);
        if (ipVersion == 0) {
            return set.isAny() ? set : Ranges.NONE;
        }
        boolean whole = ipVersion == 4
                ? set.size() == 1 && set.firstLow(0) == 0 && set.lastLow(0) == Range.ones(32)
                : set.equals(Ranges.ANY);
        return whole ? Ranges.ANY : set;
    }

    boolean isEmpty() {
        return src.isEmpty() || dst.isEmpty() || proto.isEmpty() || dstPort.isEmpty() || etherType.isEmpty();
    }

    Ranges get(Field field) {
        return switch (field) {
            case SRC -> src;
            case DST -> dst;
            case PROTO -> proto;
            case SRC_PORT -> srcPort;
            case DST_PORT -> dstPort;
            case ICMP_TYPE -> icmpType;
            case ROCE_QP -> roceQp;
            case ETHER_TYPE -> etherType;
            case VLAN -> vlan;
            case VNI -> vni;
        };
    }

    /** For a tuple of this box's IP version. */
    boolean contains(Tuple tuple) {
        return dst.contains(tuple.dstHigh, tuple.dstLow)
                && src.contains(tuple.srcHigh, tuple.srcLow)
                && dstPort.contains(tuple.dstPort)
                && proto.contains(tuple.proto)
                && srcPort.contains(tuple.srcPort)
                && icmpType.contains(tuple.icmpType)
                && roceQp.contains(tuple.roceQp)
                && etherType.contains(tuple.etherType)
                && (vlan.isAny() || vlan.contains(Field.outermostVlan(tuple)))
                && vni.contains(Field.tunnelId(tuple));
    }

    boolean containsAll(Box other) {
        return dst.containsAll(other.dst)
                && src.containsAll(other.src)
                && dstPort.containsAll(other.dstPort)
                && proto.containsAll(other.proto)
                && srcPort.containsAll(other.srcPort)
                && icmpType.containsAll(other.icmpType)
                && roceQp.containsAll(other.roceQp)
                && etherType.containsAll(other.etherType)
                && vlan.containsAll(other.vlan)
                && vni.containsAll(other.vni);
    }
}
