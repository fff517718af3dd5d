package io.millrace.ports;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/**
 * A capture writer's stream, and its name for messages. After one failure it refuses further writes, so that a file
 * never has a gap in the middle.
 */
final class CaptureOutput {
    /** What a writer has buffered. */
    interface Pending {
        void moveTo(OutputStream stream) throws IOException;
    }

    private final OutputStream stream;
    private final String name;
    private boolean writable = true;
    private boolean closed;

    CaptureOutput(OutputStream stream, String name) {
        this.stream = Objects.requireNonNull(stream, "stream");
        this.name = Objects.requireNonNull(name, "name");
    }

    /** Truncates the file, so the caller should check its other arguments first. */
    static CaptureOutput create(Path file, String name) throws CaptureException {
        Objects.requireNonNull(name, "name");
        try {
            return new CaptureOutput(Files.newOutputStream(file), name);
        } catch (IOException e) {
            throw new CaptureException(name, e);
        }
    }

    void requireWritable() {
        if (!writable) {
            throw new IllegalStateException(
                    closed ? "the capture is closed" : "an earlier write to the capture failed");
        }
    }

    void flush(Pending pending) throws CaptureException {
        requireWritable();
        try {
            pending.moveTo(stream);
            stream.flush();
        } catch (IOException e) {
            writable = false;
            throw new CaptureException(name, e);
        }
    }

    void close(Pending last) throws CaptureException {
        if (closed) {
            return;
        }
        closed = true;
        try (stream) {
            if (writable) {
                writable = false;
                last.moveTo(stream);
            }
        } catch (IOException e) {
            throw new CaptureException(name, e);
        }
    }
}
