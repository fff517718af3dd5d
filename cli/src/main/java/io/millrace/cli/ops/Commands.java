package io.millrace.cli.ops;

import io.millrace.cli.Console;
import io.millrace.cli.UsageException;
import io.millrace.cli.socket.Request;
import java.util.List;

/** The commands that inspect and service an engine. */
public final class Commands {
    private Commands() {}

    /** Each is something that picocli takes as a subcommand. */
    public static List<Object> of(Console console) {
        return List.of(
                new StatCommand(console),
                new ConnectionsCommand(console),
                new ExplainCommand(console),
                new CaptureCommand(console),
                new PreviewCommand(console),
                RequestCommand.of(
                        console, "reload", "Have the process read its policy again. The status is 1 if it refuses."),
                RequestCommand.of(
                        console, "promote", "Make this side of a pair forward, once it has the peer's connections."),
                RequestCommand.of(console, "demote", "Make this side of a pair a standby."),
                RequestCommand.of(
                        console,
                        "backend",
                        "Mark a balancer's backend down or up, or list those that are down.",
                        List.of("down|up ADDRESS[:PORT]", "list"),
                        Commands::backend),
                RequestCommand.of(
                        console,
                        "service",
                        "Turn the fast path off or on, grow the table, or dump the engine's state, under traffic.",
                        List.of("fast-path off|on", "grow CONNECTIONS", "dump"),
                        Commands::service),
                new ExportCommand(console),
                new ImportCommand(console));
    }

    private static Request backend(List<String> words) {
        if (words.size() == 2 && List.of("down", "up").contains(words.get(0))) {
            return new Request("backend").with(words.get(0), words.get(1));
        }
        if (words.equals(List.of("list"))) {
            return new Request("backend");
        }
        throw new UsageException("give one of: down ADDRESS[:PORT], up ADDRESS[:PORT], list");
    }

    private static Request service(List<String> words) {
        if (words.size() == 2 && words.get(0).equals("grow")) {
            return new Request("grow").with("the new size", words.get(1));
        }
        return switch (String.join(" ", words)) {
            case "fast-path off" -> new Request("fast-path");
            case "fast-path on" -> new Request("fast-path").with("on", true);
            case "dump" -> new Request("dump");
            default -> throw new UsageException("give one of: fast-path off, fast-path on, grow CONNECTIONS, dump");
        };
    }
}
