package io.millrace.cli.live;

import static io.millrace.cli.live.Applications.CURL_TIMED_OUT;
import static io.millrace.cli.live.Internet.SERVER_V4;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Namespace;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Runs the policy that opens {@code docs/virtual-networks.md}. The server is both a host on the Internet and, with the kernel's
 * VXLAN device, a peer. Its link is narrower than the policy knows.
 *
 * <pre>
 * vm 10.0.0.5 ── vm0 Millrace wan0 ── router ── MTU 1,400 ── server 198.51.100.10, and 10.0.1.9 in the overlay
 * </pre>
 */
@Live(tools = {"curl", "ping"})
@Tag("slow")
class CloudSwitchTest {
    private static final String VM = "10.0.0.5";
    private static final String PUBLIC = "203.0.113.11";
    private static final String NEIGHBOUR = "10.0.1.9";

    @Test
    void aMachineHasAnOverlayAndAPublicAddressAndHearsOfThePathsMtu() {
        try (var lab = new Lab()) {
            Namespace host = Millrace.silenced(lab.namespace("host"));
            Internet internet = Internet.beyond(host, lab);
            Applications vm = new Applications(lab, lab.namespace("vm"));
            Applications far = new Applications(lab, internet.server());
            vm.host().cable("eth0", host, "vm0").ip("address add 10.0.0.5/24 dev eth0\nroute add default via 10.0.0.1");
            internet.router().ip("link set far mtu 1400");
            far.host().ip("""
                    link set eth0 mtu 1400
                    link add overlay address %s mtu 1350 up type vxlan id 100 remote 203.0.113.1 dstport 4789
                    address add 10.0.1.9/24 dev overlay
                    neighbour add 10.0.1.1 lladdr 02:00:00:00:00:01 dev overlay
                    route add 10.0.0.0/24 via 10.0.1.1
                    """.formatted(Internet.ROUTER_MAC));
            List<Child> servers = List.of(WebServer.start(vm.host()), WebServer.start(far.host()));
            new Millrace(lab, host)
                    .run(
                            "--port vm1=packet:vm0 --port wan=packet:wan0 --policy",
                            lab.write("host.yaml", Manual.policy("virtual-networks.md", 0)))
                    .await("ready");
            servers.forEach(server -> server.await("listening"));

            assertThat(vm.visit(NEIGHBOUR, WebServer.PORT).client()).isEqualTo(Addresses.of(VM));
            assertThat(vm.visit(SERVER_V4, WebServer.PORT).client()).isEqualTo(Addresses.of(PUBLIC));
            assertThat(far.visit(VM, WebServer.DENIED_PORT).client()).isEqualTo(Addresses.of(NEIGHBOUR));
            assertThat(far.visit(PUBLIC, WebServer.PORT).server()).isEqualTo(Addresses.of(VM));
            assertThat(far.knock(PUBLIC, WebServer.DENIED_PORT)).isEqualTo(CURL_TIMED_OUT);

            vm.host().start("ping -n -c 100 -i 0.2 -M do -s 1400", NEIGHBOUR).await("mtu = 1350");
            vm.ping(NEIGHBOUR, 1350 - 28);
        }
    }

    @Test
    void aRouteAboveTheBranchFindsItsGatewayForTheInternet() {
        try (var lab = new Lab()) {
            Namespace host = Millrace.silenced(lab.namespace("host"));
            Internet.beyond(host, lab);
            Namespace vm = lab.namespace("vm");
            vm.cable("eth0", host, "vm0").ip("address add 10.0.0.5/24 dev eth0\nroute add default via 10.0.0.1");
            String policy = Manual.policy("virtual-networks.md", 0)
                    .replace("gateway_mac: \"" + Internet.ROUTER_MAC + "\"}", "gateway: " + Internet.ROUTER_V4 + "}");
            Child process = new Millrace(lab, host)
                    .run("--port vm1=packet:vm0 --port wan=packet:wan0 --policy", lab.write("host.yaml", policy))
                    .await("ready");

            assertThat(process.err()).contains("warning: for 10.0.0.0/16 on line", "no gateway can be found");
            vm.run("ping -n -c 1 -i 0.2 -w 30", SERVER_V4);
        }
    }
}
