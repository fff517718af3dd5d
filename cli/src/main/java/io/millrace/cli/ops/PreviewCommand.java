package io.millrace.cli.ops;

import io.millrace.cli.Console;
import io.millrace.cli.FileName;
import io.millrace.cli.Main;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.cli.socket.Request;
import java.io.IOException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "preview",
        description = "Show which connections a new policy would end or move. It applies nothing.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class PreviewCommand implements Callable<Integer> {
    private final Console console;

    @Parameters(paramLabel = "POLICY", description = "The new policy's file.")
    @SuppressWarnings("NullAway.Init") // picocli sets it
    private FileName file;

    @Option(
            names = "--limit",
            paramLabel = "N",
            description = "List N, and count the rest (default: 50, or with --json all).")
    private @Nullable String limit;

    @Option(names = "--json", description = "Print one JSON object a connection, and then one of totals.")
    private boolean json;

    @Mixin
    private TargetOptions target = new TargetOptions();

    PreviewCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        byte[] text = PolicyFile.load(file.path(), file.text());
        PolicyFile.read(text, file.text()); // so that a bad file costs the running process nothing
        var request = new Request("preview")
                .with("name", file.text())
                .with("--limit", limit)
                .with("--json", json);
        target.needingState().send(request.withBody(text), new ConsoleReply(console));
        return Main.DONE;
    }
}
