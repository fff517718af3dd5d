package io.millrace.engine.internal.match;

import io.millrace.parser.internal.Tuple;
import java.util.Locale;

/** What a match can test. */
public enum Field {
    SRC(0),
    DST(0),
    PROTO(0xff),
    SRC_PORT(0xffff),
    DST_PORT(0xffff),
    ICMP_TYPE(0xff),
    ROCE_QP(0xffffff),
    ETHER_TYPE(0xffff),
    VLAN(0xfff),
    VNI(0xffffff);

    /** The largest value of a field that is a number. */
    final int max;

    Field(int max) {
        this.max = max;
    }

    boolean isAddress() {
        return this == SRC || this == DST;
    }

    /** The field's value or {@link Tuple#ABSENT}; of an address, the low half. */
    long low(Tuple tuple) {
        return switch (this) {
            case SRC -> tuple.srcLow;
            case DST -> tuple.dstLow;
            case PROTO -> tuple.proto;
            case SRC_PORT -> tuple.srcPort;
            case DST_PORT -> tuple.dstPort;
            case ICMP_TYPE -> tuple.icmpType;
            case ROCE_QP -> tuple.roceQp;
            case ETHER_TYPE -> tuple.etherType;
            case VLAN -> outermostVlan(tuple);
            case VNI -> tunnelId(tuple);
        };
    }

    /** Only of an address. */
    long high(Tuple tuple) {
        return this == SRC ? tuple.srcHigh : tuple.dstHigh;
    }

    static int outermostVlan(Tuple tuple) {
        return tuple.vlans == 0 ? Tuple.ABSENT : tuple.vlan(0);
    }

    static long tunnelId(Tuple tuple) {
        return tuple.isTunnel() ? tuple.tunnelId : Tuple.ABSENT;
    }

    /** The key in a policy file. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
