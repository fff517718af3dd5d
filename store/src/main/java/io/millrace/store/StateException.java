package io.millrace.store;

import java.io.IOException;

/** Saved state that cannot be read, written or had. The message is one line, with the cause and the remedy. */
public final class StateException extends IOException {
    private static final long serialVersionUID = 1;

    /** For a refusal of the store's own. */
    public StateException(String message) {
        super(message);
    }

    /** For a failure of the system's. */
    public StateException(String message, Throwable cause) {
        super(message, cause);
    }
}
