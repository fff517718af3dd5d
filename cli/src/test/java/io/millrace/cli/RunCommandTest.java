package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What {@code run} refuses before it opens anything. No interface of these names exists. */
@EnabledOnOs(OS.LINUX)
class RunCommandTest {
    private static final String PORTS = "--port lan=packet:mr-absent0 --port wan=packet:mr-absent1";

    @TempDir
    Path directory;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --workers 1                                               | Missing required option: '--port
            --port packet:mr-absent0                                  | is not PORT=KIND:NAME
            --port lan=dpdk:mr-absent0                                | dpdk:mr-absent0
            PORTS --port lan=packet:mr-absent2                        | names "lan" twice
            PORTS --port dmz=xdp:mr-absent1                           | names mr-absent1 twice
            PORTS --port dmz=failsafe:xdp:mr-absent2,packet:mr-absent0 | names mr-absent0 twice
            PORTS --workers 0                                         | --workers must be 1 to 64, not 0
            PORTS --idle doze                                         | is not spin, backoff or sleep
            PORTS --max-connections 0                                 | --max-connections must be 1 to
            PORTS --address wan=10.0.0.0/8                            | more than 4096 addresses
            """)
    void badUsageIsStatusTwo(String flags, String cause) throws IOException {
        Run run = run("{}", flags);

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains(cause);
        assertThat(run.out()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {layers: [alc: {}]} | PORTS                               | policy.yaml:2: unknown layer
            {}                  | --port lan=packet:mr-absent0        | "wan" has no interface; start with --port wan=
            {}                  | PORTS --port dmz=packet:mr-absent2  | there is no port "dmz"; it has wan, lan
            {}                  | PORTS --address dmz=10.0.0.1        | there is no port "dmz"
            {}                  | PORTS --address lan=10.0.0.1        | without a route layer
            {}                  | --port lan=tap:mr-absent0 --port wan=tap:mr-absent0 | shares the uplink's interface
            {link: ip}          | PORTS                               | has `link: ip` but is on Ethernet
            {layers: [route: {mac: "ff:ff:ff:ff:ff:ff", gateway_mac: "02:00:00:00:00:02"}]} | PORTS | set mac to a unicast
            """)
    void aPolicyThatDoesNotSuitTheFlagsIsOneLineAndStatusOne(String lan, String flags, String cause)
            throws IOException {
        Run run = run(lan, flags);

        assertThat(run.status()).isEqualTo(1);
        assertThat(run.err()).contains(cause).hasLineCount(1);
        assertThat(run.out()).isEmpty();
    }

    @Test
    void anExportOverTheStateIsRefused() throws IOException {
        Run run = run("{}", "PORTS --state %s --connections %s".formatted(directory, directory.resolve("index")));

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains("part of the state");
        assertThat(directory.resolve("index")).doesNotExist();
    }

    @Test
    void theExportIsNeverAppendedToThePolicy() throws IOException {
        Run run = run("{}", "PORTS --connections " + directory.resolve("policy.yaml"));

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains("an input");
    }

    @Test
    void aPolicyOnStandardInputIsRefused() {
        Run run = Run.of(("run --policy - " + PORTS).split(" "));

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains("must be a file");
    }

    private Run run(String lan, String flags) throws IOException {
        Path policy = Files.writeString(directory.resolve("policy.yaml"), "uplink: wan\nports: {lan: " + lan + "}\n");
        String[] common = {
            "run",
            "--policy",
            policy.toString(),
            "--control",
            directory.resolve("control").toString()
        };
        return Run.of(Stream.of(common, flags.replace("PORTS", PORTS).split(" "))
                .flatMap(Stream::of)
                .toArray(String[]::new));
    }
}
