package io.millrace.cli.ops;

import io.millrace.cli.Console;
import io.millrace.cli.FileName;
import io.millrace.cli.Main;
import io.millrace.cli.OverwriteGuard;
import io.millrace.cli.socket.Request;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "capture",
        description = "Capture a running process's packets, each with its trace.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class CaptureCommand implements Callable<Integer> {
    private final Console console;

    @Option(
            names = {"-w", "--write"},
            paramLabel = "FILE",
            description = "Write pcapng, not text; - is standard output.")
    private @Nullable FileName file;

    @Option(names = "--at", paramLabel = "POINT", split = ",", description = "ingress, egress or drop (default: all).")
    private List<String> points = new ArrayList<>();

    @Option(names = "--port", paramLabel = "NAME", description = "Only on this port or uplink.")
    private @Nullable String port;

    @Option(names = "--match", paramLabel = "MATCH", description = "As in a policy: 'proto: tcp, dst_port: 443'.")
    private @Nullable String match;

    @Option(names = "--one-in", paramLabel = "N", description = "Take one in N of the packets that match.")
    private @Nullable String oneIn;

    @Option(
            names = {"-c", "--count"},
            paramLabel = "N",
            description = "Stop after N packets.")
    private @Nullable String count;

    @Option(names = "--for", paramLabel = "TIME", description = "Stop after this long, such as 10s.")
    private @Nullable String duration;

    @Mixin
    private ProcessOptions process = new ProcessOptions();

    CaptureCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        var request = new Request("capture")
                .with("pcapng", file != null)
                .with("--at", points)
                .with("--port", port)
                .with("--match", match)
                .with("--one-in", oneIn)
                .with("--count", count)
                .with("--for", duration);
        if (file == null || file.isStandardStream()) {
            process.send(request, new ConsoleReply(console));
        } else {
            new OverwriteGuard().writes("-w", file);
            try (OutputFile out = OutputFile.growing(file)) {
                process.send(request, new ConsoleReply(console, out));
                out.finish();
            }
        }
        return Main.DONE;
    }
}
