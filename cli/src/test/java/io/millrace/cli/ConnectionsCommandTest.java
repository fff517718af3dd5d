package io.millrace.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.io.IOException;
import java.time.Instant;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConnectionsCommandTest extends ManagementRig {
    private static final String METERED =
            POLICY + "      - meter: {match: {proto: tcp}, direction: out, rate: 8bit, burst: 50}\n";

    private ManagedGateway gateway;

    /** A UDP exchange 30 s ago, and now a SYN whose second copy is dropped. */
    @BeforeEach
    void talk() throws IOException {
        gateway = kept(ManagedGateway.forwarding(control(), METERED));
        gateway.send("lan", REQUEST);
        gateway.send("wan", ANSWER);
        gateway.pass(30);
        gateway.send("lan", SYN);
        gateway.send("lan", SYN);
    }

    @Test
    void aLineHasTheStateTranslationIdleTimeAndLastDrop() {
        Run run = gateway.ask("connections");

        assertThat(lines(run))
                .hasSize(3)
                .contains("lan out udp " + HOST + " > " + SERVER + " from " + OUTSIDE + " replied 30s 1 1")
                .anyMatch(line -> line.matches("lan out tcp .* syn-sent 0.0s \\d 0 metered \\S+ ago"));
        assertThat(run.err()).isEqualTo("millrace: listed 2 of 2 connections\n");
    }

    @Test
    void jsonHasTimesSinceTheEpoch() {
        Map<String, String> json =
                fields(gateway.ask("connections", "--json", "--proto=udp").out());

        assertThat(json).containsEntry("/translated_client", OUTSIDE).containsEntry("/state", "replied");
        assertThat(Double.parseDouble(json.get("/idle"))).isBetween(29.99, 30.01);
        assertThat((double) Instant.now().getEpochSecond() - Double.parseDouble(json.get("/last_seen")))
                .isBetween(28.0, 90.0);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--host=198.51.100.7|17",
                "--host=198.51.100.8:443|6",
                "--host=203.0.113.0/24|17 6",
                "--host=::1|''",
                "--proto=TCP|6",
                "--port=lan|17 6",
                "--match=dst_port: [53, 80]|17",
                "--in-state=unreplied,syn-sent|6",
                "--idle=30s|17",
                "--idle=31s|''",
                "--dropped|6"
            })
    void aFilterSelects(String flag, String protocols) {
        assertThat(lines(gateway.ask("connections", "--json", flag)).stream()
                        .map(line -> fields(line).get("/proto"))
                        .sorted()
                        .collect(joining(" ")))
                .isEqualTo(protocols);
    }

    @ParameterizedTest
    @CsvSource({
        "--host=nowhere, nowhere",
        "--port=wan, the uplink",
        "--match=port: 1, port",
        "--in-state=open, syn-sent",
        "--idle=soon, a time such as",
        "--limit=0, --limit must be",
        "--state=x, needs --policy"
    })
    void aBadFilterNamesItsCause(String flag, String cause) {
        assertRefused(gateway.ask("connections", flag), 2, cause);
    }

    @Test
    void manyAreEachListedOnceOrCounted() {
        IntStream.range(0, 1500).forEach(n -> gateway.send("lan", Frame.udp("10.0.0.9:" + (2000 + n), SERVER)));

        assertThat(lines(gateway.ask("connections"))).hasSize(1 + 1502).doesNotHaveDuplicates();
        assertThat(lines(gateway.ask("connections", "--json", "--limit=300"))).hasSize(300);
        assertThat(lines(gateway.ask("connections", "--summary")))
                .containsExactly(
                        "CONNECTIONS PORT PROTO STATE LAST DROP",
                        "1,500 lan out udp unreplied",
                        "1 lan out udp replied",
                        "1 lan out tcp syn-sent metered");
    }

    @Test
    void aPreviewNamesWhatWouldEndOrMoveAndAppliesNothing() throws IOException {
        String next = file(
                "next.yaml",
                METERED.replace("allow: {proto: udp}", "deny: {proto: udp}").replace("113.1", "113.2"));

        assertThat(lines(gateway.ask("preview", next)))
                .anyMatch(line -> line.startsWith("ends lan udp " + HOST))
                .anyMatch(line -> line.startsWith("moves lan tcp " + HOST))
                .endsWith(next + " would end 1 connection, move 1 and keep 0");
        assertThat(lines(gateway.ask("preview", next, "--json", "--limit=1")))
                .hasSize(2)
                .endsWith("{\"ends\":1,\"moves\":1,\"keeps\":0}");
        assertThat(gateway.send("wan", ANSWER).destination()).isEqualTo(HOST);
    }

    @Test
    void aPreviewWarnsOfAShorterTimeout() throws IOException {
        Run run = gateway.ask("preview", file("next.yaml", METERED + "timeouts: {udp: 10s}\n"));

        assertThat(run.out()).contains("keep 2");
        assertThat(run.err()).hasLineCount(1).contains("shorter udp timeout");
    }

    @Test
    void aPolicyThatCouldNotBeLoadedHasNoPreview() throws IOException {
        assertRefused(gateway.ask("preview", file("bad.yaml", POLICY.replace("snat", "snot"))), 1, "bad.yaml:11");
        assertRefused(gateway.ask("preview", file("up.yaml", POLICY.replace("wan", "up"))), 1, "change the uplink");
    }
}
