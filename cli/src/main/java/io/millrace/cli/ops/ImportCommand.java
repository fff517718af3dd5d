package io.millrace.cli.ops;

import io.millrace.cli.CommandException;
import io.millrace.cli.Console;
import io.millrace.cli.FileName;
import io.millrace.cli.Main;
import io.millrace.cli.socket.Request;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "import",
        description =
                "Give a running process the connections that 'millrace export' wrote. The status is 1 if any is left out.",
        sortOptions = false,
        abbreviateSynopsis = true)
@SuppressWarnings("NullAway.Init") // picocli sets the annotated fields
final class ImportCommand implements Callable<Integer> {
    private final Console console;

    @Parameters(index = "0", paramLabel = "PORT", description = "The port that takes them.")
    private String port;

    @Parameters(index = "1", paramLabel = "FILE", description = "- is standard input.")
    private FileName file;

    @Mixin
    private ProcessOptions process = new ProcessOptions();

    ImportCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        try (InputStream in = open()) {
            var request = new Request("import")
                    .with("port", port)
                    .with("name", file.isStandardStream() ? "standard input" : file.text());
            process.send(request.withUpload(in), new ConsoleReply(console));
        }
        return Main.DONE;
    }

    private InputStream open() throws CommandException {
        try {
            if (!file.isStandardStream() && Files.isDirectory(file.path())) {
                throw new IOException("is a directory");
            }
            return file.isStandardStream() ? console.in() : Files.newInputStream(file.path());
        } catch (IOException e) {
            throw new CommandException(file, e);
        }
    }
}
