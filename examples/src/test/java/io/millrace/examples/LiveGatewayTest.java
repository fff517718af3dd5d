package io.millrace.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Namespace;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Live(tools = "ping")
@Tag("slow")
class LiveGatewayTest {
    private static final String ROUTER_MAC = "02:00:00:00:00:fe";

    @Test
    void aHostReachesTheRouterFromThePool() {
        try (Lab lab = new Lab()) {
            Namespace client = lab.namespace("client");
            Namespace router = lab.namespace("router");
            Namespace gateway =
                    lab.namespace("gateway").cable("lan0", client, "eth0").cable("wan0", router, "eth0");
            client.ip("address add 10.0.0.5/24 dev eth0\nroute add default via 10.0.0.1");
            router.ip("link set eth0 address " + ROUTER_MAC + "\naddress add 203.0.113.254/24 dev eth0");
            List<String> flags = List.of("--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED");
            gateway.startJava(LiveGateway.class, flags, "packet:lan0", "packet:wan0", ROUTER_MAC)
                    .await("forwarding");

            assertThat(client.run("ping -n -c 1 -i 0.2 -w 30 203.0.113.254")).contains("ttl=63");
            assertThat(router.run("ip neigh show 203.0.113.1")).contains("02:00:00:00:00:01");
        }
    }
}
