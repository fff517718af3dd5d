package io.millrace.cli.run;

import io.millrace.cli.Console;
import io.millrace.cli.Main;
import io.millrace.ports.internal.live.linux.Host;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code millrace run}. */
@Command(
        name = "run",
        description = "Forward live traffic between Linux interfaces.",
        sortOptions = false,
        footerHeading = "%nWhile it runs:%n",
        footer = {
            "  'millrace reload' or SIGHUP reloads the policy. SIGTERM or SIGINT stops it.",
            "  A second process with the same --state takes over from it."
        })
public final class RunCommand implements Callable<Integer> {
    private final Console console;

    @Mixin
    private RunOptions options = new RunOptions();

    public RunCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        options.check();
        EventQueue events = new EventQueue();
        try (Signals signals = new Signals()) {
            Host.requireSupport(); // before anything else calls the C library
            signals.on("HUP", events::requestReload);
            signals.on("INT", () -> events.end(EventQueue.Event.STOP));
            signals.on("TERM", () -> events.end(EventQueue.Event.STOP));
            return new Gateway(options, new Reporter(console), events).run() ? Main.DONE : Main.BAD_INPUT;
        }
    }
}
