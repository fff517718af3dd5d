package io.millrace.cli.live;

import static io.millrace.cli.live.Internet.SERVER_V4;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.cli.Main;
import io.millrace.testkit.Frame;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Namespace;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** nfdump's collector and tshark read the IPFIX, and find in it the counts of the engine's own connection log. */
@Live(tools = {"nfcapd", "nfdump", "tshark", "ss", "curl"})
@Tag("slow")
class IpfixLiveTest {
    private static final String PORTS = "--port lan=packet:lan0 --port wan=packet:wan0";
    private static final Path OFFICE = Path.of("..", "samples", "office.pcap").toAbsolutePath();

    private record Counts(long packets, long octets, long sessionsCreated, long sessionsDeleted) {}

    @Test
    void aReplayOfARealCapture() throws IOException {
        try (Lab lab = new Lab()) {
            Namespace host = lab.namespace("host");
            Path log = lab.path("connections");
            Path file = lab.path("ipfix");
            Path policy = OFFICE.resolveSibling("office.yaml");
            String flags = "--inside 10.0.0.0/24 --inside fd00::/64 --ipfix-every 100ms --policy";
            var collector = new Collector(lab, host);

            replay(host, flags, policy, OFFICE, "--connections", log, "--ipfix", Collector.URL);
            replay(host, flags, policy, OFFICE, "--ipfix", file);

            assertThat(byNfdump(collector.stop())).isEqualTo(byTheEngine(log));
            assertThat(collector.log()).contains("Sequence Errors: 0");
            assertThat(byTshark(host, file)).isEqualTo(byTheEngine(log));
            assertThat(host.run("tshark -q -z expert -r", file)).isBlank();
        }
    }

    @Test
    void aReplayThroughNat64Nat46AndPortBlocks() throws IOException {
        try (Lab lab = new Lab()) {
            Namespace host = lab.namespace("host");
            Path log = lab.path("connections");
            Path file = lab.path("ipfix");
            Path policy = lab.write("policy.yaml", """
                    uplink: wan
                    ports:
                      lan:
                        layers:
                          - nat64: {prefix: "2001:db8:64::/96", pool: 203.0.113.64}
                          - snat: {match: {src: 10.0.0.0/8}, pool: 203.0.113.1, ports: 40000-40063, block: 64}
                      old:
                        owns: {dst: "2001:db8:46::/64"}
                        layers: [nat46: {prefix: "2001:db8:64::/96", map: {10.0.0.6: "2001:db8:46::6"}}]
                    """);
            Object[] inputs = {
                "--in",
                "lan=" + capture(lab, "nat64", Frame.udp("[fd00::5]:40000", "[2001:db8:64::c633:6407]:53")),
                "--in",
                "lan=" + capture(lab, "nat44", Frame.udp("10.0.0.5:40000", "198.51.100.7:53")),
                "--in",
                "wan=" + capture(lab, "reply", Frame.udp("198.51.100.7:53", "203.0.113.64:40000")),
                "--in",
                "old=" + capture(lab, "nat46", Frame.udp("10.0.0.6:40000", "198.51.100.7:53")),
                "--policy",
                policy,
                "--connections",
                log
            };
            var collector = new Collector(lab, host);

            replay(host, "--ipfix " + Collector.URL, inputs);
            replay(host, "--ipfix " + file, inputs);

            assertThat(byTheEngine(log)).isEqualTo(new Counts(4, 48 + 3 * 28, 3, 3));
            assertThat(byNfdump(collector.stop())).isEqualTo(byTheEngine(log));
            assertThat(byTshark(host, file)).isEqualTo(byTheEngine(log));
            assertThat(host.run("tshark -V -r", file).replaceAll("\\s+", " "))
                    .contains("Nat Event: NAT64 session create (6) SrcAddr: fd00::5 DstAddr: 2001:db8:64::c633:6407")
                    .contains(
                            "Post NAT Source IPv4 Address: 203.0.113.64 Post NAT Destination IPv4 Address: 198.51.100.7")
                    .contains("Post NAT Source IPv6 Address: 2001:db8:46::6")
                    .contains("Port block allocation (16) SrcAddr: 10.0.0.5 Post NAT Source IPv4 Address: 203.0.113.1")
                    .contains("Port Range Start: 40000 Port Range End: 40063");
        }
    }

    @Test
    void aGatewayThatSendsToACollector() throws IOException {
        try (var home = new Home()) {
            Path log = home.lab.path("connections");
            var collector = new Collector(home.lab, home.gateway);
            Child process = home.open(
                    PORTS + " --workers 2 --ipfix-every 100ms --ipfix " + Collector.URL + " --connections", log);

            var transfer = new Transfer(home.client, home.server);
            for (int page = 0; page < 5; page++) {
                transfer.advance();
                home.client.visit(SERVER_V4, WebServer.PORT);
            }
            Patience.until(() -> metric(home, "ipfix_records_sent") > 20, () -> "periodic records from " + process);
            transfer.finishWithTheRightDigest();
            process.signal("TERM").succeed();

            assertThat(byNfdump(collector.stop())).isEqualTo(byTheEngine(log));
            assertThat(collector.log()).contains("Sequence Errors: 0");
            assertThat(process.err()).doesNotContain("ipfix");
        }
    }

