package io.millrace.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.Console;
import io.millrace.ports.internal.Messages;
import java.io.IOException;

/** A running gateway's lines, from any thread. Output that cannot be written is no reason to stop forwarding. */
final class Reporter {
    private final Console console;

    Reporter(Console console) {
        this.console = console;
    }

    /** A step in the process's life, which scripts wait for on standard output. */
    synchronized void status(String line) {
        try {
            console.out().write((Messages.printable(line) + "\n").getBytes(UTF_8));
            console.out().flush();
        } catch (IOException e) {
            notice(String.valueOf(e.getMessage()));
        }
    }

    void notice(String line) {
        console.error(line);
    }

    void warning(String line) {
        notice("warning: " + line);
    }

    /** With plain digits, for scripts. */
    static String count(long number, String noun) {
        return number + " " + noun + (number == 1 ? "" : "s");
    }
}
