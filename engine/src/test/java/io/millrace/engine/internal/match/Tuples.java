package io.millrace.engine.internal.match;

import io.millrace.engine.Address;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;

final class Tuples {
    private Tuples() {}

    static Tuple notIp() {
        Tuple tuple = new Tuple();
        tuple.clearValues();
        return tuple;
    }

    static Tuple frame(int etherType) {
        Tuple tuple = notIp();
        tuple.hasEthernet = true;
        tuple.etherType = etherType;
        return tuple;
    }

    static Tuple ip(int proto, String src, String dst) {
        Tuple tuple = notIp();
        Address from = Address.of(src);
        Address to = Address.of(dst);
        tuple.ipVersion = from.version();
        tuple.srcHigh = from.high();
        tuple.srcLow = from.low();
        tuple.dstHigh = to.high();
        tuple.dstLow = to.low();
        tuple.proto = proto;
        return tuple;
    }

    static Tuple tcp(String src, int srcPort, String dst, int dstPort) {
        Tuple tuple = ip(Wire.TCP, src, dst);
        tuple.srcPort = srcPort;
        tuple.dstPort = dstPort;
        return tuple;
    }
}
