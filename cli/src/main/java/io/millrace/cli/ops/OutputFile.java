package io.millrace.cli.ops;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.PrivateFiles;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.jspecify.annotations.Nullable;

/** A file that is not touched until there is something to write, so that a refused command loses nothing. */
final class OutputFile extends OutputStream {
    private final FileName name;
    private final boolean whole;
    private @Nullable OutputStream stream;
    private @Nullable Path draft;

    private OutputFile(FileName name, boolean whole) {
        this.name = name;
        this.whole = whole;
    }

    /** Writes in place, so that the file can be read as it grows. */
    static OutputFile growing(FileName name) {
        return new OutputFile(name, false);
    }

    /** Writes to a temporary file, which replaces the existing file only at {@link #finish}. */
    static OutputFile whole(FileName name) {
        return new OutputFile(name, !PrivateFiles.isPipeOrDevice(name.path()) && !Files.isSymbolicLink(name.path()));
    }

    @Override
    public void write(int value) throws CommandException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws CommandException {
        try {
            if (stream == null && length > 0) {
                draft = whole
                        ? Files.createTempFile(name.path().toAbsolutePath().getParent(), ".millrace", null)
                        : null;
                stream = PrivateFiles.create(draft != null ? draft : name.path());
            }
            if (stream != null) {
                stream.write(bytes, offset, length);
            }
        } catch (IOException e) {
            throw new CommandException(name, e);
        }
    }

    void finish() throws CommandException {
        try {
            if (stream != null) {
                stream.close();
            }
            if (draft != null) {
                Files.move(draft, name.path(), StandardCopyOption.ATOMIC_MOVE);
            }
        } catch (IOException e) {
            throw new CommandException(name, e);
        }
    }

    @Override
    public void close() throws IOException {
        OutputStream opened = stream;
        try (opened) {
            if (draft != null) {
                Files.deleteIfExists(draft);
            }
        }
    }
}
