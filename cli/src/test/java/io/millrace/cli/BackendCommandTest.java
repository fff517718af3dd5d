package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class BackendCommandTest extends ManagementRig {
    private static final String FARM = """
            uplink: wan
            ports:
              farm:
                layers:
                  - balancer:
                      services:
                        - {proto: udp, vip: "203.0.113.2:53", backends: ["10.3.0.9:53"]}
                        - {proto: tcp, vip: "203.0.113.2:80", backends: [{at: "10.3.0.7:8080", weight: 3}]}
            """;
    private static final Frame CALL = Frame.tcp(SERVER, "203.0.113.2:80");

    private ManagedGateway gateway;

    @BeforeEach
    void start() throws IOException {
        gateway = kept(ManagedGateway.forwarding(control(), FARM));
    }

    @Test
    void aBackendGoesDownAndComesUp() throws Exception {
        gateway.send("wan", CALL);
        assertThat(lines(markDown("10.3.0.7:8080"))).containsExactly("10.3.0.7:8080 is down; 1 TCP connection reset");
        assertThat(gateway.send("wan", CALL)).isNull();
        assertThat(lines(gateway.ask("backend", "list"))).containsExactly("10.3.0.7:8080 is down");
        ManagedGateway.await("stat", () -> gateway.ask("stat").out().contains("backend 10.3.0.7:8080 is marked down"));
        assertThat(lines(gateway.ask("stat")))
                .anyMatch(line -> line.startsWith("farm tcp 203.0.113.2:80 10.3.0.7:8080 1 "));

        assertThat(lines(gateway.ask("backend", "up", "10.3.0.7:8080"))).containsExactly("10.3.0.7:8080 is up");
        assertThat(gateway.send("wan", CALL).destination()).isEqualTo("10.3.0.7:8080");
    }

    @Test
    void mistakesAreNamed() throws Exception {
        assertRefused(gateway.ask("backend", "drain", "10.3.0.7"), 2, "give one of");
        assertRefused(gateway.ask("backend", "down", "web-1"), 2, "web-1");
        assertThat(markDown("10.3.0.70").err()).contains("no balancer lists 10.3.0.70");
        assertThat(markDown("10.3.0.7").err()).isEmpty();
        assertRefused(gateway.ask("backend", "up", "10.3.0.7:8080"), 1, "its whole address is");
    }

    @Test
    void anExplanationNamesTheServicesLine() {
        assertThat(gateway.ask("explain", "--from", "wan", "tcp", SERVER, "203.0.113.2:80")
                        .out())
                .contains("(balancer), rule 2: makes it", "10.3.0.7:8080", "gateway.yaml:8: proto: tcp");
    }

    /** The command waits for a worker. */
    private Run markDown(String backend) throws Exception {
        CompletableFuture<Run> command = CompletableFuture.supplyAsync(() -> gateway.ask("backend", "down", backend));
        ManagedGateway.await("the resets", () -> {
            gateway.expire();
            return command.isDone();
        });
        return command.join();
    }
}
