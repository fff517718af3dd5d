package io.millrace.cli.live;

import static io.millrace.cli.live.Internet.SERVER_V4;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Namespace;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The manual's carrier NAT, as coturn's client of RFC 5780 finds it.
 *
 * <pre>
 * subscriber 100.64.0.5 ── lan0 Millrace wan0 ── the {@link Internet}, whose server has two addresses
 * </pre>
 */
@Live(tools = {"turnserver", "turnutils_natdiscovery", "ss"})
@Tag("slow")
class CarrierNatLiveTest {
    private static final String SECOND_ADDRESS = "198.51.100.11";
    private static final Pattern POLICY = Pattern.compile("```yaml\\R(.*?)```", Pattern.DOTALL);
    private static final Pattern REFLEXIVE = Pattern.compile("UDP reflexive addr: ([0-9.]+):(\\d+)");

    @Test
    void mappingAndFilteringAreEndpointIndependentAndTheLogTracesEveryPort() throws IOException {
        try (Lab lab = new Lab()) {
            Namespace gateway = Millrace.silenced(lab.namespace("gateway"));
            startStunServer(lab, Internet.beyond(gateway, lab).server());
            Namespace subscriber = lab.namespace("subscriber")
                    .cable("eth0", gateway, "lan0")
                    .ip("address add 100.64.0.5/10 dev eth0\nroute add default via 100.64.0.1");
            String policy = POLICY.matcher(Files.readString(Path.of("..", "docs", "carrier-nat.md")))
                    .results()
                    .findFirst()
                    .orElseThrow()
                    .group(1);
            Child process = new Millrace(lab, gateway)
                    .run(
                            "--port access=packet:lan0 --port wan=packet:wan0 --blocks",
                            lab.path("blocks"),
                            "--policy",
                            lab.write("policy.yaml", policy))
                    .await("ready");

            String found = subscriber.run("turnutils_natdiscovery -m -f -H " + SERVER_V4);
            lab.write("policy.yaml", policy.replace("endpoint-independent", "address-and-port-dependent"));
            process.signal("HUP").await("reloaded");
            String byDefault = subscriber.run("turnutils_natdiscovery -f " + SERVER_V4);
            process.signal("TERM").succeed();

            assertThat(found)
                    .contains("NAT with Endpoint Independent Mapping!", "NAT with Endpoint Independent Filtering!")
                    .contains("Received a request (maybe a successful hairpinning)");
            assertThat(byDefault).contains("NAT with Address and Port Dependent Filtering!");
            List<String> events = Files.readAllLines(lab.path("blocks"));
            assertThat(events).hasSize(1);
            JsonNode block = new ObjectMapper().readTree(events.get(0));
            assertThat(block.get("host").asText()).isEqualTo("100.64.0.5");
            assertThat(REFLEXIVE.matcher(found + byDefault).results())
                    .isNotEmpty()
                    .allSatisfy(outside -> {
                        assertThat(outside.group(1))
                                .isEqualTo(block.get("address").asText());
                        assertThat(Integer.parseInt(outside.group(2)))
                                .isBetween(
                                        block.get("first_port").asInt(),
                                        block.get("last_port").asInt());
                    });
        }
    }

    /** It reads no file of the machine's, and listens on both addresses, at ports 3478 and 3479. */
    private static void startStunServer(Lab lab, Namespace server) {
        server.ip("address add " + SECOND_ADDRESS + "/24 dev eth0");
        Child process = server.start(
                "turnserver -n --stun-only --no-cli --no-tcp --no-tls --no-dtls --log-file stdout -L %s -L %s --pidfile"
                        .formatted(SERVER_V4, SECOND_ADDRESS),
                lab.path("turnserver.pid"),
                "--userdb",
                lab.path("turnserver.db"));
        Patience.until(
                () -> server.run("ss -Hlun").contains(SECOND_ADDRESS + ":3479"), () -> "a listener from " + process);
    }
}
