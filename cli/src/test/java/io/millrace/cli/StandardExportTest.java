package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Slow, since only another process has a standard output to spare. */
@Tag("slow")
class StandardExportTest extends ManagementRig {
    static final class Child {
        public static void main(String[] args) throws IOException {
            try (ManagedGateway gateway = ManagedGateway.forwarding(Path.of(args[0]), POLICY, "--connections=-")) {
                gateway.send("lan", REQUEST);
            }
            System.out.println("stopped");
        }
    }

    @Test
    void theExportSharesStandardOutputWithTheProcessesOwnLines() throws Exception {
        Path out = folder.resolve("out");
        String classes = String.join(
                File.pathSeparator,
                "target/test-classes",
                System.getProperty("jdk.module.path", "target/classes"),
                System.getProperty("java.class.path"));
        Process child = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED",
                        "--class-path=" + classes,
                        Child.class.getName(),
                        control().toString())
                .redirectOutput(out.toFile())
                .redirectError(folder.resolve("err").toFile())
                .start();

        assertThat(child.waitFor()).as(Files.readString(folder.resolve("err"))).isZero();
        assertThat(Files.readAllLines(out)).hasSize(2).endsWith("stopped");
        assertThat(fields(Files.readAllLines(out).get(0))).containsEntry("/client", HOST);
    }
}
