package io.millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.policy.Policy;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.engine.Metric;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class ExplainCommandTest extends ManagementRig {
    private Run offline(String words) throws IOException {
        return offline(POLICY, words);
    }

    private Run offline(String policy, String words) throws IOException {
        return Run.of(("explain --policy " + file("p.yaml", policy) + " " + words).split(" "));
    }

    @Test
    void aDenialCitesItsRuleByFileAndLine() throws IOException {
        assertThat(lines(offline("--from lan tcp 10.0.0.5 198.51.100.25:25")))
                .contains(folder.resolve("p.yaml") + ":10: deny: {proto: tcp, dst_port: 25}")
                .last()
                .asString()
                .startsWith("Verdict drop, denied");
    }

    @ParameterizedTest
    @CsvSource({
        "lan udp 10.9.0.5 198.51.100.7:53, 203.0.113.254",
        "wan udp 198.51.100.7 10.9.0.5:53, 10.0.0.254",
    })
    void aTupleHasItsPortsTagAndItsNextHopIsNamed(String packet, String router) throws IOException {
        String policy = """
                uplink: {name: wan, vlan: 10}
                ports:
                  lan:
                    vlan: 30
                    layers:
                      - route: {mac: 02:00:00:00:00:01, gateway: 203.0.113.254, routes: {10.9.0.0/24: 10.0.0.254}}
                """;

        assertThat(offline(policy, "--from " + packet).out()).contains("it goes to the router at " + router + ",");
    }

    @Test
    void jsonHasTheAnswersTheChangesAndThePacketThatLeaves() throws IOException {
        Map<String, String> json =
                fields(offline("--json --from lan udp " + HOST + " > " + SERVER).out());

        assertThat(json)
                .containsEntry("/lookup", "miss")
                .containsEntry("/rulings/0/rule", "1")
                .containsEntry("/rulings/0/at", folder.resolve("p.yaml") + ":9")
                .containsEntry("/rulings/1/at", folder.resolve("p.yaml") + ":11")
                .containsEntry("/changes/0/after", "203.0.113.1")
                .containsEntry("/egress", "wan");
        assertThat(result(json).source()).isEqualTo(OUTSIDE);
    }

    @ParameterizedTest
    @CsvSource({
        "tcp 10.0.0.5:1 192.0.2.1:2 --payload 3 --flags FA --seq 4294967295, 6",
        "udp [fd00::5]:1 [2001:db8::1]:2 --payload 1001 --vlan 7, 17",
        "sctp 10.0.0.5:1 192.0.2.1:2, 132",
        "icmp 10.0.0.5:7 192.0.2.1, 1",
        "icmp 10.0.0.5 192.0.2.1:7, 1",
        "icmp fd00::5 2001:db8::1 --ttl 1, 58",
        "50 10.0.0.5 192.0.2.1, 50"
    })
    void aTupleBecomesASoundPacket(String tuple, int protocol) throws IOException {
        Dissection packet =
                result(fields(offline(lan(), "--json --from lan " + tuple).out()));

        assertThat(packet.proto()).isEqualTo(protocol);
        assertThat(packet.badChecksums()).isEmpty();
    }

    @Test
    void hexAndAFrameOfACaptureAreTheSamePacket() throws IOException {
        String capture = file("two.pcap", new Pcap().at(0, REQUEST, MAIL));
        String bare = file("bare.pcap", new Pcap(Pcap.RAW_IP).at(0, MAIL.ipBytes()));

        Run ofHex = offline("--from lan --hex " + HexFormat.ofDelimiter(":").formatHex(MAIL.bytes()));

        assertThat(ofHex.out()).contains("drop, denied");
        assertThat(offline("--from lan --frame 2 " + capture)).isEqualTo(ofHex);
        assertThat(offline("--from lan --frame 1 " + bare).out()).contains("drop, denied");
        assertRefused(offline("--from lan --frame 3 " + capture), 1, "has only 2 frames");
    }

    @Test
    void aMalformedPacketIsExplainedAndIsNoError() throws IOException {
        assertThat(lines(offline("--from lan --hex 0102"))).last().asString().contains("drop, truncated-ethernet");
    }

    @ParameterizedTest
    @CsvSource({
        "udp 10.0.0.5 192.0.2.1:53, 'one of lan, wan'",
        "--from dmz udp 10.0.0.5 192.0.2.1:53, 'the policy has lan, wan'",
        "--from lan udp 10.0.0.5 192.0.2.1, needs a port",
        "--from lan udp 10.0.0.5 [::1]:53, both be IPv4",
        "--from lan udp example.org 192.0.2.1:53, example.org",
        "--from lan quic 10.0.0.5 192.0.2.1:53, not a protocol",
        "--from lan tcp 10.0.0.5 192.0.2.1:53 --flags X, --flags takes",
        "--from lan udp 10.0.0.5 192.0.2.1:53 --ttl 256, --ttl must be 0 to 255",
        "--from lan --hex 123, two hexadecimal digits",
        "--from lan --hex 12 --ttl 1, only for a tuple",
        "--from lan --hex 12 --pid 1, cannot go with",
        "--from lan, give one packet"
    })
    void badUsageNamesItsCause(String words, String cause) throws IOException {
        assertRefused(offline(words), 2, cause);
    }

    @Test
    void aRunningProcessShowsTheConnectionAndIsNotChanged() throws IOException {
        ManagedGateway gateway = gateway();
        gateway.send("lan", REQUEST);
        gateway.pass(42);
        List<Metric> before = gateway.engine.metrics();

        Run reply = gateway.ask("explain", "--from=wan", "udp", SERVER, OUTSIDE);
        Run fresh = gateway.ask("explain", "--from=lan", "tcp", HOST, WEB);

        assertThat(lines(reply))
                .contains(
                        "Connection udp " + HOST + " > " + SERVER + ", leaving from " + OUTSIDE,
                        "unreplied, idle 42s, 1 packet sent and 0 in reply",
                        "Verdict forward to lan");
        assertThat(lines(fresh)).contains("Verdict forward to wan");
        assertThat(gateway.engine.metrics()).isEqualTo(before);
    }

    @Test
    void aTcpTupleIsTheSegmentThatItsConnectionAwaits() throws IOException {
        ManagedGateway gateway = gateway();
        assertThat(flagsOf(gateway, "lan", HOST, WEB)).isEqualTo("S");

        gateway.send("lan", SYN);
        assertThat(flagsOf(gateway, "lan", HOST, WEB)).isEqualTo("S");
        assertThat(flagsOf(gateway, "wan", WEB, OUTSIDE)).isEqualTo("SA");

        gateway.send(
                "wan",
                Frame.tcp(WEB, OUTSIDE)
                        .flags("SA")
                        .ack(Dissection.of(SYN.bytes()).seq() + 1));
        assertThat(flagsOf(gateway, "lan", HOST, WEB)).isEqualTo("A");
    }

    @Test
    void aTupleIsInItsConnectionsWindowUnlessItsNumbersAreGiven() throws IOException {
        ManagedGateway gateway = kept(ManagedGateway.forwarding(control(), POLICY + "    tcp: strict\n"));
        String[] reply = {"explain", "--from=wan", "tcp", WEB, OUTSIDE};
        gateway.send("lan", SYN.seq(3_000_000_000L));
        assertThat(gateway.ask(reply).out()).contains("sequence numbers are made up");

        gateway.send(
                "wan", Frame.tcp(WEB, OUTSIDE).flags("SA").seq(1_000_000_000).ack(3_000_000_001L));
        gateway.send("lan", Frame.tcp(HOST, WEB).flags("A").seq(3_000_000_001L).ack(1_000_000_001));

        assertThat(gateway.ask(reply).out()).contains("forward to lan").doesNotContain("outside the TCP window");
        assertThat(gateway.ask("explain", "--from=wan", "--seq=5", "tcp", WEB, OUTSIDE)
                        .out())
                .contains("drop, out-of-window");
    }

    @Test
    void afterAReloadItCitesTheNewFile() throws IOException {
        ManagedGateway gateway = gateway();
        Policy next = PolicyFile.read(("# one\n# two\n" + POLICY).getBytes(UTF_8), "next.yaml");
        gateway.engine.replacePorts(next.ports());
        gateway.management.reloaded(next);

        assertThat(gateway.ask("explain", "--from=lan", "tcp", HOST, "192.0.2.1:25")
                        .out())
                .contains("next.yaml:12");
    }

    private static String flagsOf(ManagedGateway gateway, String port, String source, String destination) {
        return result(fields(gateway.ask("explain", "--json", "--from", port, "tcp", source, destination)
                        .out()))
                .flags();
    }

    private static Dissection result(Map<String, String> json) {
        assertThat(json).containsKey("/result");
        return Dissection.of(HexFormat.of().parseHex(json.get("/result")));
    }
}
