package io.millrace.cli.policy;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Address;
import io.millrace.engine.Engine;
import io.millrace.engine.Explanation;
import io.millrace.engine.Worker;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BranchReaderTest {
    @TempDir
    Path folder;

    @Test
    void anAnswerInABranchIsFoundAtItsOwnLine() throws IOException {
        Policy policy = new Policies(folder).read(Policies.withLayers("""
                - branch:
                    "FD00:0::/64":
                      - acl: {}
                      - acl:
                          out:
                            - allow: {proto: udp}
                            - deny: {}
                """));

        var answer = new Explanation.Ruling("lan", true, 1, "branch fd00::/64, layer 2: acl", 2, "");

        assertThat(policy.sourceMap().of(answer)).contains(new SourceMap.Location("p.yaml:11", "deny: {}"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            10.0.0.1/8: []                  | host bits
            10.0.0.0/8:                     | or [] to pass
            10.0.0.0/8: {acl: {}}           | must be a list
            10.0.0.0/8: [{alc: {}}]         | did you mean 'acl'
            10.0.0.0/8: [{snat: {}}]        | needs 'pool'
            10.0.0.0/8: [{branch: {}}]      | needs a prefix
            192.0.2.1/32: []                | has a branch already
            """)
    void aMistakeGivesItsLineAndRemedy(String entry, String remedy) {
        String text = Policies.withLayers("- branch:\n    192.0.2.1: []\n    " + entry);

        assertThat(new Policies(folder).refusal(text)).startsWith("p.yaml:7: ").contains(remedy);
    }

    @Test
    void aliasesCannotNestBranchesWithoutEnd() {
        String chain = IntStream.range(1, 50)
                .mapToObj(n -> "- &b%d {branch: {0.0.0.0/0: [*b%d], 10.0.0.0/8: [*b%2$d]}}\n".formatted(n, n - 1))
                .collect(joining());

        assertThat(new Policies(folder).refusal(Policies.withLayers("- &b0 {acl: {}}\n" + chain)))
                .startsWith("p.yaml:10: ")
                .contains("more than 4 deep");
    }

    @Test
    @Tag("slow")
    void aFileHoldsAHundredThousandPrefixesThatShareALongFilter() throws IOException {
        String rules = IntStream.range(1, 100)
                .mapToObj("{deny: {dst_port: %d}}"::formatted)
                .collect(joining(", "));
        String prefixes = IntStream.range(1, 100_000)
                .mapToObj(n -> "    %s/24: *filter\n".formatted(Address.ipv4(32 << 24 | n << 9)))
                .collect(joining());

        Policy policy = new Policies(folder)
                .read(Policies.withLayers(
                        "- branch:\n    32.0.0.0/24: &filter [{acl: {out: [%s]}}]\n".formatted(rules) + prefixes));

        try (Engine engine = policy.applyTo(Engine.builder().maxConnections(16)).build();
                Worker worker = engine.newWorker()) {
            assertThat(send(engine, worker, "35.13.62.1:443")).isEqualTo(Verdict.FORWARD);
            assertThat(send(engine, worker, "35.13.62.1:80")).isEqualTo(Verdict.DROP);
            assertThat(send(engine, worker, "35.13.63.1:443")).isEqualTo(Verdict.DROP);
        }
    }

    private static Verdict send(Engine engine, Worker worker, String destination) {
        return worker.process(
                engine.port("lan"), Frame.udp("10.0.0.5:1", destination).buffer(), 0);
    }
}
