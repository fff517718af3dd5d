package io.millrace.examples;

import io.millrace.engine.Engine;
import io.millrace.policy.Acl;
import io.millrace.policy.Snat;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/** One packet through a firewall and a NAT. It needs only {@code millrace-policy}. */
public final class Quickstart {
    private Quickstart() {}

    public static void main(String[] args) {
        // Ethernet, IPv4 and UDP, from 10.0.0.5:40000 to 198.51.100.7:53
        var hex = "0200000000020200000000010800" + "4500001c00004000401106920a000005c6336407" + "9c40003500082f29";
        var packet = ByteBuffer.wrap(HexFormat.of().parseHex(hex));

        var builder = Engine.builder().uplink("wan").port("lan", Acl.denyIn(), Snat.to("203.0.113.1"));
        try (var engine = builder.build();
                var worker = engine.newWorker()) {
            var verdict = worker.process(engine.port("lan"), packet, System.nanoTime());
            System.out.println(verdict + " to " + worker.lastEgress().name());
            System.out.println(HexFormat.of().formatHex(packet.array())); // now from cb007101, 203.0.113.1
        }
    }
}
