package io.millrace.store;

import java.io.IOException;

/** Saved state that cannot be read, written or taken over. The message is one line with the cause and remedy. */
public final class StateException extends IOException {
    private static final long serialVersionUID = 1;

    /** Creates an exception for a problem that the store itself detected. */
    public StateException(String message) {
        super(message);
    }

    /** Creates an exception with an underlying cause, such as an I/O error. */
    public StateException(String message, Throwable cause) {
        super(message, cause);
    }
}
