package io.millrace.cli.socket;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;

/**
 * Where a handler writes its reply. A write blocks for as long as the client does not read, so hold no lock meanwhile.
 */
public interface Reply {
    /** For results. Flushing it fails if the reader has gone, even with nothing written. Closing it only flushes. */
    OutputStream out();

    /** A line for standard error. */
    void note(String line) throws IOException;

    /** Disconnects the client if it stalls. Use it for a reply that slows forwarding while it lasts. */
    default void enableStallTimeout() {}

    /** Call it between the steps of long work. It throws soon after the client has disconnected. */
    default void checkConnected() throws IOException {}

    /** How long it has been waiting for its client to read or to send. Any thread may ask. */
    default long stalledNanos() {
        return 0;
    }

    /** Makes the handler's current or next read or write fail. Any thread may call it. */
    default void disconnect() {}

    default void print(String text) throws IOException {
        out().write(text.getBytes(UTF_8));
    }
}
