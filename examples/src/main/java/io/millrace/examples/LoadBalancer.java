package io.millrace.examples;

import io.millrace.engine.Engine;
import io.millrace.engine.Port;
import io.millrace.engine.Worker;
import io.millrace.policy.Balancer;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.StringJoiner;

/** A load balancer whose backends change under traffic. A connection moves only when its own backend goes. */
public final class LoadBalancer {
    private static final String VIP = "203.0.113.2:443";
    private static final String A = "10.0.0.1:8443";
    private static final String B = "10.0.0.2:8443";
    private static final String C = "10.0.0.3:8443";

    private LoadBalancer() {}

    public static void main(String[] args) {
        try (Engine engine = Engine.builder()
                        .maxConnections(10_000)
                        .uplink("wan")
                        .port("servers", Balancer.udp(VIP, A, B))
                        .build();
                Worker worker = engine.newWorker()) {
            Port wan = engine.port("wan");
            Port servers = engine.port("servers");
            System.out.println("1 and 2 serve:  " + backendsOf(6, wan, worker));

            // Any thread may do this, a health checker say. Each connection is revalidated at its next packet.
            servers.replace(Balancer.udp(VIP, A, B, C));
            System.out.println("3 joins:        " + backendsOf(12, wan, worker));

            servers.replace(Balancer.udp(VIP, B, C));
            System.out.println("1 leaves:       " + backendsOf(12, wan, worker));
        }
    }

    /** Sends a packet from each of the first so many clients, and says which backend got it. */
    private static String backendsOf(int clients, Port wan, Worker worker) {
        var backends = new StringJoiner(" ");
        for (int client = 1; client <= clients; client++) {
            byte[] packet = Frame.udp("198.51.100." + client + ":50000", VIP).bytes();
            worker.process(wan, ByteBuffer.wrap(packet), System.nanoTime());
            backends.add(
                    switch (Dissection.of(packet).destination()) {
                        case A -> "1";
                        case B -> "2";
                        case C -> "3";
                        default -> "-";
                    });
        }
        return backends.toString();
    }
}
