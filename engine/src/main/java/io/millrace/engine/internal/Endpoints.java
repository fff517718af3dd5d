package io.millrace.engine.internal;

import io.millrace.engine.Address;
import io.millrace.engine.Endpoint;
import io.millrace.parser.internal.Tuple;

/** The ends of an IP header group, as users see them. */
public final class Endpoints {
    private Endpoints() {}

    public static Endpoint source(Tuple group) {
        return new Endpoint(Address.of(group.ipVersion, group.srcHigh, group.srcLow), group.srcPort);
    }

    public static Endpoint destination(Tuple group) {
        return new Endpoint(Address.of(group.ipVersion, group.dstHigh, group.dstLow), group.dstPort);
    }
}
