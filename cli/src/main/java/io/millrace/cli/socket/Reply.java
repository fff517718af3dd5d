package io.millrace.cli.socket;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;

/** Where an answer goes. Writing may block for as long as its reader likes, so hold no lock meanwhile. */
public interface Reply {
    /** For results. Flushing it fails if the reader has gone, even with nothing written. Closing it only flushes. */
    OutputStream out();

    /** A line for standard error. */
    void note(String line) throws IOException;

    /** Says that this answer slows forwarding, so a reader that stalls is not to be waited for. */
    default void enableStallTimeout() {}

    /** Call it between the steps of long work. It fails, before long, if the reader has gone. */
    default void checkConnected() throws IOException {}

    /** How long it has been waiting for its client to read or to send. Any thread may ask. */
    default long stalledNanos() {
        return 0;
    }

    /** From any thread. The answerer's next read or write fails, as does one that is waiting. */
    default void disconnect() {}

    default void print(String text) throws IOException {
        out().write(text.getBytes(UTF_8));
    }
}
