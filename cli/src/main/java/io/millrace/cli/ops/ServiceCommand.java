package io.millrace.cli.ops;

import io.millrace.cli.Console;
import io.millrace.cli.Main;
import io.millrace.cli.UsageException;
import io.millrace.cli.socket.Request;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "service",
        description = "Turn the fast path off or on, grow the table, or dump the engine's state, under traffic.",
        sortOptions = false,
        customSynopsis = {
            "millrace service [FLAGS] fast-path off|on",
            "       millrace service [FLAGS] grow CONNECTIONS",
            "       millrace service [FLAGS] dump"
        })
final class ServiceCommand implements Callable<Integer> {
    private final Console console;

    @Parameters(hidden = true)
    private List<String> words = new ArrayList<>();

    @Mixin
    private ProcessOptions process = new ProcessOptions();

    ServiceCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        process.send(request(), new ConsoleReply(console));
        return Main.DONE;
    }

    private Request request() {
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
