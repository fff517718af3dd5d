package io.millrace.cli.live;

import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;

/** The release archive's layout, made from the checkout and this JVM's class path, where any user can read it. */
final class Installation {
    static final Path CHECKOUT = Path.of("..");
    static final Path UNIT = CHECKOUT.resolve("deploy/millrace.service");

    private Installation() {}

    static Path in(Path release) throws IOException {
        for (String file : List.of("millrace", "scripts/launch.sh", "deploy/millrace-service")) {
            Files.createDirectories(release.resolve(file).getParent());
            Files.copy(CHECKOUT.resolve(file), release.resolve(file), COPY_ATTRIBUTES);
        }
        Path lib = Files.createDirectory(release.resolve("lib"));
        String[] entries = System.getProperty("java.class.path").split(File.pathSeparator, -1);
        for (int i = 0; i < entries.length; i++) {
            Path jar = lib.resolve(i + ".jar");
            if (entries[i].endsWith(".jar")) {
                Files.copy(Path.of(entries[i]), jar);
            } else if (entries[i].endsWith("/classes") && Files.exists(Path.of(entries[i]))) {
                ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
                assertThat(tool.run(System.out, System.err, "c0f", jar.toString(), "-C", entries[i], "."))
                        .isZero();
            }
        }
        return release;
    }

    /** The value of a setting that the unit gives once. */
    static String setting(String name) throws IOException {
        List<String> lines = Files.readAllLines(UNIT).stream()
                .filter(line -> line.startsWith(name + "="))
                .toList();
        assertThat(lines).hasSize(1);
        return lines.get(0).substring(name.length() + 1);
    }
}
