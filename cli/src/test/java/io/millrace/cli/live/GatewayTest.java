package io.millrace.cli.live;

import static io.millrace.cli.live.Applications.CURL_REFUSED;
import static io.millrace.cli.live.Applications.CURL_TIMED_OUT;
import static io.millrace.cli.live.Internet.ROUTER_V4;
import static io.millrace.cli.live.Internet.ROUTER_V6;
import static io.millrace.cli.live.Internet.SERVER_V4;
import static io.millrace.cli.live.Internet.SERVER_V6;
import static io.millrace.cli.live.Office.NAT64_PREFIX;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.live.Applications.Visit;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Namespace;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * One process with two workers joins an {@link Office} on each kind of port to the {@link Internet}. Every host keeps
 * its default offloads.
 */
@Live(tools = {"curl", "ping", "traceroute", "iperf3", "nft"})
@Tag("slow")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class GatewayTest {
    /** The ways out of an office: the server as the client names it, the pool, and the hops before the server. */
    enum Outward {
        IPV4(SERVER_V4, "203.0.113.#", "10.0.#.1 " + ROUTER_V4),
        IPV6(SERVER_V6, "2001:db8:1::#", "fd00:#::1 " + ROUTER_V6),
        // The translator and the route each spend a hop. The route sees IPv4, and so answers from its IPv4 address.
        NAT64(
                NAT64_PREFIX + SERVER_V4,
                "203.0.113.6#",
                "fd00:#::1 " + NAT64_PREFIX + "10.0.#.1 " + NAT64_PREFIX + ROUTER_V4);

        final String server;
        final String pool;
        final String hops;

        Outward(String server, String pool, String hops) {
            this.server = server;
            this.pool = pool;
            this.hops = hops;
        }
    }

    /** The ways in: the caller, the virtual address, the office's prefix, and the router as the caller sees it. */
    enum Inward {
        IPV4(SERVER_V4, "203.0.113.10#", "10.0.#.", "198.51.100.1"),
        IPV6(SERVER_V6, "2001:db8:1::10#", "fd00:#::", "2001:db8:7::1");

        final String caller;
        final String vip;
        final String prefix;
        final String router;

        Inward(String caller, String vip, String prefix, String router) {
            this.caller = caller;
            this.vip = vip;
            this.prefix = prefix;
            this.router = router;
        }
    }

    private final Map<Office, Applications> inside = new EnumMap<>(Office.class);
    private final Map<Office, SourceRecorder> insideWitnesses = new EnumMap<>(Office.class);
    private Lab lab;
    private Applications outside;
    private SourceRecorder outsideWitness;

    @BeforeAll
    void buildTheNetwork() {
        lab = new Lab();
        Namespace gateway = Millrace.silenced(lab.namespace("gateway"));
        Internet internet = Internet.beyond(gateway, lab);
        // Lets the outside try an office's own addresses, which only the filter then protects.
        internet.router().ip("route add 10.0.0.0/16 via 203.0.113.1\nroute add fd00::/16 via 2001:db8:1::1");
        outside = new Applications(lab, internet.server());
        outsideWitness = new SourceRecorder(internet.server());
        var servers = new ArrayList<>(List.of(WebServer.start(internet.server())));
        for (Office office : Office.values()) {
            Namespace host = lab.namespace(office.kind());
            inside.put(office, new Applications(lab, host));
            insideWitnesses.put(office, new SourceRecorder(host));
            servers.add(WebServer.start(host));
            if (office.isVeth()) {
                gateway.cable(office.device(), host, office.device());
            }
        }
        startMillrace(gateway).await("ready");
        inside.forEach((office, client) -> {
            if (!office.isVeth()) {
                gateway.ip("link set " + office.device() + " netns " + client.host());
            }
            office.configure(client.host());
        });
        servers.forEach(server -> server.await("listening"));
    }

    private Child startMillrace(Namespace gateway) {
        String policy =
                Stream.of(Office.values()).map(Office::policy).collect(joining("", "uplink: wan\nports:\n", ""));
        String ports = Stream.of(Office.values())
                .map(office -> "--port %s=%1$s:%s".formatted(office.kind(), office.device()))
                .collect(joining(" "));
        return new Millrace(lab, gateway)
                .run("--workers 2 --port wan=packet:wan0 " + ports, "--policy", lab.write("policy.yaml", policy));
    }

    @AfterAll
    void removeTheNetwork() {
        lab.close();
    }

    static Stream<Object[]> outward() {
        return fromEveryOffice(Outward.values());
    }

    static Stream<Object[]> inward() {
        return fromEveryOffice(Inward.values());
    }

    private static Stream<Object[]> fromEveryOffice(Object[] ways) {
        return Stream.of(Office.values()).flatMap(office -> Stream.of(ways).map(way -> new Object[] {office, way}));
    }

    @ParameterizedTest
    @MethodSource("outward")
    void curlComesFromThePoolAndGetsEveryByte(Office office, Outward way) {
        Visit visit = inside.get(office).visit(way.server, WebServer.PORT);

        assertThat(visit.client()).isEqualTo(address(office, way.pool));
        assertThat(visit.clientPort()).isBetween(20000, 29999);
        inside.get(office).download(way.server, WebServer.PORT);
    }

    @ParameterizedTest
    @MethodSource("outward")
    void pingComesFromThePoolAndIsAnswered(Office office, Outward way) {
        List<InetAddress> callers = outsideWitness.callersDuring(() -> {
            inside.get(office).ping(way.server, 56);
            if (way != Outward.NAT64) { // which cannot translate a fragmented ping
                inside.get(office).ping(way.server, 4000);
            }
        });

        assertThat(callers).containsExactly(address(office, way.pool));
    }

    @ParameterizedTest
    @MethodSource("outward")
    void tracerouteNamesEveryHop(Office office, Outward way) {
        List<InetAddress> callers =
                outsideWitness.callersDuring(() -> assertThat(inside.get(office).traceroute(way.server))
                        .isEqualTo(addresses(office, way.hops + " " + way.server)));

        assertThat(callers).containsExactly(address(office, way.pool));
    }

    @ParameterizedTest
    @MethodSource("outward")
    void iperfComesFromThePool(Office office, Outward way) {
        assertThat(inside.get(office).iperf(outside.host(), way.server)).isEqualTo(address(office, way.pool));
    }

    @ParameterizedTest
    @MethodSource("outward")
    void whatTheFilterRefusesNeverReachesTheServer(Office office, Outward way) {
        Applications client = inside.get(office);

        List<InetAddress> callers = outsideWitness.callersDuring(() -> {
            assertThat(client.knock(way.server, WebServer.DENIED_PORT)).isEqualTo(CURL_TIMED_OUT);
            assertThat(client.curl(way.server, WebServer.REJECTED_PORT, "/who").exitStatus())
                    .isEqualTo(CURL_REFUSED);
        });

        assertThat(callers).isEmpty();
    }

    @ParameterizedTest
    @MethodSource("inward")
    void theBalancerUsesBothBackendsAndKeepsTheCallersAddress(Office office, Inward way) {
        String vip = office.fill(way.vip);

        // The choice is a hash of the tuple, so fixed ports make it the same in every run.
        List<Visit> visits = IntStream.range(0, 6)
                .mapToObj(i -> outside.visit(
                        vip, 80, "--local-port", office.fill("1#" + (way == Inward.IPV4 ? "40" : "60") + i)))
                .toList();

        assertThat(visits).extracting(Visit::client).containsOnly(Addresses.of(way.caller));
        assertThat(visits)
                .extracting(Visit::server)
                .containsOnly(address(office, way.prefix + 7), address(office, way.prefix + 8));
        outside.download(vip, 80);
    }

    @ParameterizedTest
    @MethodSource("inward")
    void iperfReachesABackend(Office office, Inward way) {
        assertThat(outside.iperf(inside.get(office).host(), office.fill(way.vip)))
                .isEqualTo(Addresses.of(way.caller));
    }

    @ParameterizedTest
    @MethodSource("inward")
    void tracerouteShowsOnlyTheVirtualAddress(Office office, Inward way) {
        assertThat(outside.traceroute(office.fill(way.vip), "--tcp", "--port=80"))
                .isEqualTo(addresses(office, way.router + " " + way.vip + " " + way.vip));
    }

    @ParameterizedTest
    @MethodSource("inward")
    void onlyAllowedPortsOfAnInsideHostCanBeReached(Office office, Inward way) {
        String host = office.fill(way.prefix + 5);

        List<InetAddress> callers = insideWitnesses.get(office).callersDuring(() -> {
            assertThat(outside.host().start("ping -n -c 1 -W 0.05", host).exitStatus())
                    .isEqualTo(1);
            assertThat(outside.knock(host, WebServer.DENIED_PORT)).isEqualTo(CURL_TIMED_OUT);
        });

        assertThat(callers).isEmpty();
        assertThat(outside.visit(host, WebServer.PORT).server()).isEqualTo(Addresses.of(host));
    }

    private static InetAddress address(Office office, String template) {
        return Addresses.of(office.fill(template));
    }

    private static List<InetAddress> addresses(Office office, String templates) {
        return Stream.of(templates.split(" "))
                .map(template -> address(office, template))
                .toList();
    }
}
