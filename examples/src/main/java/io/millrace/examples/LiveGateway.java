package io.millrace.examples;

import io.millrace.engine.Engine;
import io.millrace.policy.Acl;
import io.millrace.policy.Route;
import io.millrace.policy.Snat;
import io.millrace.ports.Dataplane;
import io.millrace.ports.LivePort;
import io.millrace.ports.PortException;
import java.io.IOException;
import java.util.function.Consumer;

/**
 * A NAT gateway between two Linux interfaces, until Enter is pressed. Hosts route through 10.0.0.1, and appear beyond it
 * as 203.0.113.1. It needs root, or CAP_NET_RAW and CAP_NET_ADMIN.
 */
public final class LiveGateway {
    private static final int WORKERS = 2;

    private LiveGateway() {}

    public static void main(String[] args) throws IOException {
        if (args.length != 3) {
            System.err.println("usage: LiveGateway LAN WAN ROUTER_MAC, as in: xdp:eth0 packet:eth1 02:00:00:00:00:fe");
            System.exit(2);
        }
        try {
            forward(args[0], args[1], args[2]);
        } catch (PortException | IllegalArgumentException e) {
            System.err.println(e.getMessage());
            System.exit(1);
        }
    }

    private static void forward(String lanSpec, String wanSpec, String routerMac) throws IOException {
        var route = Route.of("02:00:00:00:00:01", routerMac).address("10.0.0.1");
        var builder = Engine.builder().uplink("wan").port("lan", Acl.denyIn(), Snat.to("203.0.113.1"), route);
        Consumer<String> report = System.err::println;

        try (var engine = builder.build();
                var lan = LivePort.open(lanSpec, WORKERS, report);
                var wan = LivePort.open(wanSpec, WORKERS, report);
                var dataplane = Dataplane.builder(engine)
                        .attach("lan", lan)
                        .attach("wan", wan)
                        .build()) {
            dataplane.stopped().exceptionally(failure -> {
                report.accept("forwarding has stopped: " + failure.getCause());
                return null;
            });
            dataplane.start(Dataplane.Idle.SLEEP);
            System.out.println("forwarding; press Enter to stop");
            System.in.read();
            System.out.println("sent " + engine.counters().sent() + " packets");
        }
    }
}
