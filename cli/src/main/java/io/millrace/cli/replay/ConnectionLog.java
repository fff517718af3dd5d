package io.millrace.cli.replay;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import io.millrace.cli.CommandException;
import io.millrace.cli.Console;
import io.millrace.cli.FileName;
import io.millrace.cli.PrivateFiles;
import io.millrace.cli.report.ConnectionRow;
import io.millrace.engine.Connection;
import io.millrace.engine.EndReason;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** One JSON line a connection. It is written from the engine's callback, so a failure waits for {@link #check}. */
public final class ConnectionLog implements Closeable {
    private final FileName file;
    private final JsonGenerator json;
    private final boolean withPorts;
    private @Nullable IOException failure;

    private ConnectionLog(FileName file, OutputStream stream, boolean withPorts) throws IOException {
        this.file = file;
        this.withPorts = withPorts;
        json = new JsonFactory()
                .setRootValueSeparator(null)
                .createGenerator(stream)
                .configure(JsonGenerator.Feature.AUTO_CLOSE_TARGET, !file.isStandardStream())
                .setHighestNonEscapedChar('~');
    }

    public static ConnectionLog create(FileName file, Console console, boolean withPorts) throws CommandException {
        try {
            return new ConnectionLog(
                    file, file.isStandardStream() ? console.out() : PrivateFiles.create(file.path()), withPorts);
        } catch (IOException e) {
            throw new CommandException(file, e);
        }
    }

    /** {@code reason} is null for a connection that outlasts the input. */
    void add(Connection connection, @Nullable EndReason reason) {
        try {
            if (failure == null && reason != EndReason.SHUTDOWN) { // the engine closes after this log has been closed
                write(connection, reason == null ? "end-of-input" : reason.label());
            }
        } catch (IOException e) {
            failure = e;
        }
    }

    void check() throws IOException {
        IOException cause = failure;
        if (cause != null) {
            failure = null;
            throw file.isStandardStream() ? cause : new CommandException(file, cause);
        }
    }

    @Override
    public void close() throws IOException {
        try {
            json.close();
        } catch (IOException e) {
            failure = failure == null ? e : failure;
        }
        check();
    }

    private void write(Connection connection, String ended) throws IOException {
        json.writeStartObject();
        ConnectionRow.of(connection, 0).write(json, withPorts);
        json.writeStringField("ended", ended);
        json.writeEndObject();
        json.writeRaw('\n');
    }
}
