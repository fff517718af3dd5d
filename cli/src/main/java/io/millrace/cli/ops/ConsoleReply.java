package io.millrace.cli.ops;

import io.millrace.cli.Console;
import io.millrace.cli.socket.Reply;
import java.io.IOException;
import java.io.OutputStream;

/** An answer for standard output, or for a file. */
record ConsoleReply(Console console, OutputStream out) implements Reply {
    ConsoleReply(Console console) {
        this(console, console.out());
    }

    @Override
    public void note(String line) throws IOException {
        out.flush();
        console.error(line);
    }
}
