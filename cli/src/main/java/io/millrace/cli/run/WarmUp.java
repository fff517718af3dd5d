package io.millrace.cli.run;

import io.millrace.engine.Engine;
import io.millrace.engine.PortPolicy;
import io.millrace.policy.Acl;
import io.millrace.policy.Route;
import io.millrace.policy.Snat;
import io.millrace.ports.Dataplane;
import java.util.List;
import org.agrona.concurrent.Agent;

/**
 * Runs made-up connections through a small gateway in memory, so that the packet path is loaded and compiled before the
 * first real packet. That matters most in an upgrade, where the first moment brings the full load.
 */
final class WarmUp {
    static final String GATEWAY_MAC = "02:00:00:00:00:01";

    private static final int CONNECTIONS = 4096;
    private static final int ROUNDS_BETWEEN_RELOADS = 256;
    private static final int ROUNDS = 2048;

    private WarmUp() {}

    /** Returns how many packets came back to the clients. */
    static long run(Engine.Builder likeTheRealOne) {
        WarmUpPort servers = WarmUpPort.servers();
        WarmUpPort clients = WarmUpPort.clients(CONNECTIONS / 2);
        try (Engine engine = likeTheRealOne
                        .maxConnections(CONNECTIONS)
                        .uplink("wan")
                        .port(office())
                        .build();
                Dataplane dataplane = Dataplane.builder(engine)
                        .attach("lan", clients)
                        .attach("wan", servers)
                        .build()) {
            Agent worker = dataplane.agents().get(0);
            for (int round = 1; round <= ROUNDS; round++) {
                work(worker);
                if (round % ROUNDS_BETWEEN_RELOADS == 0) { // warms up revalidation, which restored connections need
                    dataplane.replacePorts(List.of(office()));
                }
            }
        }
        return clients.delivered();
    }

    private static PortPolicy office() {
        return PortPolicy.named("lan")
                .layers(
                        Acl.denyIn(),
                        Snat.to("192.0.2.1"),
                        Snat.to("2001:db8::1"),
                        Route.of(GATEWAY_MAC, "02:00:00:00:00:02", "02:00:00:00:00:03")
                                .address("10.0.0.1"));
    }

    private static void work(Agent worker) {
        try {
            worker.doWork();
        } catch (Exception e) {
            throw new IllegalStateException("the warm-up failed", e);
        }
    }
}
