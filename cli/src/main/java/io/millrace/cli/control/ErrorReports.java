package io.millrace.cli.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.PrivateFiles;
import io.millrace.engine.Engine;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Saves an internal error's stack and the engine's dump in a file beside the control socket. */
final class ErrorReports {
    /** Limits the reports, so that an error which occurs on every packet fills neither the disk nor the log. */
    private static final int MAX_FILES = 4;

    private final Engine engine;
    private final ControlDirectory.Entry entry;
    private final Consumer<String> log;
    private final AtomicLong count = new AtomicLong();

    ErrorReports(Engine engine, ControlDirectory.Entry entry, Consumer<String> log) {
        this.engine = engine;
        this.entry = entry;
        this.log = log;
    }

    void save(Throwable error) {
        long number = count.incrementAndGet();
        if (number <= MAX_FILES) {
            Path file = entry.errorReport(number);
            try (OutputStream out = PrivateFiles.create(file)) {
                out.write(describe(error).getBytes(UTF_8));
                log.accept("internal error: " + error + "; please report it with " + file);
            } catch (IOException e) {
                log.accept("internal error: " + error + "; cannot write " + file + ": " + Messages.reason(e));
            }
        } else if (Long.bitCount(number) == 1) {
            log.accept("internal error number " + number + ": " + error);
        }
    }

    String describe(Throwable error) {
        var text = new StringWriter();
        error.printStackTrace(new PrintWriter(text));
        try {
            return text + "\n" + engine.dump();
        } catch (RuntimeException e) {
            return text + "\nThe engine gave no dump: " + e + "\n";
        }
    }
}
