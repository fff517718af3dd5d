package io.millrace.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MainTest {
    private static final String SAMPLE = "../samples/office.pcap";

    @Test
    void helpAndVersionGoToStandardOutput() {
        assertThat(Run.of("--help").out()).contains("Usage: millrace", "parse", "replay", "check", "Exit status");
        assertThat(Run.of("parse", "--help").out()).contains("Usage: millrace parse", "--json");
        assertThat(Run.of("--version").out()).matches("millrace \\d+\\.\\d+\\S*\n");
        assertThat(Run.of("--help").status()).isZero();
    }

    @Test
    void withNoArgumentsTheUsageIsAnError() {
        Run run = Run.of();

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains("Usage: millrace");
    }

    @ParameterizedTest
    @ValueSource(strings = {"parse", "parse --jsn a", "parse a b", "frobnicate", "--json", "parse ", "parse a \033[2J"})
    void badUsageIsTwoLinesAndStatusTwo(String line) {
        Run run = Run.of(line.split(" ", -1));

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.out()).isEmpty();
        assertThat(run.err())
                .hasLineCount(2)
                .startsWith("millrace: ")
                .contains("--help")
                .doesNotContain("\033");
    }

    @Test
    void aMissingFileIsOneEscapedLineAndStatusOne() {
        assertThat(Run.of("parse", "no\nsuch\033file"))
                .isEqualTo(new Run(1, "", "millrace: no\\nsuch\\x1bfile: no such file or directory\n"));
    }

    @Test
    void aNameThatStartsWithAnAtSignIsAFile() {
        assertThat(Run.of("parse", "@pom.xml").err()).isEqualTo("millrace: @pom.xml: no such file or directory\n");
    }

    @Test
    void aClosedPipeEndsTheCommandQuietly() {
        assertThat(Run.withStreams(new byte[0], failing("Broken pipe"), "parse", "--json", SAMPLE))
                .isEqualTo(new Run(0, "", ""));
    }

    @ParameterizedTest
    @ValueSource(strings = {"parse " + SAMPLE, "parse --json " + SAMPLE, "--help"})
    void aFullDiskIsAnError(String line) {
        assertThat(Run.withStreams(new byte[0], failing("No space left on device"), line.split(" ", -1)))
                .isEqualTo(new Run(1, "", "millrace: standard output: no space left on device\n"));
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aNameThatTheLocaleCannotDecodeStillOpens(@TempDir Path folder) throws IOException {
        Files.copy(Path.of(SAMPLE), Path.of(URI.create(folder.toUri() + "%c3%a9%ff%25")));
        byte[] commandLine = ("java\0Main\0parse\0" + folder + "/\303\251\377%\0").getBytes(ISO_8859_1);
        String[] args = FileName.restoreBytes(new String[] {"parse", folder + "/???%"}, commandLine);

        assertThat(Run.of(args).status()).isZero();
        assertThat(Run.of("parse", args[1] + "x").err()).contains("/\u00e9\\xff%x: no such file");
    }

    @Test
    void argumentsThatAreNotOnTheCommandLineAreLeftAlone() {
        String[] args = {"parse", "?"};

        assertThat(FileName.restoreBytes(args, "java\0@arguments\0".getBytes(ISO_8859_1)))
                .containsExactly(args);
    }

    private static OutputStream failing(String reason) {
        return new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                throw new IOException(reason);
            }
        };
    }
}
