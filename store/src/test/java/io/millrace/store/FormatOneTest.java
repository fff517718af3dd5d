package io.millrace.store;

import static io.millrace.store.Fixtures.justSeen;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The {@link SampleConnections} as the first release wrote it. Every later release must read these files, so never make them anew. */
class FormatOneTest {
    private static final Fixtures FIXTURES = new Fixtures(1);

    @TempDir
    Path state;

    @ParameterizedTest
    @ValueSource(strings = {"stopped.zip", "killed.zip"})
    void aStateDirectoryResumes(String fixture) throws IOException {
        FIXTURES.unzip(fixture, state);
        try (var gateway = new Gateway(SampleConnections.engine()).after(ofSeconds(SampleConnections.ALL));
                var store = gateway.store(state).open()) {
            assertThat(store.restoration()).isEqualTo(new Restoration(SampleConnections.ALL, Map.of()));
            assertThat(gateway.connections())
                    .isEqualTo(fixture.equals("stopped.zip") ? expected() : justSeen(expected()));
            SampleConnections.assertAllAnswer(gateway);
        }
    }

    @Test
    void aMigrationStreamImports() throws IOException {
        try (var gateway = new Gateway(SampleConnections.engine())) {
            assertThat(MigrationTest.importLan(gateway, FIXTURES.read("lan.stream")))
                    .isEqualTo(new Restoration(SampleConnections.ON_LAN, Map.of()));
            assertThat(expected()).containsAll(gateway.connections());
            SampleConnections.assertLanAnswers(gateway);
        }
    }

    @Test
    void aDirectoryWithSegmentsOfBothFormatsResumes(@TempDir Path mixed) throws IOException {
        FIXTURES.unzip("killed.zip", state);
        List<String> before;
        try (var gateway = new Gateway(SampleConnections.taggingEngine()).after(ofSeconds(SampleConnections.ALL));
                var store = gateway.store(state).open()) {
            gateway.send("lan", Frame.tcp("10.0.0.9:1", "192.0.2.9:80").flags("S"));
            StateFiles.drain(store);
            before = gateway.connections();
            StateFiles.copy(state, mixed);
        }
        // A kill before the first checkpoint is synced leaves the old segment at the start of the log.
        FIXTURES.unzip("killed.zip", mixed);
        startLogAtFirstSegment(mixed.resolve("index"));

        try (var gateway = new Gateway(SampleConnections.engine()).after(ofSeconds(SampleConnections.ALL))) {
            assertThat(gateway.store(mixed).load()).isEqualTo(new Restoration(SampleConnections.ALL + 1, Map.of()));
            assertThat(gateway.connections()).isEqualTo(before).containsAll(justSeen(expected()));
        }
    }

    /** The samples have no padding or options, so their estimated IP bytes are exact. Their TCP flags were not saved. */
    private static List<String> expected() {
        try (var original = SampleConnections.populated(SampleConnections.engine())) {
            return original.connections().stream()
                    .map(line -> line.replaceAll("flags \\S+", "flags 0+0"))
                    .toList();
        }
    }

    private static void startLogAtFirstSegment(Path index) throws IOException {
        var bytes = ByteBuffer.wrap(Files.readAllBytes(index)).putLong(20, 1);
        var crc = new CRC32C();
        crc.update(bytes.array(), 0, 36);
        Files.write(index, bytes.putInt(36, (int) crc.getValue()).array());
    }
}
