package io.millrace.cli.policy;

import io.millrace.ports.internal.Messages;
import java.io.IOException;

/**
 * A policy file is refused. The message is one printable line, {@code FILE:LINE: cause}; a file that cannot be read has
 * no line.
 */
public final class PolicyException extends IOException {
    private static final long serialVersionUID = 1;

    PolicyException(String file, PolicyLineException error) {
        super(Messages.printable(file + ":" + error.line() + ": " + error.getMessage()), error);
    }

    PolicyException(String file, IOException cause) {
        super(Messages.printable(file + ": " + Messages.reason(cause)), cause);
    }
}
