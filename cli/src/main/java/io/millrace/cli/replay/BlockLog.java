package io.millrace.cli.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.CommandException;
import io.millrace.cli.Console;
import io.millrace.cli.FileName;
import io.millrace.cli.PrivateFiles;
import io.millrace.cli.report.BlockLine;
import io.millrace.engine.PortBlock;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Writes {@code replay --blocks}. It is called by the engine, so a failure waits for {@link #close}. */
public final class BlockLog implements Consumer<PortBlock>, Closeable {
    private final FileName file;
    /** The lines of restored blocks. No output is touched until the state has been accepted. */
    private final ByteArrayOutputStream early = new ByteArrayOutputStream();

    private OutputStream out = early;
    private @Nullable IOException failure;

    public BlockLog(FileName file) {
        this.file = file;
    }

    public BlockLog open(Console console) throws IOException {
        try {
            out = file.isStandardStream() ? console.out() : new BufferedOutputStream(PrivateFiles.create(file.path()));
        } catch (IOException e) {
            throw new CommandException(file, e);
        }
        write(early.toByteArray());
        return this;
    }

    @Override
    public void accept(PortBlock block) {
        try {
            write(BlockLine.of(block, 0).getBytes(UTF_8));
        } catch (IOException e) {
            failure = e;
        }
    }

    @Override
    @SuppressWarnings("try") // the stream is named only to be closed
    public void close() throws IOException {
        OutputStream written = out;
        out = OutputStream.nullOutputStream();
        try (OutputStream own = file.isStandardStream() ? null : written) {
            if (failure != null) {
                throw failure;
            }
        } catch (IOException e) {
            throw file.isStandardStream() ? e : new CommandException(file, e);
        }
    }

    private void write(byte[] lines) {
        try {
            if (failure == null) {
                out.write(lines);
            }
        } catch (IOException e) {
            failure = e;
        }
    }
}
