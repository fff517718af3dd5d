package io.millrace.cli.policy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Reads texts as the file {@code p.yaml}. */
record Policies(Path folder) {
    /** Line 5 is the first of {@code lines}. */
    static String withLayers(String lines) {
        return "uplink: wan\nports:\n  lan:\n    layers:\n" + lines.indent(6);
    }

    Policy read(String text) throws IOException {
        return read(text.getBytes(UTF_8));
    }

    Policy read(byte[] bytes) throws IOException {
        return PolicyFile.read(Files.write(folder.resolve("file"), bytes), "p.yaml");
    }

    /** The message, or "accepted". */
    String refusal(String text) {
        PolicyException refusal = catchThrowableOfType(PolicyException.class, () -> read(text));
        return refusal == null ? "accepted" : refusal.getMessage();
    }

    List<String> warnings(String text) throws IOException {
        List<String> warnings = new ArrayList<>();
        PolicyFile.check(Files.writeString(folder.resolve("file"), text), "p.yaml", warnings::add);
        return warnings;
    }
}
