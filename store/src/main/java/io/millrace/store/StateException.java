package io.millrace.store;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Saved state that cannot be read, written or had. The message is one line, with the cause and the remedy. */
public final class StateException extends IOException {
    private static final long serialVersionUID = 1;

    public StateException(String message) {
        super(message);
    }

    public StateException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
