package io.millrace.cli;

import io.millrace.cli.ops.Commands;
import io.millrace.cli.policy.PolicyException;
import io.millrace.cli.run.RunCommand;
import io.millrace.cli.socket.ControlClient;
import io.millrace.ports.CaptureException;
import io.millrace.ports.PortException;
import io.millrace.ports.internal.Messages;
import io.millrace.store.StateException;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;

/** The {@code millrace} command: its subcommands, and how each kind of failure becomes a message and a status. */
@Command(
        name = "millrace",
        description = "Runs captures and live traffic through the Millrace flow engine.",
        synopsisSubcommandLabel = "COMMAND",
        scope = ScopeType.INHERIT,
        mixinStandardHelpOptions = true,
        versionProvider = Main.Version.class,
        exitCodeListHeading = "%nExit status:%n",
        exitCodeList = {"0:done", "1:bad input, or output that cannot be written", "2:bad usage"})
public final class Main {
    public static final int DONE = 0;
    public static final int BAD_INPUT = 1;
    static final int BAD_USAGE = 2;

    private Main() {}

    public static void main(String[] args) {
        System.exit(run(Console.standard(), FileName.restoreBytes(args)));
    }

    static int run(Console console, String... args) {
        StringWriter help = new StringWriter(); // picocli's own writer would hide a failure to write
        CommandLine command = new CommandLine(new Main())
                .addSubcommand(new ParseCommand(console))
                .addSubcommand(new ReplayCommand(console))
                .addSubcommand(new CheckCommand(console))
                .addSubcommand(new RunCommand(console));
        Commands.of(console).forEach(command::addSubcommand);
        command.registerConverter(FileName.class, FileName::new)
                .setExpandAtFiles(false) // a file's name may start with @
                .setOut(new PrintWriter(help))
                .setErr(console.err())
                .setParameterExceptionHandler((failure, unused) -> reportUsage(console, failure))
                .setExecutionExceptionHandler((failure, failed, parsed) -> failure instanceof UsageException
                        ? reportUsage(console, new ParameterException(failed, String.valueOf(failure.getMessage())))
                        : report(console, failure));
        try {
            int status = command.execute(args);
            console.out().write(help.toString().getBytes(StandardCharsets.UTF_8));
            console.out().flush();
            return status;
        } catch (IOException | InternalError | OutOfMemoryError e) {
            return report(console, e);
        }
    }

    private static int reportUsage(Console console, ParameterException failure) {
        CommandLine command = failure.getCommandLine();
        if (command.getParent() == null
                && command.getParseResult().originalArgs().isEmpty()) {
            command.usage(console.err());
        } else {
            console.error(String.valueOf(failure.getMessage()));
            console.err().println("Try '" + command.getCommandSpec().qualifiedName() + " --help'.");
        }
        return BAD_USAGE;
    }

    private static int report(Console console, Throwable failure) {
        if (failure instanceof Console.OutputException output && output.isClosedPipe()) {
            return DONE; // the reader, such as head, has all that it wants
        }
        if (failure instanceof CaptureException
                || failure instanceof PolicyException
                || failure instanceof CommandException
                || failure instanceof StateException
                || failure instanceof PortException
                || failure instanceof Console.OutputException) {
            console.error(String.valueOf(failure.getMessage()));
        } else if (failure instanceof InternalError
                && String.valueOf(failure.getMessage()).contains("unsafe memory")) {
            // Compiled code reports a fault in a mapped file late, and so outside the reader.
            console.error("a capture shrank or failed while it was being read");
        } else if (failure instanceof ControlClient.RemoteError) {
            console.error("internal error in the running process; please report it with what follows");
            String.valueOf(failure.getMessage())
                    .lines()
                    .forEach(line -> console.err().println(Messages.printable(line.replace('\t', ' '))));
        } else if (failure instanceof OutOfMemoryError) {
            console.error("out of memory (" + failure.getMessage() + "); JAVA_OPTS sets the JVM's limits");
        } else {
            console.error("internal error; please report it with what follows");
            failure.printStackTrace(console.err());
        }
        return BAD_INPUT;
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() throws IOException {
            try (InputStream text = Objects.requireNonNull(Main.class.getResourceAsStream("version.txt"))) {
                return new String[] {"millrace " + new String(text.readAllBytes(), StandardCharsets.UTF_8).strip()};
            }
        }
    }
}
