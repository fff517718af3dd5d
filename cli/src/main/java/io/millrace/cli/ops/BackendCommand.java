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
        name = "backend",
        description = "Mark a balancer's backend down or up, or list those that are down.",
        sortOptions = false,
        customSynopsis = {"millrace backend [FLAGS] down|up ADDRESS[:PORT]", "       millrace backend [FLAGS] list"})
final class BackendCommand implements Callable<Integer> {
    private final Console console;

    @Parameters(hidden = true)
    private List<String> words = new ArrayList<>();

    @Mixin
    private ProcessOptions process = new ProcessOptions();

    BackendCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        process.send(request(), new ConsoleReply(console));
        return Main.DONE;
    }

    private Request request() {
        if (words.size() == 2 && List.of("down", "up").contains(words.get(0))) {
            return new Request("backend").with(words.get(0), words.get(1));
        }
        if (words.equals(List.of("list"))) {
            return new Request("backend");
        }
        throw new UsageException("give one of: down ADDRESS[:PORT], up ADDRESS[:PORT], list");
    }
}
