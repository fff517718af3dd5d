package io.millrace.cli.ops;

import io.millrace.cli.Console;
import io.millrace.cli.Main;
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
        name = "connections",
        description = "List connections, with their state, translation, idle time and last drop.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class ConnectionsCommand implements Callable<Integer> {
    private final Console console;

    @Option(
            names = "--host",
            paramLabel = "HOST",
            description =
                    "An address, prefix or ADDRESS:PORT at either end, before or after translation. Twice gives those between two hosts.")
    private List<String> hosts = new ArrayList<>();

    @Option(names = "--port", paramLabel = "NAME", description = "Those of this port of the policy.")
    private @Nullable String port;

    @Option(names = "--proto", paramLabel = "PROTO", description = "A name or a number.")
    private @Nullable String protocol;

    @Option(names = "--match", paramLabel = "MATCH", description = "As in a policy: 'proto: tcp, dst_port: 443'.")
    private @Nullable String match;

    @Option(names = "--in-state", paramLabel = "STATE", split = ",", description = "Such as syn-sent,unreplied.")
    private List<String> states = new ArrayList<>();

    @Option(names = "--idle", paramLabel = "TIME", description = "Those idle this long or longer, such as 30s.")
    private @Nullable String idle;

    @Option(names = "--dropped", description = "Those that have had a packet dropped.")
    private boolean dropped;

    @Option(names = "--limit", paramLabel = "N", description = "Stop after N.")
    private @Nullable String limit;

    @Option(names = "--summary", description = "Count them by port, protocol, state and last drop.")
    private boolean summary;

    @Option(names = "--json", description = "Print one JSON object a line.")
    private boolean json;

    @Mixin
    private TargetOptions target = new TargetOptions();

    ConnectionsCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        var request = new Request("connections")
                .with("--host", hosts)
                .with("--port", port)
                .with("--proto", protocol)
                .with("--match", match)
                .with("--in-state", states)
                .with("--idle", idle)
                .with("--dropped", dropped)
                .with("--limit", limit)
                .with("--summary", summary)
                .with("--json", json);
        target.needingState().send(request, new ConsoleReply(console));
        return Main.DONE;
    }
}
