package io.millrace.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class ReadmeTest {
    @Test
    void theReadmeShowsTheQuickstartAsItIsRun() throws IOException {
        String readme = Files.readString(Path.of("../README.md"));
        int start = readme.indexOf("```java") + "```java".length();
        String shown = readme.substring(start, readme.indexOf("```", start));

        assertThat(shown).contains("Engine.builder()");
        assertThat(Files.readString(Path.of("src/main/java/io/millrace/examples/Quickstart.java")))
                .containsIgnoringWhitespaces(shown);
    }
}
