package io.millrace.cli.live;

import static io.millrace.cli.live.Applications.CURL_TIMED_OUT;
import static io.millrace.cli.live.Internet.ROUTER_V4;
import static io.millrace.cli.live.Internet.SERVER_V4;
import static io.millrace.cli.live.Internet.SERVER_V6;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Namespace;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/**
 * Runs the two policies of docs/gateway.md. Open vSwitch does the tagging, since the kernel may have no VLAN devices.
 *
 * <pre>
 * lab 10.9.0.5 ── office 10.1.0.10, 10.1.0.254 ─ VLAN 30 ─┐
 *                                                       switch ── lan0 Millrace wan0 ── the {@link Internet}
 *                                 guest 10.2.0.5 ─ VLAN 40 ─┘
 * </pre>
 */
@Live(tools = {"curl", "ping", "traceroute", "ethtool", "ovsdb-tool", "ovsdb-server", "ovs-vswitchd", "ovs-vsctl"})
@Tag("slow")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class OfficeGatewayTest {
    private static final String POOL = "203.0.113.1";
    private static final String OFFICE_HOST = "10.1.0.10";
    private static final String OFFICE_HOST_V6 = "2001:db8:30::10";
    private static final String GUEST_HOST = "10.2.0.5";

    private Lab lab;
    private Internet internet;
    private Millrace millrace;
    private Child server;
    private Applications outside;
    private Applications office;
    private Applications downstream;
    private Applications guest;

    @BeforeAll
    void buildTheNetwork() throws IOException {
        lab = new Lab();
        Namespace gateway = Millrace.silenced(lab.namespace("gateway"));
        Namespace trunk = Millrace.silenced(lab.namespace("switch")).cable("trunk", gateway, "lan0");
        internet = Internet.beyond(gateway, lab);
        internet.router().ip("route add 2001:db8:30::/64 via 2001:db8:1::1");
        outside = new Applications(lab, internet.server());
        office = host("office", trunk, """
                address add 10.1.0.10/24 dev eth0
                address add 10.1.0.254/24 dev eth0
                address add 2001:db8:30::10/64 dev eth0
                route add default via 10.1.0.1
                route add default via 2001:db8:30::1
                """);
        guest = host("guest", trunk, "address add 10.2.0.5/24 dev eth0\nroute add default via 10.2.0.1");
        office.host().set("ipv4/ip_forward", 1);
        downstream = host("lab", office.host(), "address add 10.9.0.5/24 dev eth0\nroute add default via 10.9.0.1");
        office.host().ip("address add 10.9.0.1/24 dev lab");
        new OpenVSwitch(lab, trunk)
                .run("ovs-vsctl add-br lan -- set bridge lan datapath_type=netdev -- add-port lan trunk"
                        + " -- add-port lan office tag=30 -- add-port lan guest tag=40");

        server = WebServer.start(internet.server());
        Child forwarded = WebServer.start(office.host());
        millrace = new Millrace(lab, gateway);
        millrace.run(
                        "--workers 2 --port office=packet:lan0 --port guest=packet:lan0 --port wan=packet:wan0"
                                + " --address wan=2001:db8:1::1",
                        "--policy",
                        documentedPolicy(lab, 0))
                .await("ready");
        server.await("listening");
        forwarded.await("listening");
    }

    @AfterAll
    void removeTheNetwork() {
        lab.close();
    }

    @Test
    void everyNetworkReachesTheInternet() {
        for (Applications host : new Applications[] {office, guest, downstream}) {
            assertThat(host.visit(SERVER_V4, WebServer.PORT).client()).isEqualTo(Addresses.of(POOL));
            host.download(SERVER_V4, WebServer.PORT);
        }
        assertThat(office.visit(SERVER_V6, WebServer.PORT).client()).isEqualTo(Addresses.of(OFFICE_HOST_V6));
    }

    @Test
    void theOfficeReachesAGuestInOneHopAndNobodyReachesTheOffice() {
        assertThat(office.traceroute(GUEST_HOST)).containsExactly(Addresses.of("10.1.0.1"), Addresses.of(GUEST_HOST));
        assertThat(guest.knock(OFFICE_HOST, WebServer.PORT)).isEqualTo(CURL_TIMED_OUT);
        assertThat(outside.knock(OFFICE_HOST_V6, WebServer.PORT)).isEqualTo(CURL_TIMED_OUT);
    }

    @Test
    void theForwardServesTheInternetAndBothNetworks() {
        assertThat(outside.visit(POOL, 80).client()).isEqualTo(Addresses.of(SERVER_V4));
        outside.download(POOL, 80);
        assertThat(guest.visit(POOL, 80).server()).isEqualTo(Addresses.of(OFFICE_HOST));
        assertThat(downstream.visit(POOL, 80).client()).isEqualTo(Addresses.of(POOL));
    }

    @Test
    void theGatewaysAddressesAnswerPings() {
        for (String address : new String[] {"10.1.0.1", "2001:db8:30::1", "10.2.0.1", POOL}) {
            office.ping(address, 1000);
        }
        downstream.ping("10.1.0.1", 56);
        guest.ping("10.2.0.1", 56);
        outside.ping(POOL, 56);
        outside.ping("2001:db8:1::1", 56);
    }

    @Test
    void aLongPacketIsSplitOrItsSenderLearnsTheMtu() {
        guest.ping(SERVER_V4, 1464);
        Child refused = guest.host().start("ping -n -c 1 -w 30 -M do -s 1472 198.51.100.1");
        refused.exitStatus();
        assertThat(refused.out()).contains("From 10.2.0.1", "mtu = 1492");
        guest.host().run("ping -n -c 1 -w 30 -M dont -s 1472", ROUTER_V4);
    }

    @Test
    void aDownloadOutlivesTheRoutersMacAndItsSilenceShowsInStat() throws IOException {
        var transfer = new Transfer(office, server);
        transfer.advance();

        internet.router().ip("link set near address 02:00:00:00:00:fd");
        transfer.advance();
        transfer.advance();
        transfer.finishWithTheRightDigest();
        office.ping(SERVER_V6, 56);

        internet.router().ip("address delete " + ROUTER_V4 + "/24 dev near");
        try {
            Patience.until(() -> stat().contains("next hop " + ROUTER_V4 + " on wan is unresolved"), this::stat);
            office.knock(SERVER_V4, WebServer.PORT);
            assertThat(stat()).containsPattern("unresolved +wan +[1-9]");
        } finally {
            internet.router().ip("address add " + ROUTER_V4 + "/24 dev near");
        }
        office.ping(SERVER_V4, 56);
    }

    @Test
    void aOneArmedGatewayTranslatesForAHostOnTheRoutersOwnSwitch() throws IOException {
        try (var other = new Lab()) {
            Namespace gateway = Millrace.silenced(other.namespace("gateway"));
            Internet beyond = Internet.beyond(gateway, other);
            var client = new Applications(other, other.namespace("client"));
            beyond.plug(client.host(), "host0");
            client.host().ip("address add 10.0.0.5/24 dev host0\nroute add default via 10.0.0.1");
            Child pages = WebServer.start(beyond.server());
            new Millrace(other, gateway)
                    .run("--port lan=xdp:wan0 --port wan=xdp:wan0", "--policy", documentedPolicy(other, 1))
                    .await("ready");
            pages.await("listening");

            assertThat(client.visit(SERVER_V4, WebServer.PORT).client()).isEqualTo(Addresses.of(POOL));
            client.download(SERVER_V4, WebServer.PORT);
        }
    }

    private String stat() {
        return millrace.start("stat").succeed();
    }

    /** Open vSwitch's userspace datapath finishes no checksum, so the host must. */
    private Applications host(String name, Namespace cabledTo, String setUp) {
        Namespace host = lab.namespace(name).cable("eth0", cabledTo, name).ip(setUp);
        host.run("ethtool -K eth0 tx off");
        return new Applications(lab, host);
    }

    private static Path documentedPolicy(Lab lab, int index) throws IOException {
        String policy = Pattern.compile("```yaml\\R(uplink:.*?)```", Pattern.DOTALL)
                .matcher(Files.readString(Path.of("..", "docs", "gateway.md")))
                .results()
                .toList()
                .get(index)
                .group(1);
        return lab.write("policy.yaml", policy);
    }
}
