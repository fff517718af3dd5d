package io.millrace.parser;

import java.util.Arrays;
import java.util.HexFormat;

/** Parses single packets, and makes the small changes that tests need. */
final class Parsing {
    private Parsing() {}

    static Headers parse(byte[] frame) {
        return parse(Link.ETHERNET, frame, frame.length);
    }

    static Headers parse(Link link, byte[] packet, int wireLength) {
        Burst burst = new Burst(1).link(link);
        burst.setWireLength(burst.add(packet, 0, packet.length), wireLength);
        Parser parser = new Parser();
        parser.parse(burst);
        return parser.headers(0);
    }

    static String source(HeaderGroup group) {
        return Addresses.format(group.ipVersion(), group.srcHigh(), group.srcLow());
    }

    static String destination(HeaderGroup group) {
        return Addresses.format(group.ipVersion(), group.dstHigh(), group.dstLow());
    }

    static byte[] hex(String digits) {
        return HexFormat.of().parseHex(digits.replace(" ", ""));
    }

    static byte[] join(String headerHex, byte[] rest) {
        byte[] header = hex(headerHex);
        byte[] joined = Arrays.copyOf(header, header.length + rest.length);
        System.arraycopy(rest, 0, joined, header.length, rest.length);
        return joined;
    }

    static byte[] patch(byte[] frame, int at, String digits) {
        byte[] patch = hex(digits);
        byte[] patched = frame.clone();
        System.arraycopy(patch, 0, patched, at, patch.length);
        return patched;
    }
}
