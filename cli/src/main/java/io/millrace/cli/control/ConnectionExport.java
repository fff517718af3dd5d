package io.millrace.cli.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.PrivateFiles;
import io.millrace.cli.desk.Subject;
import io.millrace.cli.report.ConnectionRow;
import io.millrace.cli.report.Json;
import io.millrace.cli.socket.Threads;
import io.millrace.engine.ConnectionCursor;
import io.millrace.ports.internal.Messages;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Appends the connections that have changed to a file, once a period and once more at the end. The file is opened anew
 * each time, so that it can be rotated. What a failed round missed goes into the next.
 */
final class ConnectionExport implements AutoCloseable {
    /** A worker stamps a burst with the time at which it began, which may be before a round's. */
    private static final long CLOCK_LAG_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private static final Duration LAST_WAIT = Duration.ofSeconds(10);

    private final Subject subject;
    private final FileName file;
    private final Duration period;
    private final Consumer<String> log;
    private final CountDownLatch stop = new CountDownLatch(1);
    private final Thread thread = Threads.daemon("export", this::exportUntilStopped);
    private long since = Long.MIN_VALUE;
    private boolean failing;

    ConnectionExport(Subject subject, FileName file, Duration period, Consumer<String> log) throws CommandException {
        this.subject = subject;
        this.file = file;
        this.period = period;
        this.log = log;
        try {
            if (!PrivateFiles.isPipeOrDevice(file.path())) { // opening a pipe waits for its reader
                open().close();
            }
        } catch (IOException e) {
            throw new CommandException(file, e);
        }
    }

    void start() {
        thread.start();
    }

    @Override
    public void close() {
        stop.countDown();
        Threads.await(thread, System.nanoTime() + LAST_WAIT.toNanos());
    }

    private void exportUntilStopped() {
        for (boolean more = true; more; ) {
            more = Threads.rest(period, stop);
            try {
                export();
                failing = false;
            } catch (IOException e) {
                if (!failing) {
                    log.accept(file.text() + ": " + Messages.reason(e)
                            + "; forwarding goes on, and --connections will retry");
                }
                failing = true;
            }
        }
    }

    private void export() throws IOException {
        long began = subject.now();
        long epochNanos = began + subject.epochOffset();
        var cursor = new ConnectionCursor().changedSince(since);
        try (OutputStream out = open()) {
            if (failing) {
                out.write('\n'); // a full disk may have cut the last line
            }
            while (!cursor.isDone()) {
                var lines = new StringBuilder();
                for (ConnectionRow row : subject.step(cursor, connection -> true)) {
                    lines.append(Json.line(json -> {
                        Json.writeSeconds(json, "time", epochNanos);
                        row.writeWithIdleTime(json, epochNanos);
                    }));
                }
                out.write(lines.toString().getBytes(UTF_8)); // whole lines, as a successor may be appending too
            }
        }
        since = began - CLOCK_LAG_NANOS;
    }

    private OutputStream open() throws IOException {
        return file.isStandardStream() ? new StandardOutput() : PrivateFiles.append(file.path());
    }

    /** The descriptor itself: /dev/stdout cannot be opened if it is a socket, and in a file would have its own position. */
    private static final class StandardOutput extends FileOutputStream {
        StandardOutput() {
            super(FileDescriptor.out);
        }

        @Override
        public void close() {} // the process goes on using it
    }
}
