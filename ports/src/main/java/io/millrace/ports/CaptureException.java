package io.millrace.ports;

import io.millrace.ports.internal.Messages;
import java.io.IOException;

/** A capture cannot be read or written. The message is one printable line: the file, a colon, and the cause. */
public final class CaptureException extends IOException {
    private static final long serialVersionUID = 1;

    CaptureException(String file, IOException cause) {
        super(Messages.printable(file + ": " + Messages.reason(cause)), cause);
    }
}
