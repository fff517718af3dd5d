package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The built-in layers show what a user's can do only so long as they keep to the engine's public API. */
class ImportsTest {
    @Test
    void atMostSixFilesUseTheEnginesInternalsAndEachSaysWhy() throws IOException {
        List<Path> users = new ArrayList<>();
        try (Stream<Path> files = Files.walk(Path.of("src/main/java"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                String source = Files.readString(file);
                if (source.contains("io.millrace.engine.internal")) {
                    users.add(file);
                    assertThat(source.replaceAll("\\s*\n\\s*\\*", "").contains("engine's internals because"))
                            .as("%s says why", file)
                            .isTrue();
                }
            }
        }
        assertThat(users)
                .hasSizeLessThanOrEqualTo(6)
                .allMatch(file -> file.toString().contains("internal"));
    }
}
