package io.millrace.cli.policy;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Sets, sending ports, exclusions, alternatives and sources, as a file has them. */
class SetsTest {
    private static final String TWO_PORTS = """
            uplink: wan
            sets: {a: [10.1.0.0/24, "fd00::/64"], b: %s, none: []}
            ports:
              one: {owns: [{dst: $a}, {vni: 7, not: {src: 192.0.2.9}}], sources: [$a, 10.9.9.9]}
              two: {layers: [{acl: {in: [{deny: {src: [$b, $none]}}, {deny: {src: $none}}]}}]}
            """;

    @TempDir
    Path folder;

    @Test
    void aSetStandsForItsPrefixes() throws IOException {
        PortPolicy one = new Policies(folder)
                .read(TWO_PORTS.formatted("10.2.0.1"))
                .ports()
                .get(0);

        assertThat(one.sources()).contains(Match.any().src("10.1.0.0/24", "fd00::/64", "10.9.9.9"));
        assertThat(one.owns().orElseThrow())
                .hasToString("[{dst: [10.1.0.0/24, fd00::/64]}, {vni: 7, not: {src: 192.0.2.9}}]");
        assertThat(new Policies(folder).warnings(TWO_PORTS.formatted("10.2.0.1")))
                .isEmpty();
    }

    @Test
    void aReloadReplacesOnlyThePortsThatNameAChangedSet() throws IOException {
        Policy before = new Policies(folder).read(TWO_PORTS.formatted("10.2.0.1"));

        List<PortPolicy> after = new Policies(folder)
                .read(TWO_PORTS.formatted("10.2.0.2"))
                .reusingPortsOf(before)
                .ports();

        assertThat(after.get(0)).isSameAs(before.ports().get(0));
        assertThat(after.get(1)).isNotSameAs(before.ports().get(1));
    }

    @Test
    void aLargeSetIsSharedAndNotCopied() throws IOException {
        String hosts =
                IntStream.range(0, 100).mapToObj(n -> "10.0.%d.1".formatted(n)).collect(joining(", "));

        Policy policy = new Policies(folder)
                .read("{uplink: wan, sets: {big: [%s]}, ports: {lan: {owns: {dst: $big}}}}".formatted(hosts));

        Match owns = policy.ports().get(0).owns().orElseThrow();
        assertThat(owns).hasToString("{dst: $big}");
        assertThat(owns.destinations()).hasSize(100);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            admins: [10.0.0.1]   | sources: $admin                                   | 6 | did you mean 'admins'
            admins: [10.0.0.1]   | sources: admins                                   | 6 | write $admins
            admins: [10.0.0.1/8] | sources: $admins                                  | 3 | host bits
            admins: [$other]     | sources: $admins                                  | 3 | list both
            a b: [10.0.0.1]      | sources: 10.0.0.1                                 | 3 | a set's name
            admins: []           | sources: []                                       | 6 | leave it out
            admins: []           | owns: []                                          | 6 | 1 to 1024
            admins: []           | owns: {from: wan}                                 | 6 | in an acl
            admins: []           | layers: [{acl: {in: [{deny: {from: lam}}]}}]      | 6 | did you mean 'lan'
            admins: []           | layers: [{acl: {in: [{deny: {not: 443}}]}}]       | 6 | must be a mapping
            admins: []           | layers: [{acl: {in: [{deny: {not: {vni: 1}}}]}}]  | 6 | only a port's 'owns'
            admins: []           | layers: [{dnat: {to: 10.0.0.1}}]                  | 6 | needs 'match'
            admins: []           | layers: [{nat: {map: {10.0.0.0/24: 192.0.2.1}}}]  | 6 | give them one length
            """)
    void aMistakeGivesItsLineAndRemedy(String set, String port, int line, String remedy) {
        String text = "uplink: wan\nsets:\n  %s\nports:\n  lan:\n    %s\n".formatted(set, port);

        assertThat(new Policies(folder).refusal(text))
                .startsWith("p.yaml:" + line + ": ")
                .contains(remedy);
    }

    @Test
    void exclusionsNestEightDeep() {
        for (int depth : new int[] {8, 9}) {
            String match = "{not: ".repeat(depth) + "{vlan: 1}" + "}".repeat(depth);

            assertThat(new Policies(folder).refusal("{uplink: wan, ports: {lan: {owns: %s}}}".formatted(match)))
                    .contains(depth == 8 ? "accepted" : "more than 8 deep");
        }
    }
}
