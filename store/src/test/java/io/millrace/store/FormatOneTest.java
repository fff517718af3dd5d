package io.millrace.store;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The {@link SampleConnections} as the first release wrote it. Every later release must read these files, so never make them anew. */
class FormatOneTest {
    @TempDir
    Path state;

    @ParameterizedTest
    @ValueSource(strings = {"stopped.zip", "killed.zip"})
    void aStateDirectoryResumes(String fixture) throws IOException {
        unzip(fixture);
        try (var original = SampleConnections.populated(SampleConnections.engine());
                var gateway = new Gateway(SampleConnections.engine()).after(ofSeconds(SampleConnections.ALL));
                var store = gateway.store(state).open()) {
            assertThat(store.restoration()).isEqualTo(new Restoration(SampleConnections.ALL, Map.of()));
            assertThat(gateway.connections())
                    .isEqualTo(fixture.equals("stopped.zip") ? original.connections() : justSeen(original));
            SampleConnections.assertAllAnswer(gateway);
        }
    }

    @Test
    void aMigrationStreamImports() throws IOException {
        try (var original = SampleConnections.populated(SampleConnections.engine());
                var gateway = new Gateway(SampleConnections.engine());
                var in = open("lan.stream")) {
            assertThat(MigrationTest.importLan(gateway, in.readAllBytes()))
                    .isEqualTo(new Restoration(SampleConnections.ON_LAN, Map.of()));
            assertThat(original.connections()).containsAll(gateway.connections());
            SampleConnections.assertLanAnswers(gateway);
        }
    }

    private static List<String> justSeen(Gateway gateway) {
        return gateway.connections().stream()
                .map(line -> line.replaceAll("idle .*", "idle PT0S"))
                .toList();
    }

    private void unzip(String fixture) throws IOException {
        try (var zip = new ZipInputStream(open(fixture))) {
            for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
                Files.copy(zip, state.resolve(entry.getName()));
            }
        }
    }

    private static InputStream open(String fixture) {
        return FormatOneTest.class.getResourceAsStream("/format-1/" + fixture);
    }
}
