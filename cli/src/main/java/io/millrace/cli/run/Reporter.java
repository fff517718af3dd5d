package io.millrace.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.Console;
import io.millrace.ports.internal.Messages;
import java.io.IOException;

/**
 * A running gateway's lines, from any thread. Output that cannot be written is no reason to stop forwarding.
 *
 * <p>Standard error is the log, and its lines have times. Status lines on standard output have none, because scripts
 * match them from their start. So the log repeats them, unless its reader sees standard output anyway.
 */
final class Reporter {
    private final Console console;
    private final boolean logsStatus;

    Reporter(Console console) {
        this.console = console;
        logsStatus = !console.errIsTerminal() && !Journal.reads(Journal.STANDARD_OUTPUT);
        if (!Journal.reads(Journal.STANDARD_ERROR)) {
            console.timeErrors();
        }
    }

    /** A step in the process's life, which scripts wait for on standard output. */
    synchronized void status(String text) {
        try {
            console.out().write(line(text).getBytes(UTF_8));
            console.out().flush();
        } catch (IOException e) {
            notice(String.valueOf(e.getMessage()));
        }
        if (logsStatus) {
            notice(text);
        }
    }

    void notice(String line) {
        console.error(line);
    }

    void warning(String line) {
        notice("warning: " + line);
    }

    /** One whole line, whatever the text holds. */
    static String line(String text) {
        return Messages.printable(text) + "\n";
    }

    /** With plain digits, for scripts. */
    static String count(long number, String noun) {
        return number + " " + noun + (number == 1 ? "" : "s");
    }
}
