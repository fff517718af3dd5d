package io.millrace.store;

import static io.millrace.store.Fixtures.justSeen;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The {@link SampleConnections} in format 2, with user data, IP bytes and TCP flags. Every later release must read these
 * files, so never make them anew. The engines that read them set no user data themselves.
 */
class FormatTwoTest {
    private static final Fixtures FIXTURES = new Fixtures(2);

    @ParameterizedTest
    @ValueSource(strings = {"stopped.zip", "killed.zip"})
    void aStateDirectoryResumes(String fixture, @TempDir Path state) throws IOException {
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

    private static List<String> expected() {
        try (var original = SampleConnections.populated(SampleConnections.taggingEngine())) {
            return original.connections();
        }
    }
}
