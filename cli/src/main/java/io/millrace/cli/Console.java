package io.millrace.cli;

import io.millrace.ports.internal.Messages;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;

/** The standard streams. Unlike {@code System.out}, this output says when it cannot be written. */
final class Console {
    private static final int BUFFER_BYTES = 1 << 16;

    private final InputStream in;
    private final OutputStream out;
    private final PrintWriter err;

    Console(InputStream in, OutputStream out, OutputStream err) {
        this.in = in;
        this.out = new BufferedOutputStream(new Checked(out), BUFFER_BYTES);
        this.err = new PrintWriter(err, true, StandardCharsets.UTF_8);
    }

    InputStream in() {
        return in;
    }

    /** For results. Buffered; a failure is an {@link OutputException}, once, and what follows it is discarded. */
    OutputStream out() {
        return out;
    }

    /** For progress and errors. */
    PrintWriter err() {
        return err;
    }

    /** Prints one line, whatever the message holds. */
    void error(String message) {
        err.println("millrace: " + Messages.printable(message));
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
