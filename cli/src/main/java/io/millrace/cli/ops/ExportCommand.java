package io.millrace.cli.ops;

import io.millrace.cli.Console;
import io.millrace.cli.FileName;
import io.millrace.cli.Main;
import io.millrace.cli.OverwriteGuard;
import io.millrace.cli.socket.Request;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "export",
        description = "Write a port's connections to a file, for 'millrace import' elsewhere. They stay here too.",
        sortOptions = false,
        abbreviateSynopsis = true)
@SuppressWarnings("NullAway.Init") // picocli sets the annotated fields
final class ExportCommand implements Callable<Integer> {
    private final Console console;

    @Parameters(index = "0", paramLabel = "PORT", description = "A port of the policy.")
    private String port;

    @Parameters(index = "1", paramLabel = "FILE", description = "- is standard output.")
    private FileName file;

    @Mixin
    private TargetOptions target = new TargetOptions();

    ExportCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        var request = new Request("export").with("port", port);
        if (file.isStandardStream()) {
            target.needingState().send(request, new ConsoleReply(console));
            return Main.DONE;
        }
        new OverwriteGuard().reads(target.policy).readsState(target.state).writes("export", file);
        try (OutputFile out = OutputFile.whole(file)) {
            target.needingState().send(request, new ConsoleReply(console, out));
            out.finish();
        }
        return Main.DONE;
    }
}