    /** A state this small is handed over with exact counts, so the last process's log has those of all three. */
    @Test
    void aGatewayThatAppendsToAFileThroughAnUpgradeAndARestart() throws IOException {
        try (var home = new Home()) {
            Path log = home.lab.path("connections");
            Path file = home.lab.path("ipfix");
            Object[] files = {"--state", home.lab.path("state"), "--connections", log, "--ipfix", file};
            Child first = home.open(PORTS + " --ipfix-every 100ms", files);
            var transfer = new Transfer(home.client, home.server);
            transfer.advance();

            Child second = home.open(PORTS, files);
            first.succeed();
            transfer.advance();
            second.signal("TERM").succeed();
            Child third = home.open(PORTS + " --ipfix-every 100ms", files);
            transfer.advance();
            transfer.finishWithTheRightDigest();
            third.signal("TERM").succeed();

            assertThat(byTheEngine(log).sessionsCreated()).isOne();
            assertThat(byTshark(home.gateway, file)).isEqualTo(byTheEngine(log));
        }
    }

    @Test
    void aDeadCollectorIsCountedAndLoggedOnceWhileForwardingGoesOn() throws IOException {
        try (var home = new Home()) {
            Child process = home.open(PORTS + " --ipfix-every 100ms --ipfix " + Collector.URL);

            var transfer = new Transfer(home.client, home.server);
            Patience.until(
                    () -> {
                        transfer.advance();
                        return metric(home, "ipfix_records_lost") > 5;
                    },
                    () -> "losses in " + process);
            transfer.finishWithTheRightDigest();
            process.signal("TERM").succeed();

            assertThat(process.err()).containsOnlyOnce(Collector.URL).contains("no collector listens there");
        }
    }

    private static void replay(Namespace host, String flags, Object... more) {
        Object[] arguments = Stream.concat(
                        Stream.of(("replay --max-connections 1024 " + flags).split(" ")), Stream.of(more))
                .toArray();
        host.startJava(Main.class, List.of("--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"), arguments)
                .succeed();
    }

    /** A pcap of one frame. */
    private static Path capture(Lab lab, String name, Frame frame) throws IOException {
        byte[] bytes = frame.bytes();
        ByteBuffer file = ByteBuffer.allocate(40 + bytes.length);
        file.putInt(0xa1b2c3d4).putInt(0x0002_0004).putLong(0).putInt(0xffff).putInt(1);
        file.putInt(1_700_000_000)
                .putInt(0)
                .putInt(bytes.length)
                .putInt(bytes.length)
                .put(bytes);
        return Files.write(lab.path(name), file.array());
    }

    private static long metric(Home home, String name) {
        return home.millrace
                .start("stat --all")
                .succeed()
                .lines()
                .map(line -> line.strip().split(" +", -1))
                .filter(words -> words[0].equals(name))
                .mapToLong(words -> Long.parseLong(words[1].replace(",", "")))
                .sum();
    }

    /** From each connection's last line. */
    private static Counts byTheEngine(Path log) throws IOException {
        Map<String, JsonNode> last = new HashMap<>();
        for (String line : Files.readAllLines(log)) {
            JsonNode row = new ObjectMapper().readTree(line);
            last.put(row.get("proto") + " " + row.get("client") + row.get("server"), row);
        }
        List<JsonNode> rows = List.copyOf(last.values());
        List<JsonNode> sessions =
                rows.stream().filter(row -> row.has("translated_client")).toList();
        assertThat(sessions).isNotEmpty();
        return new Counts(
                sum(rows, "client_packets") + sum(rows, "server_packets"),
                sum(rows, "client_ip_bytes") + sum(rows, "server_ip_bytes"),
                sessions.size(),
                sessions.stream().filter(row -> row.has("ended")).count());
    }

    private static Counts byNfdump(List<JsonNode> records) {
        List<Long> events = records.stream()
                .map(record -> record.path("nat_event_id").asLong())
                .toList();
        return counts(sum(records, "in_packets"), sum(records, "in_bytes"), events);
    }

    private static Counts byTshark(Namespace host, Path file) {
        return counts(
                field(host, file, "cflow.packets").stream()
                        .mapToLong(value -> value)
                        .sum(),
                field(host, file, "cflow.octets").stream()
                        .mapToLong(value -> value)
                        .sum(),
                field(host, file, "cflow.nat_event"));
    }

    private static Counts counts(long packets, long octets, List<Long> natEvents) {
        return new Counts(
                packets,
                octets,
                natEvents.stream().filter(event -> event == 4 || event == 6).count(),
                natEvents.stream().filter(event -> event == 5 || event == 7).count());
    }

    private static List<Long> field(Namespace host, Path file, String name) {
        return Arrays.stream(
                        host.run("tshark -T fields -e " + name + " -r", file).split("[,\\s]"))
                .filter(value -> !value.isEmpty())
                .map(Long::valueOf)
                .toList();
    }

    private static long sum(List<JsonNode> objects, String key) {
        return objects.stream().mapToLong(object -> object.path(key).asLong()).sum();
    }
}
