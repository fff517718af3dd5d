package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every command's outputs have in common. */
class OutputFilesTest extends ManagementRig {
    private String capture;

    /** Only the names of a state's files matter here. */
    @BeforeEach
    void files() throws IOException {
        capture = file("in.pcap", new Pcap().at(0, REQUEST));
        Files.createDirectories(folder.resolve("state/below"));
        file("state/index", "precious");
        file("state/lock", "");
        link("to-index", "state/index");
        link("to-state", "state");
        link("to-below", "state/below");
        link("dangling", "to-state/connections-00000009.map");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "state/index",
                "state/lock",
                "state/index.new",
                "to-index",
                "to-state/index",
                "to-below/../index",
                "dangling"
            })
    void noCommandWritesAFileOfAStateThatItWasNotToldOf(String name) throws IOException {
        String output = folder + "/" + name;
        String control = "--control=" + control();
        String policy = "--policy=" + file("policy.yaml", POLICY);

        List.of(
                        Run.of("capture", "-w", output, control),
                        Run.of("export", "lan", output, control),
                        Run.of("run", policy, "--port=lan=packet:mr-absent0", "--connections", output, control),
                        replay(capture, "--trace", output),
                        replay(capture, "--connections", output),
                        replay(policy, "--in=lan=" + capture, "--out", output))
                .forEach(run -> assertRefused(run, 2, "part of the state"));

        assertThat(folder.resolve("state/index")).hasContent("precious");
        assertThat(folder.resolve("state").toFile().list()).containsExactlyInAnyOrder("index", "lock", "below");
    }

    @Test
    void filesThatAreYetToBeMadeAreKnownThroughLinks() throws IOException {
        Path alias = link("alias", "new");

        assertRefused(
                replay(capture, "--state=" + folder.resolve("new"), "--trace=" + alias.resolve("index")),
                2,
                "part of the state");
        assertRefused(
                replay(capture, "--connections=" + folder.resolve("new"), "--trace=" + alias), 2, "also written by");
        assertRefused(replay(capture, "--trace=" + link("loop", "loop/loop")), 1, "loop");
    }

    @Test
    void aRunningProcessKeepsItsCountersFile() throws IOException {
        ManagedGateway gateway = gateway();
        var counters = control().toFile().listFiles((parent, name) -> name.endsWith(".counters"));

        assertRefused(gateway.ask("capture", "--for=1ms", "-w", counters[0].toString()), 2, "counters file");
    }

    @Test
    void otherNamesInAStateAndItsNamesElsewhereAreFree() {
        Run run =
                replay(capture, "--trace=" + folder.resolve("state/trace"), "--connections=" + folder.resolve("index"));

        assertThat(run.status()).as(run.err()).isZero();
    }

    @Test
    void aReplaysFilesAreItsOwnersAlone() throws IOException {
        replay(
                "--policy=" + file("policy.yaml", POLICY),
                "--in=lan=" + capture,
                "--out=" + folder,
                "--trace=" + folder.resolve("trace"),
                "--connections=" + folder.resolve("lines"));

        for (String name : List.of("wan.pcap", "trace", "lines")) {
            assertThat(Files.getPosixFilePermissions(folder.resolve(name)))
                    .as(name)
                    .isEqualTo(PosixFilePermissions.fromString("rw-------"));
        }
    }

    private Path link(String name, String target) throws IOException {
        return Files.createSymbolicLink(folder.resolve(name), Path.of(target));
    }
}
