package io.millrace.cli.run;

import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Tells systemd how the process is, by the protocol of sd_notify(3). Any thread may call it.
 *
 * <p>In an upgrade two processes share one service, and whatever either says is taken to be about the service. So only
 * the one that forwards may call this: a "stopping" from the other would have systemd end both.
 */
final class ServiceManager {
    private static final Duration SEND_TIMEOUT = Duration.ofSeconds(5);
    /** In characters. systemd discards a message of over 4,096 bytes, with whatever else it says. */
    private static final int MAX_STATUS = 1000;

    private final Consumer<String> warnings;
    private final String socket;
    private boolean failing;

    /** {@code socket} is the value of {@code NOTIFY_SOCKET}. Without one, nothing is sent. */
    ServiceManager(@Nullable String socket, Consumer<String> warnings) {
        this.socket = socket == null ? "" : socket;
        this.warnings = warnings;
    }

    /** Also makes this the service's main process, in place of one that it has taken over from. */
    void ready(String status) {
        send("READY=1\nMAINPID=" + ProcessHandle.current().pid() + "\n" + statusField(status));
    }

    /** Call {@link #reloaded} afterwards, whatever the outcome. */
    void reloading() {
        // System.nanoTime reads CLOCK_MONOTONIC, which is the clock that systemd asks for.
        send("RELOADING=1\nMONOTONIC_USEC=" + TimeUnit.NANOSECONDS.toMicros(System.nanoTime()));
    }

    void reloaded(String status) {
        send("READY=1\n" + statusField(status));
    }

    void stopping() {
        send("STOPPING=1\n" + statusField("stopping"));
    }

    /** On one line, so that text from a policy cannot add a field. */
    private static String statusField(String status) {
        String line = Messages.printable(status);
        return "STATUS=" + line.substring(0, Math.min(line.length(), MAX_STATUS));
    }

    private synchronized void send(String message) {
        if (socket.isEmpty()) {
            return;
        }
        try {
            UnixSocket.send(socket, message, SEND_TIMEOUT);
            failing = false;
        } catch (IOException e) {
            if (!failing) {
                warnings.accept("cannot notify the service manager at %s: %s".formatted(socket, Messages.reason(e)));
            }
            failing = true;
        }
    }
}
