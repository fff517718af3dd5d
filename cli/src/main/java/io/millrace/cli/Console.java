package io.millrace.cli;

import io.millrace.ports.internal.Messages;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.Locale;

/** The standard streams. Unlike {@code System.out}, this output says when it cannot be written. */
public final class Console {
    private static final int BUFFER_BYTES = 1 << 16;
    /** RFC 3339, in UTC, and always with milliseconds, so that lines sort as text. */
    private static final DateTimeFormatter TIME =
            new DateTimeFormatterBuilder().appendInstant(3).toFormatter(Locale.ROOT);

    private final InputStream in;
    private final OutputStream out;
    private final PrintWriter err;
    private final boolean errIsTerminal;
    private volatile boolean timed;

    public Console(InputStream in, OutputStream out, OutputStream err, boolean errIsTerminal) {
        this.errIsTerminal = errIsTerminal;
        this.in = in;
        this.out = new BufferedOutputStream(new Checked(out), BUFFER_BYTES);
        this.err = new PrintWriter(err, true, StandardCharsets.UTF_8);
    }

    /** The process's real standard streams. */
    static Console standard() {
        return new Console(
                new FileInputStream(FileDescriptor.in),
                new FileOutputStream(FileDescriptor.out),
                new FileOutputStream(FileDescriptor.err),
                isTerminal(2));
    }

    public InputStream in() {
        return in;
    }

    /** Standard output, buffered. The first failure throws {@link OutputException}, and later output is discarded. */
    public OutputStream out() {
        return out;
    }

    /** For progress and errors. */
    public PrintWriter err() {
        return err;
    }

    public boolean errIsTerminal() {
        return errIsTerminal;
    }

    /** Whether output goes to a terminal, where a view can redraw itself. */
    public boolean outIsTerminal() {
        return errIsTerminal && isTerminal(1);
    }

    /** Makes standard error a log: from now on, each line from {@link #error} starts with the time. */
    public void timeErrors() {
        timed = true;
    }

    /** Prints one line, whatever the message holds. */
    public void error(String message) {
        String time = timed ? TIME.format(Instant.now()) + " " : "";
        err.println(time + "millrace: " + Messages.printable(message));
    }

    /**
     * Looks in /proc first. {@link System#console} is only the fallback, because it tests standard input and output
     * together.
     */
    @SuppressWarnings("SystemConsoleNull")
    private static boolean isTerminal(int descriptor) {
        if ("dumb".equals(System.getenv("TERM"))) {
            return false;
        }
        try {
            String device = Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor))
                    .toString();
            return device.startsWith("/dev/pts/") || device.startsWith("/dev/tty");
        } catch (IOException e) {
            return System.console() != null;
        }
    }

    static final class OutputException extends IOException {
        private static final long serialVersionUID = 1;

        private final boolean closedPipe;

        OutputException(IOException cause) {
            super("standard output: " + Messages.reason(cause), cause);
            closedPipe = Messages.reason(cause).equals("broken pipe"); // Java keeps no errno
        }

        boolean isClosedPipe() {
            return closedPipe;
        }
    }

    private static final class Checked extends OutputStream {
        private final OutputStream target;
        private boolean failed;

        Checked(OutputStream target) {
            this.target = target;
        }

        @Override
        public void write(int value) throws OutputException {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws OutputException {
            try {
                if (!failed) {
                    target.write(bytes, offset, length);
                }
            } catch (IOException e) {
                failed = true;
                throw new OutputException(e);
            }
        }
    }
}
