package io.millrace.policy.internal;

import io.millrace.engine.Headers;
import io.millrace.engine.Step;
import io.millrace.parser.internal.Wire;

/** A router's echo server: RFC 1812, 4.3.3.6, and RFC 4443, 4.1. */
public final class Pings {
    /** Turns a request into its reply. Nothing is reassembled, so a ping in fragments gets none. */
    public static final Step REPLY = Step.of("""
            if has fragment
              drop
            end
            swap eth.src eth.dst
            if has ipv4
              swap ipv4.src ipv4.dst
              set icmp.type 0
            else
              swap ipv6.src ipv6.dst
              set icmp.type 129
            end
            set ip.ttl 64
            """, "");

    private Pings() {}

    public static boolean isRequest(Headers packet) {
        return packet.ipVersion() == 4
                ? packet.protocol() == Wire.ICMP && packet.icmpType() == 8
                : packet.protocol() == Wire.ICMPV6 && packet.icmpType() == 128;
    }
}
