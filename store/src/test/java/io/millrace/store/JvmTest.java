package io.millrace.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What Chronicle Map asks of a fresh JVM, and what it does there. */
@Timeout(120)
class JvmTest {
    @TempDir
    Path folder;

    /** Migrates a connection, saves it and restores it. */
    static final class RoundTrip {
        private RoundTrip() {}

        public static void main(String[] args) throws IOException {
            try (var first = Gateway.nat();
                    var second = Gateway.nat();
                    var third = Gateway.nat()) {
                first.call(Gateway.client(1));
                System.out.println(MigrationTest.importLan(second, MigrationTest.exportLan(first)));
                second.store(Path.of(args[0])).open().close();
                System.out.println(third.store(Path.of(args[0])).load());
            } catch (StateException e) {
                System.out.println(e.getMessage());
            }
        }
    }

    @Test
    void aMissingFlagIsOneLineWithTheRemedyAndMigrationNeedsNone() throws Exception {
        List<String> flags = ChildJvm.flags().stream()
                .filter(flag -> !flag.contains("sun.nio.ch"))
                .toList();

        assertThat(run(flags))
                .containsExactly(
                        "restored 1 connection",
                        "keeping state needs more JVM flags; add --add-opens java.base/sun.nio.ch=ALL-UNNAMED");
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    @Tag("slow")
    void itPrintsNothingAndLoadsNoClassThatCouldReachTheNetwork() throws Exception {
        Path classes = folder.resolve("classes");
        List<String> flags = new ArrayList<>(ChildJvm.flags());
        flags.add("-Xlog:class+load:file=" + classes);

        assertThat(run(flags)).containsExactly("restored 1 connection", "restored 1 connection");
        assertThat(Files.readAllLines(classes).stream().map(line -> line.split(" ", -1)[1]))
                .filteredOn(name -> name.matches(".*(Chronicle|Net|Socket|Addresses|LocalHost|Http).*"))
                .contains("net.openhft.chronicle.map.VanillaChronicleMap")
                .doesNotContain(
                        // Every socket loads this class.
                        "sun.nio.ch.Net",
                        "java.net.InetAddress$NameServiceAddresses",
                        "java.net.InetAddress$CachedLocalHost");
    }

    private List<String> run(List<String> flags) throws Exception {
        Process child = ChildJvm.start(flags, RoundTrip.class, folder.resolve("state"));
        try {
            return new String(child.getInputStream().readAllBytes(), UTF_8)
                    .lines()
                    .toList();
        } finally {
            child.destroyForcibly().waitFor();
        }
    }
}
