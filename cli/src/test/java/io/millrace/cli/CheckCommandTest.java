package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckCommandTest {
    @Test
    void aGoodPolicyGetsAnAccountAndItsWarnings(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("p.yaml"), """
                uplink: wan
                ports:
                  lan:
                    layers:
                      - snat: {pool: 203.0.113.1}
                      - acl: {in: [{deny: {}}, {allow: {proto: tcp}}]}
                """);

        assertThat(Run.of("check", file.toString()))
                .isEqualTo(new Run(
                        0,
                        file + ": valid: uplink wan, 1 port, 2 layers, 1 warning\n",
                        "millrace: " + file
                                + ":6: warning: rule 2 can never match: rule 1 matches all that it does\n"));
    }

    @Test
    void aBadPolicyGetsOneLineAndStatusOne(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("p.yaml"), "uplink: wan\nuplink: wan\n");

        assertThat(Run.of("check", file.toString()))
                .isEqualTo(new Run(1, "", "millrace: " + file + ":2: repeated key 'uplink'; the first is on line 1\n"));
    }
}
