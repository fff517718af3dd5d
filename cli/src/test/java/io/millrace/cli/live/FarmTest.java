package io.millrace.cli.live;

import static io.millrace.cli.live.Farm.PORT;
import static io.millrace.cli.live.Farm.VIP;
import static io.millrace.cli.live.Farm.VIP6;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.live.Applications.Visit;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Patience;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the policies of {@code docs/balancer.md}. */
@Live(tools = {"curl", "python3"})
@Tag("slow")
class FarmTest {
    private static final String TRANSLATING = Manual.policy("balancer.md", 0);
    private static final String DIRECT = Manual.policy("balancer.md", 1);
    private static final InetAddress FIRST = Addresses.of("10.3.0.7");
    private static final InetAddress SECOND = Addresses.of("10.3.0.8");
    private static final int CURL_RESET = 56;

    @Test
    void aBackendDrainsUnderKeepAliveAndThenGoesDown() {
        try (var farm = new Farm()) {
            farm.returnThroughTheBalancer();
            Child process = farm.open(TRANSLATING);
            assertThat(farm.client.visit(VIP6, PORT).client()).isEqualTo(Addresses.of(Internet.SERVER_V6));
            // With weights of 3 and 1, the chance that none of them has the first backend is 1 in 16 million.
            List<Child> clients =
                    IntStream.range(0, 12).mapToObj(n -> keepAsking(farm)).toList();
            awaitAnswers(clients, 5);
            long onFirst = clients.stream()
                    .filter(client -> visits(client).get(0).server().equals(FIRST))
                    .count();
            assertThat(onFirst).isPositive();

            farm.write(TRANSLATING.replace("weight: 3", "weight: 0"));
            process.signal("HUP").await("reloaded");
            for (int i = 0; i < 10; i++) {
                assertThat(farm.client.visit(VIP, PORT).server()).isEqualTo(SECOND);
            }
            awaitAnswers(clients, 20);
            for (Child client : clients) {
                assertThat(client.err()).isEmpty();
                // curl would quietly open a new connection, from another port, in place of one that broke.
                assertThat(visits(client).stream().distinct()).hasSize(1);
            }

            assertThat(farm.millrace.start("backend down 10.3.0.7:8080").succeed())
                    .contains("is down; " + onFirst + " TCP connection");
            awaitAnswers(clients, 5);
            assertThat(clients)
                    .allSatisfy(client -> assertThat(visits(client))
                            .last()
                            .extracting(Visit::server)
                            .isEqualTo(SECOND));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"ipip", "gue", "gre"})
    void backendsThatUnwrapAnswerTheirClientsThemselves(String tunnel) {
        try (var farm = new Farm()) {
            farm.returnDirectly(tunnel);
            farm.open(DIRECT.replace("ipip", tunnel));
            for (int i = 0; i < 8; i++) { // so that IPv6 very likely meets a backend of each family
                assertThat(farm.client.visit(VIP6, PORT).server()).isEqualTo(Addresses.of(VIP6));
            }
            assertThat(farm.client.visit(VIP, PORT).client()).isEqualTo(Addresses.of(Internet.SERVER_V4));
            farm.client.download(VIP, PORT);
            for (String vip : List.of(VIP, VIP6)) { // full-size requests, which must hear that they do not fit
                farm.client.visit(vip, PORT, "--header", "X-Padding: " + "x".repeat(6000));
            }

            Path received = farm.lab.path("stream");
            Child stream = farm.client.curl(VIP, PORT, "/stream?" + farm.lab.path("never"), "--output", received);
            Patience.until(() -> Files.exists(received), stream::toString);
            assertThat(farm.millrace.start("connections --json").succeed().lines())
                    .allMatch(line -> line.contains("\"server_packets\":0"))
                    .filteredOn(line -> line.contains("\"established\""))
                    .hasSize(1);
            farm.millrace.start("backend down 10.3.0.7").succeed();
            farm.millrace.start("backend down 10.3.0.8").succeed();
            assertThat(stream.exitStatus()).isEqualTo(CURL_RESET);
        }
    }

    /** One connection, with 20 requests a second for at most 100 s, and a line for each answer. */
    private static Child keepAsking(Farm farm) {
        return farm.client
                .host()
                .start(
                        "curl -q --silent --show-error --fail --no-buffer --noproxy * --rate 20/s --write-out \\n",
                        "http://" + VIP + "/who?[1-2000]");
    }

    private static void awaitAnswers(List<Child> clients, int more) {
        List<Integer> before =
                clients.stream().map(client -> visits(client).size()).toList();
        for (int i = 0; i < clients.size(); i++) {
            Child client = clients.get(i);
            int wanted = before.get(i) + more;
            Patience.until(() -> visits(client).size() >= wanted, client::toString);
        }
    }

    /** Without the last line, which may be unfinished. */
    private static List<Visit> visits(Child client) {
        List<String> lines = new ArrayList<>(List.of(client.out().split("\n", -1)));
        lines.remove(lines.size() - 1);
        return lines.stream().filter(line -> !line.isEmpty()).map(Visit::parse).toList();
    }
}
