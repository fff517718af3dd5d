package io.millrace.cli.policy;

import static io.millrace.cli.policy.Policies.withLayers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.Engine;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Timeouts;
import io.millrace.parser.Link;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PolicyFileTest {
    private static final String YAML = """
            # Büro 🏢
            uplink: wan
            ports:
              lan:
                owns: {proto: tcp, dst_port: [22, 8000-8099]}
                max_connections: 10
            """;

    private Policies files;

    @BeforeEach
    void makeFolder(@TempDir Path folder) {
        files = new Policies(folder);
    }

    @Test
    void everySettingReachesItsBuilder() throws IOException {
        Policy policy = files.read("""
                uplink: {name: up, link: IP}
                timeouts: {udp: 1.5m, icmp: 500ms, tcp_opening: 7, tcp_established: 2 h, tcp_closing: 1d}
                ports:
                  red:
                    owns: {src: 10.0.0.0/8, dst: "fd00::1", proto: 17, src_port: 1, dst_port: 2, icmp_type: 3,
                           roce_qp: 4, ether_type: [0x88b5, 34998, lldp], vlan: 5, vni: 6}
                    network: shop
                    max_connections: 9
                    link: ip
                    tcp: strict
                    reset_on_end: yes
                  blue:
                """);

        assertThat(policy.uplink()).isEqualTo("up");
        assertThat(policy.uplinkLink()).isEqualTo(Link.IP);
        Timeouts t = policy.timeouts();
        assertThat(List.of(t.udp(), t.icmp(), t.tcpOpening(), t.tcpEstablished(), t.tcpClosing()))
                .map(Duration::toMillis)
                .containsExactly(90_000L, 500L, 7_000L, 7_200_000L, 86_400_000L);
        Match owns = Match.any()
                .src("10.0.0.0/8")
                .dst("fd00::1")
                .proto("udp")
                .srcPort(1)
                .dstPort(2);
        assertThat(policy.ports())
                .usingRecursiveComparison()
                .isEqualTo(List.of(
                        PortPolicy.named("red")
                                .owns(owns.icmpType(3)
                                        .roceQp(4)
                                        .etherType(0x88b5, 0x88b6, 0x88cc)
                                        .vlan(5)
                                        .vni(6))
                                .network("shop")
                                .maxConnections(9)
                                .link(Link.IP)
                                .strictTcp(true)
                                .resetOnEnd(true),
                        PortPolicy.named("blue")));
    }

    @Test
    void everyLayerActsAsItsKeysSay() throws IOException {
        Policy policy = files.read(withLayers("""
                - acl:
                    in: [{allow: {dst_port: 8080}}, {deny: {}}]
                    out: [{reject: {dst_port: 25}}]
                - balancer: {proto: TCP, vip: "203.0.113.2:80", backends: 10.0.0.7:8080}
                - snat: {match: {src: 10.0.0.0/8}, pool: [203.0.113.1], ports: 7000-7001, ports_per_source: 1}
                - route: {mac: 02:00:00:00:00:01, gateway_mac: 02:00:00:00:00:02, port_mac: 02:00:00:00:00:03}
                - microcode: {match: {proto: udp}, out: set ip.dscp 46}
                """));
        try (var engine = Engine.builder()
                        .maxConnections(16)
                        .uplink("wan")
                        .port(policy.ports().get(0))
                        .build();
                var worker = engine.newWorker()) {
            Function<String, Function<Frame, String>> from = port -> frame -> {
                byte[] bytes = frame.bytes();
                if (worker.process(engine.port(port), ByteBuffer.wrap(bytes), 0) != Verdict.FORWARD) {
                    return worker.lastDropReason().label();
                }
                Dissection out = Dissection.of(bytes);
                return "%s %s %s %s tos %s"
                        .formatted(out.srcMac(), out.dstMac(), out.source(), out.destination(), out.tos());
            };
            var outward = from.apply("lan");
            var inward = from.apply("wan");

            assertThat(outward.apply(Frame.udp("10.0.0.5:7001", "192.0.2.9:53")))
                    .isEqualTo("02:00:00:00:00:01 02:00:00:00:00:02 203.0.113.1:7001 192.0.2.9:53 tos 184");
            assertThat(outward.apply(Frame.udp("10.0.0.5:7000", "192.0.2.9:53")))
                    .isEqualTo("nat-source-limit");
            assertThat(outward.apply(Frame.udp("10.0.0.6:9", "192.0.2.9:53"))).contains("203.0.113.1:7000");
            assertThat(outward.apply(Frame.udp("172.16.0.1:9", "192.0.2.9:53"))).contains("172.16.0.1:9");
            assertThat(outward.apply(Frame.udp("172.16.0.1:9", "192.0.2.9:25"))).isEqualTo("rejected");
            assertThat(inward.apply(Frame.tcp("192.0.2.9:999", "203.0.113.2:80").flags("S")))
                    .isEqualTo("02:00:00:00:00:01 02:00:00:00:00:03 192.0.2.9:999 10.0.0.7:8080 tos 0");
            assertThat(inward.apply(Frame.udp("192.0.2.9:999", "10.0.0.7:53"))).isEqualTo("denied");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
    void encodingMarkAndLineEndsChangeNothing(String encoding) throws IOException {
        String byteOrderMark = Character.toString(0xfeff);
        for (String mark : encoding.equals("UTF-8") ? List.of("", byteOrderMark) : List.of(byteOrderMark)) {
            for (String end : List.of("\n", "\r\n", "\r")) {
                assertThat(files.read((mark + YAML.replace("\n", end)).getBytes(Charset.forName(encoding))))
                        .usingRecursiveComparison()
                        .isEqualTo(files.read(YAML));
            }
        }
    }

    @Test
    void wideTextWithoutAMarkIsRefusedWithTheRemedy() {
        assertThatThrownBy(() -> files.read(YAML.getBytes(StandardCharsets.UTF_16LE)))
                .hasMessageContaining("UTF-16 without a byte-order mark; save it as UTF-8");
    }

    @Test
    void noBreakSpacesAreSpaces() throws IOException {
        assertThat(files.read(YAML.replace(' ', (char) 0xa0)))
                .usingRecursiveComparison()
                .isEqualTo(files.read(YAML));
    }

    @Test
    void aCommentMayBeInAnyEncoding() throws IOException {
        assertThat(files.read(YAML.getBytes(StandardCharsets.ISO_8859_1)).ports())
                .hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"""
            {"uplink":"wan","ports":{"lan":{"owns":{"proto":6,"dst_port":[22,"8000-8099"]},"max_connections":10}}}""", """
            {
            \t"$schema": "docs\\/policy.schema.json",
            \t"uplink":\t"wan",
            \t"ports": {"lan": {
            \t\t"owns": {"proto": "TCP", "dst_port": ["22", "8000-8099"]},
            \t\t"max_connections": "10", "layers": null}}
            }
            """, """
            ---
            uplink:\twan\t# tabs between words
            \t# and before a comment
            ports: {lan: {owns: {proto: Tcp, dst_port: [022, '8000-8099']}, max_connections: 010}}
            ---
            """})
    void otherSpellingsMeanTheSame(String text) throws IOException {
        assertThat(files.read(text))
                .usingRecursiveComparison()
                .ignoringFields("ports.text")
                .isEqualTo(files.read(YAML));
    }

    @Test
    void namesThatLookLikeOtherTypesStayAsTyped() throws IOException {
        Policy policy = files.read("uplink: no\nports: {010: {network: 1e3}}");

        assertThat(policy.uplink()).isEqualTo("no");
        assertThat(policy.ports().get(0).name()).isEqualTo("010");
        assertThat(policy.ports().get(0).network()).contains("1e3");
    }

    @Test
    void aMergeAddsOnlyTheKeysThatAreMissing() throws IOException {
        List<PortPolicy> ports = files.read("""
                uplink: wan
                ports:
                  a: &usual {owns: {vlan: &tags [1, 2]}, tcp: strict, max_connections: 5}
                  b: {owns: {vni: *tags}, <<: *usual, max_connections: 6}
                """).ports();

        assertThat(ports.get(1))
                .usingRecursiveComparison()
                .isEqualTo(PortPolicy.named("b")
                        .owns(Match.any().vni(1, 2))
                        .strictTcp(true)
                        .maxConnections(6));
    }

    @Test
    void thousandsOfPortsShareOneAclOfTenThousandRules() throws IOException {
        String rules = IntStream.range(0, 10_000)
                .mapToObj(i -> "{allow: {dst_port: " + i + "}}")
                .collect(Collectors.joining(", "));
        String ports = IntStream.range(0, 2_000)
                .mapToObj(i -> "  p" + i + ": {owns: {vni: " + i + "}, layers: [*big]}\n")
                .collect(Collectors.joining());

        Policy policy = files.read(withLayers("- &big {acl: {in: [" + rules + "]}}") + ports);

        assertThat(policy.ports()).hasSize(2_001);
        assertThat(policy.ports().get(2_000).layers().get(0))
                .isSameAs(policy.ports().get(0).layers().get(0));
    }

    @Test
    void warningsComeInTheOrderOfTheirLines() throws IOException {
        List<String> warnings = files.warnings("""
                uplink: wan
                ports:
                  a:
                    owns: {dst: [10.0.0.0/9, 10.128.0.0/9]}
                    layers:
                      - acl:
                          out:
                            - deny: {proto: tcp}
                            - allow: {proto: tcp, dst_port: 22}
                          in:
                            - allow: {proto: icmp, dst_port: 22}
                      - snat: {pool: 192.0.2.1, match: {src: 10.0.0.1, dst: "fd00::1"}}
                  b:
                    owns: {dst: 10.0.0.0/8}
                """);

        assertThat(warnings).hasSize(4);
        assertThat(warnings.get(0))
                .isEqualTo("p.yaml:9: warning: rule 2 can never match: rule 1 matches all that it does");
        assertThat(warnings.get(1)).startsWith("p.yaml:11: warning: rule 1 can never match: ");
        assertThat(warnings.get(2)).startsWith("p.yaml:12: warning: this can never match: ");
        assertThat(warnings.get(3))
                .startsWith("p.yaml:14: warning: port 'b' gets nothing from the uplink: 'a' on line 3");
    }
}
