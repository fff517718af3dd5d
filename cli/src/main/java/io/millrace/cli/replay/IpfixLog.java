package io.millrace.cli.replay;

import io.millrace.cli.CommandException;
import io.millrace.cli.Console;
import io.millrace.cli.IpfixOptions;
import io.millrace.cli.PrivateFiles;
import io.millrace.engine.Engine;
import io.millrace.ipfix.IpfixExporter;
import io.millrace.ports.internal.Messages;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Writes {@code replay --ipfix}, on the replay's own thread and by the capture's time. A file that cannot be written
 * fails the replay, as any other output does. A collector that is not there only gets a line on standard error.
 */
public final class IpfixLog implements Closeable {
    private final IpfixOptions.Prepared flags;
    private final Console console;
    private final IpfixExporter exporter;
    private long now;
    private @Nullable IOException failure;
    private boolean reported;

    IpfixLog(IpfixOptions.Prepared flags, Engine engine, Console console) throws CommandException {
        this.flags = flags;
        this.console = console;
        try {
            if (flags.isFile()) {
                empty(flags.name().path());
            }
            exporter = flags.builder().epochClock(() -> now).onError(this::fail).open(engine, flags.destination());
        } catch (IOException e) {
            throw new CommandException(flags.name(), e);
        }
    }

    /** Exports what is due by that time. */
    void poll(long nowNanos) throws CommandException {
        now = nowNanos;
        exporter.poll();
        check();
    }

    /** Exports the last counts. The connections end with the input, unless they are saved for a later replay. */
    void finish(long nowNanos, boolean saved) throws CommandException {
        now = Math.max(0, nowNanos); // a capture with no frames has no time
        if (saved) {
            exporter.pause();
        }
        close();
    }

    @Override
    public void close() throws CommandException {
        exporter.close();
        check();
    }

    private void fail(IOException cause) {
        if (!reported && flags.isFile()) {
            failure = cause;
        } else if (!reported) {
            console.error(flags.name().text() + ": " + Messages.reason(cause) + "; the replay goes on");
        }
        reported = true;
    }

    private void check() throws CommandException {
        IOException cause = failure;
        if (cause != null) {
            failure = null;
            throw new CommandException(flags.name(), cause);
        }
    }

    /** Closing a pipe would end its reader's input. */
    private static void empty(Path file) throws IOException {
        if (!PrivateFiles.isPipeOrDevice(file)) {
            PrivateFiles.create(file).close();
        }
    }
}
