package io.millrace.cli;

import io.millrace.ports.internal.Messages;
import java.io.IOException;

/** The command cannot go on, for a reason that the user can fix. It becomes one line and exit status 1. */
public final class CommandException extends IOException {
    private static final long serialVersionUID = 1;

    public CommandException(String message) {
        super(message);
    }

    public CommandException(String message, Exception cause) {
        super(message, cause);
    }

    public CommandException(FileName file, IOException cause) {
        this(file.text() + ": " + Messages.reason(cause), cause);
    }
}
