package io.millrace.ports;

import java.io.IOException;

/** A live port, or a waiter for its queues, cannot be opened. The message is one line, with the cause and the remedy. */
public final class PortException extends IOException {
    private static final long serialVersionUID = 1;

    public PortException(String message) {
        super(message);
    }
}
