package io.millrace.cli.control;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.PrivateFiles;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/** Opens the file of a log of JSON lines. It is opened anew for each write, so that it can be rotated. */
final class LogFile {
    private LogFile() {}

    /** Finds a file that cannot be written before the process forwards. */
    static void requireWritable(FileName file) throws CommandException {
        try {
            if (!PrivateFiles.isPipeOrDevice(file.path())) { // opening a pipe waits for its reader
                open(file).close();
            }
        } catch (IOException e) {
            throw new CommandException(file, e);
        }
    }

    static OutputStream open(FileName file) throws IOException {
        return file.isStandardStream() ? new StandardOutput() : PrivateFiles.append(file.path());
    }

    /**
     * Writes to descriptor 1 directly. /dev/stdout cannot be opened if it is a socket, and if it is a file, reopening
     * it would give a separate position.
     */
    private static final class StandardOutput extends FileOutputStream {
        StandardOutput() {
            super(FileDescriptor.out);
        }

        @Override
        public void close() {} // the process goes on using it
    }
}
