package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.PortPolicy;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The ends in the log of {@code run --connections}, whose rounds here are an hour apart. */
class ConnectionEndsTest extends ManagementRig {
    private Path file;
    private ManagedGateway gateway;

    @BeforeEach
    void standBy() throws IOException {
        file = Files.createDirectory(folder.resolve("logs")).resolve("connections.jsonl");
        gateway = kept(new ManagedGateway(control(), POLICY, "--connections=" + file, "--connections-every=1h"));
    }

    @Test
    void aConnectionThatEndsBetweenRoundsIsLoggedOnceWithItsReasonAndLastCounts() throws Exception {
        gateway.management.forwarding();
        gateway.send("lan", REQUEST);
        gateway.send("wan", ANSWER);
        gateway.send("wan", ANSWER);
        gateway.pass(1000);
        gateway.expire();
        ManagedGateway.await("the end", () -> Files.size(file) > 0);
        gateway.close();

        assertThat(logged())
                .singleElement()
                .satisfies(line -> assertThat(line)
                        .containsEntry("/client", HOST)
                        .containsEntry("/translated_client", OUTSIDE)
                        .containsEntry("/client_packets", "1")
                        .containsEntry("/server_packets", "2")
                        .containsEntry("/ended", "expired"));
    }

    @Test
    void withoutStateAStopEndsEachOpenConnectionOnce() throws IOException {
        gateway.management.forwarding();
        gateway.send("lan", REQUEST);
        gateway.pass(1000); // and no worker has yet seen that it is over
        gateway.send("lan", SYN);
        gateway.send("lan", Frame.udp("10.0.0.6:40001", SERVER));
        gateway.close();

        assertThat(logged()).extracting(line -> line.get("/ended")).containsExactly("expired", "shutdown", "shutdown");
    }

    @Test
    void aConnectionThatIsSavedHasNotEnded() throws IOException {
        gateway.management.keepingState();
        gateway.management.forwarding();
        gateway.send("lan", REQUEST);
        gateway.close();

        assertThat(logged())
                .singleElement()
                .satisfies(
                        line -> assertThat(line).containsEntry("/client", HOST).doesNotContainKey("/ended"));
    }

    @Test
    void whatExpiresHereAfterAHandoverHasNotEnded() throws IOException {
        gateway.management.keepingState();
        gateway.management.forwarding();
        gateway.send("lan", REQUEST);
        gateway.management.handedOver();
        gateway.pass(1000);
        gateway.expire();
        gateway.close();

        assertThat(logged()).isEmpty();
    }

    @Test
    void anEndWaitsForAFileThatCannotBeWritten() throws Exception {
        Files.move(file.getParent(), folder.resolve("gone"));
        gateway.management.forwarding();
        gateway.send("lan", REQUEST);
        gateway.pass(1000);
        gateway.expire();
        ManagedGateway.await("the complaint", () -> !gateway.log.isEmpty());

        Files.createDirectory(file.getParent());
        gateway.close();

        assertThat(logged()).extracting(line -> line.get("/ended")).containsExactly("expired");
    }

    @Test
    void endsThatOverflowAreCountedInStatTheFileAndTheLog() throws IOException {
        String port = "p".repeat(1 << 20); // a record holds the name, so a few of these fill the queue
        gateway.engine.replacePorts(List.of(PortPolicy.named(port)));
        for (int i = 0; i < 20; i++) {
            gateway.send(port, Frame.udp("10.0.0.5:" + (1000 + i), SERVER));
        }
        gateway.pass(1000);
        gateway.expire();
        gateway.engine.replacePorts(List.of(PortPolicy.named("lan")));
        gateway.management.forwarding();

        assertThat(lines(gateway.ask("stat")))
                .anyMatch(line -> line.startsWith("! --connections lacks the ends of 5 "));
        gateway.close();
        assertThat(logged()).filteredOn(line -> line.containsKey("/ended")).hasSize(15);
        assertThat(logged().get(15)).containsEntry("/ends_lost", "5");
        assertThat(gateway.log).singleElement().asString().contains("lacks the ends of 5 connections");
    }

    private List<Map<String, String>> logged() throws IOException {
        return Files.readAllLines(file).stream()
                .filter(line -> !line.isEmpty())
                .map(ManagementRig::fields)
                .toList();
    }
}
