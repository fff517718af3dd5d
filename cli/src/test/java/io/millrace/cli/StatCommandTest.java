package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.counters.CounterFile;
import io.millrace.cli.report.Dashboard;
import io.millrace.cli.report.Sample;
import io.millrace.engine.Metric;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class StatCommandTest extends ManagementRig {
    @Test
    void whatIsWrongComesFirstAndThenDropsWithTheirMeaning() throws IOException {
        ManagedGateway gateway = gateway();
        gateway.moreMetrics.add(new Metric("link_up", Metric.Kind.GAUGE, "Up", Map.of("port", "wan"), 0));
        gateway.engine.setFastPath(false);
        List.of(REQUEST, MAIL, MAIL).forEach(frame -> gateway.send("lan", frame));

        assertThat(lines(gateway.ask("stat")).stream().map(line -> line.replaceAll(" \\d+( a rule.*)?$", "")))
                .containsSubsequence(
                        "! the link of wan is down",
                        "! the fast path is off; 'millrace service fast-path on' turns it on",
                        "denied lan 2",
                        "slow path 3",
                        "lan out 1 acl rule 2 2");
    }

    @Test
    void jsonIsNeverOlderThanTheCommandAndKeepsUsersTextAsText() throws IOException {
        ManagedGateway gateway = gateway();
        gateway.moreMetrics.add(
                new Metric("odd", Metric.Kind.COUNTER, "Odd", Map.of("port", "a \"b\"=\033[2J\u00e9\n"), 7));

        Run run = gateway.ask("stat", "--json");

        assertThat(run.out())
                .contains("{\"port\":\"a \\\"b\\\"=\\u001B[2J\\u00E9\\n\"},\"value\":7}")
                .hasLineCount(1);
    }

    @Test
    void moreCountersThanFitGetALargerFile() throws Exception {
        ManagedGateway gateway = gateway();
        gateway.moreMetrics.addAll(IntStream.range(0, 3000)
                .mapToObj(n -> new Metric("many", Metric.Kind.GAUGE, "Many", Map.of("n", "" + n), n))
                .toList());

        ManagedGateway.await(
                "the last counter", () -> gateway.ask("stat", "--json").out().contains("{\"n\":\"2999\"}"));
    }

    @Test
    void ratesAreOfTheTimeBetweenReadingsAndTheBusiestDropLeads() {
        List<Metric> before = List.of(drops("denied", 5000), drops("metered", 100), drops("no-peer", 90));
        List<Metric> now = List.of(drops("denied", 5000), drops("metered", 400), drops("no-peer", 1));

        assertThat(lines(new Run(0, Dashboard.of(new Sample(now, before, 2000)), "")))
                .startsWith(
                        "DROPPED PORT PACKETS /S",
                        "metered lan 400 150 over a meter's 'rate'",
                        "no-peer lan 1 1 none of the tunnel's 'peers' covers its destination",
                        "denied lan 5,000 0 a rule denies it, and the sender is not told");
    }

    @Test
    void aLayersOwnReasonIsShownAsTextAndWithoutTheEnginesAdvice() {
        List<Metric> now = List.of(layerDrops("metered", 2), layerDrops("\033[2J", 1));

        assertThat(Dashboard.of(new Sample(now, now, 1000)))
                .containsPattern("metered +lan +2 +0 +a layer's own reason; also counted as denied")
                .contains("[2J")
                .doesNotContain("\033");
    }

    private static Metric layerDrops(String reason, long packets) {
        return new Metric("layer_drops", Metric.Kind.COUNTER, "", Map.of("port", "lan", "reason", reason), packets);
    }

    @Test
    @Tag("slow")
    void aStuckProcessIsShownAsThatWithItsLastCounters() throws IOException {
        Files.createDirectory(
                control(), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        try (var file = CounterFile.create(control().resolve("1-000000.counters"), 8)) {
            file.publish(List.of(drops("metered", 9)), System.currentTimeMillis() - 60_000);

            assertThat(Run.of("stat", "--control=" + control()).out()).contains("stopped or stuck", "metered");
        }
    }

    @Test
    @Tag("slow")
    void aLiveViewRepeats() throws IOException {
        assertThat(lines(gateway().ask("stat", "--all", "-c2")))
                .filteredOn(line -> line.startsWith("connections_limit"))
                .hasSize(2);
    }

    private static Metric drops(String reason, long packets) {
        return new Metric("port_drops", Metric.Kind.COUNTER, "Drops", Map.of("port", "lan", "reason", reason), packets);
    }
}
