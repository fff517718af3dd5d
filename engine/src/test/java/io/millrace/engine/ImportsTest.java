package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Reads the sources. The classes of {@code internal} itself wire its subpackages together, and are not one of them. */
class ImportsTest {
    private static final Path INTERNAL = Path.of("src/main/java/io/millrace/engine/internal");
    private static final Pattern USE = Pattern.compile("io\\.millrace\\.engine\\.internal\\.(\\w+)");
    private static final String WIRING = "(wiring)";

    private final Map<String, Set<String>> imports = new TreeMap<>();

    @BeforeEach
    void readSources() throws IOException {
        try (Stream<Path> files = Files.walk(INTERNAL)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                Path name = INTERNAL.relativize(file);
                if (name.getNameCount() > 1) {
                    note(name.getName(0).toString(), Files.readString(file));
                }
            }
        }
    }

    @Test
    void theDatapathUsesTheSlowPathWhichUsesConntrack() {
        assertThat(imports.get("datapath")).contains("slowpath");
        assertThat(imports.get("slowpath")).contains("conntrack");
    }

    @Test
    void noPackageLeadsBackToItself() {
        for (String name : imports.keySet()) {
            assertThat(reach(name, new TreeSet<>()))
                    .as("what %s leads to, of %s", name, imports)
                    .doesNotContain(name);
        }
    }

    @Test
    void onlyPersistUsesTheWiring() {
        assertThat(imports.keySet())
                .filteredOn(name -> imports.get(name).contains(WIRING))
                .isSubsetOf("persist");
    }

    private void note(String name, String source) {
        Set<String> used = imports.computeIfAbsent(name, absent -> new TreeSet<>());
        USE.matcher(source)
                .results()
                .map(use -> use.group(1))
                .forEach(other -> used.add(Character.isUpperCase(other.charAt(0)) ? WIRING : other));
        used.remove(name);
    }

    private Set<String> reach(String from, Set<String> reached) {
        for (String next : imports.getOrDefault(from, Set.of())) {
            if (reached.add(next)) {
                reach(next, reached);
            }
        }
        return reached;
    }
}
