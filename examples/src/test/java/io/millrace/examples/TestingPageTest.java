package io.millrace.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class TestingPageTest {
    @Test
    void thePageShowsTheLayerTestAsItIsRun() throws IOException {
        String page = Files.readString(Path.of("../docs/testing.md"));
        int start = page.indexOf("```java") + "```java".length();
        String shown = page.substring(start, page.indexOf("```", start));

        assertThat(shown).contains("Frame.tcp(");
        assertThat(Files.readString(Path.of("src/test/java/io/millrace/examples/OwnLayerTest.java")))
                .containsIgnoringWhitespaces(shown);
    }
}
