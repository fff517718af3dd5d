package io.millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;

/** One run of the command, within this JVM. */
record Run(int status, String out, String err) {
    static Run of(String... args) {
        return withInput(new byte[0], args);
    }

    static Run withInput(byte[] in, String... args) {
        var out = new ByteArrayOutputStream();
        Run run = withStreams(in, out, args);
        return new Run(run.status, out.toString(UTF_8), run.err);
    }

    static Run withStreams(byte[] in, OutputStream out, String... args) {
        var err = new ByteArrayOutputStream();
        int status = Main.run(new Console(new ByteArrayInputStream(in), out, err, false), args);
        return new Run(status, "", err.toString(UTF_8));
    }
}
