package io.millrace.testkit.live;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A process that a {@link Lab} started. Its output goes to files, so it never waits for a reader. */
public final class Child implements AutoCloseable {
    private final List<String> command;
    private final Path out;
    private final Path err;
    private final Process process;

    Child(List<String> command, Path out, Path err) {
        this.command = List.copyOf(command);
        this.out = out;
        this.err = err;
        var builder = new ProcessBuilder(command).redirectOutput(out.toFile()).redirectError(err.toFile());
        builder.environment().put("LC_ALL", "C.UTF-8");
        try {
            process = builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public long pid() {
        return process.pid();
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    /** Its standard output so far. */
    public String out() {
        return read(out);
    }

    /** Its standard error so far. */
    public String err() {
        return read(err);
    }

    /** Waits for {@code text} on either output, and fails at once if the process ends without it. */
    public Child await(String text) {
        Patience.until(() -> says(text) || !isAlive(), () -> "'" + text + "' from " + this);
        if (!says(text)) {
            throw new AssertionError("ended without saying '" + text + "': " + this);
        }
        return this;
    }

    /** Waits for its end. */
    public int exitStatus() {
        try {
            if (!process.waitFor(Patience.LIMIT.toSeconds(), TimeUnit.SECONDS)) {
                throw new AssertionError("gave up waiting for the end of " + this);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError("interrupted while waiting for " + this, e);
        }
        return process.exitValue();
    }

    /** Waits for its end, which must be a success, and returns its standard output. */
    public String succeed() {
        int status = exitStatus();
        if (status != 0) {
            throw new AssertionError("status " + status + " from " + this);
        }
        return out();
    }

    /** Sends a signal, such as {@code HUP}. */
    public Child signal(String name) {
        if (!isAlive()) {
            throw new AssertionError("ended before SIG" + name + ": " + this);
        }
        Path log = err.resolveSibling(err.getFileName() + ".kill");
        new Child(List.of("kill", "-s", name, Long.toString(pid())), log, log).succeed();
        return this;
    }

    /** Kills it and what it started, if it still runs. */
    @Override
    public void close() {
        if (isAlive()) {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly().onExit().join();
        }
    }

    private boolean says(String text) {
        return out().contains(text) || err().contains(text);
    }

    private static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8); // unlike readString, bears a half-written character
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public String toString() {
        String line = String.join(" ", command).replace(System.getProperty("java.class.path"), "...");
        return line + "\n" + out() + err();
    }
}
