package io.millrace.cli.live;

import static io.millrace.cli.live.Internet.SERVER_V4;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.testkit.live.Live;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** What the commands say of a running gateway agrees with what its hosts see. A transfer runs through it all. */
@Live(tools = {"curl", "ping"})
@Tag("slow")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class InspectionTest {
    private static final String CLIENT = Addresses.endpoint(Home.CLIENT, Transfer.CLIENT_PORT);
    private static final String SERVER = Addresses.endpoint(SERVER_V4, WebServer.PORT);

    private Home home;
    private Transfer transfer;
    private int outsidePort;

    @BeforeAll
    void startATransfer() {
        home = new Home();
        home.open("--workers 2 --port lan=packet:lan0 --port wan=xdp:wan0");
        transfer = new Transfer(home.client, home.server);
        transfer.advance();
        outsidePort = transfer.asTheServerSeesIt().clientPort();
    }

    @AfterAll
    void finishTheTransfer() throws IOException {
        try (Home network = home) {
            network.client.ping(SERVER_V4, 56);
            transfer.finishWithTheRightDigest();
        }
    }

    @Test
    void connectionsNamesThePortThatTheServerSees() throws IOException {
        JsonNode connection = json("connections --host " + CLIENT);

        assertThat(connection.path("server").asText()).isEqualTo(SERVER);
        assertThat(connection.path("translated_client").asText()).isEqualTo(Home.POOL + ":" + outsidePort);
        assertThat(connection.path("state").asText()).isEqualTo("established");
        assertThat(connection.path("server_bytes").asLong()).isGreaterThan(Transfer.STRIDE_BYTES);
    }

    @Test
    void explainFindsTheLiveConnectionAndEvaluatesNewOnes() throws IOException {
        JsonNode reply = json("explain --from wan tcp %s %s:%d".formatted(SERVER, Home.POOL, outsidePort));
        JsonNode fresh = json("explain --from lan tcp %s:1 %s".formatted(Home.CLIENT, SERVER));
        JsonNode refused =
                json("explain --from lan tcp %s %s:%d".formatted(CLIENT, SERVER_V4, WebServer.REJECTED_PORT));

        assertThat(reply.at("/connection/client").asText()).as("%s", reply).isEqualTo(CLIENT);
        assertThat(reply.path("egress").asText()).as("%s", reply).isEqualTo("lan");
        assertThat(fresh.path("egress").asText()).as("%s", fresh).isEqualTo("wan");
        assertThat(refused.path("verdict").asText()).isEqualTo("drop");
        assertThat(refused.at("/rulings/0/at").asText()).endsWith("policy.yaml:7");
    }

    @Test
    void statCountsEachRejectionAndTheTransfersBytes() throws IOException {
        JsonNode before = json("stat");
        for (int i = 0; i < 3; i++) {
            assertThat(home.fetchFrom(WebServer.REJECTED_PORT)).isEqualTo(Applications.CURL_REFUSED);
        }
        transfer.advance();
        JsonNode after = json("stat");

        Map<String, String> rejected = Map.of("port", "lan", "reason", "rejected");
        assertThat(value(after, "port_drops", rejected) - value(before, "port_drops", rejected))
                .isEqualTo(3);
        Map<String, String> lan = Map.of("port", "lan");
        assertThat(value(after, "bytes_sent", lan) - value(before, "bytes_sent", lan))
                .isGreaterThan(Transfer.STRIDE_BYTES / 2);
        assertThat(home.millrace.start("stat").succeed()).contains("rejected", "lan", "wan");
    }

    @Test
    void captureShowsTheTransferAsItLeavesForTheServer() {
        String packets = home.millrace
                .start("capture --at egress --port wan --count 2 --match", "proto: tcp")
                .succeed();

        assertThat(packets).contains(SERVER, Transfer.CLIENT_PORT + " -> " + outsidePort);
    }

    @Test
    void theTransferGoesOnWithoutTheFastPathAndInAGrownTable() throws IOException {
        for (String step : new String[] {"fast-path off", "grow 16384", "fast-path on"}) {
            home.millrace.start("service " + step).succeed();
            transfer.advance();
        }

        assertThat(value(json("stat"), "connections_limit", Map.of())).isEqualTo(16384);
    }

    @Test
    void onlyItsOwnerMayEnterTheControlDirectory() throws IOException {
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(home.millrace.control())))
                .isEqualTo("rwx------");
    }

    private JsonNode json(String command) throws IOException {
        String out = home.millrace.start(command + " --json").succeed();
        assertThat(out).hasLineCount(1);
        return new ObjectMapper().readTree(out);
    }

    /** A counter that has not yet counted may be absent. */
    private static long value(JsonNode stat, String name, Map<String, String> labels) {
        JsonNode wanted = new ObjectMapper().valueToTree(labels);
        for (JsonNode metric : stat.path("metrics")) {
            if (metric.path("name").asText().endsWith(name)
                    && metric.path("labels").equals(wanted)) {
                return metric.path("value").asLong();
            }
        }
        return 0;
    }
}
