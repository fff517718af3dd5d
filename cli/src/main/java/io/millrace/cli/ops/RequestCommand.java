package io.millrace.cli.ops;

import io.millrace.cli.Console;
import io.millrace.cli.Main;
import io.millrace.cli.UsageException;
import io.millrace.cli.socket.Request;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;

/** A command that turns its words into one request to the running process, and prints the answer. */
@Command(sortOptions = false)
final class RequestCommand implements Callable<Integer> {
    private final Console console;
    private final Function<List<String>, Request> parser;

    @Parameters(hidden = true)
    private List<String> words = new ArrayList<>();

    @Mixin
    private ProcessOptions process = new ProcessOptions();

    private RequestCommand(Console console, Function<List<String>, Request> parser) {
        this.console = console;
        this.parser = parser;
    }

    /** A command that takes no words, and whose name is the request's verb. */
    static CommandSpec of(Console console, String name, String description) {
        return of(console, name, description, List.of(""), words -> {
            if (!words.isEmpty()) {
                throw new UsageException("%s takes only flags, not '%s'".formatted(name, words.get(0)));
            }
            return new Request(name);
        });
    }

    /**
     * @param forms the words that it takes, for the lines of its synopsis
     * @param parser throws {@link UsageException} for any other words
     */
    static CommandSpec of(
            Console console,
            String name,
            String description,
            List<String> forms,
            Function<List<String>, Request> parser) {
        List<String> synopsis = new ArrayList<>();
        for (String form : forms) {
            String indent = synopsis.isEmpty() ? "" : " ".repeat("Usage: ".length());
            synopsis.add(
                    "%smillrace %s [FLAGS] %s".formatted(indent, name, form).stripTrailing());
        }
        CommandSpec spec = CommandSpec.forAnnotatedObject(new RequestCommand(console, parser));
        spec.name(name).usageMessage().description(description).customSynopsis(synopsis.toArray(String[]::new));
        return spec;
    }

    @Override
    public Integer call() throws IOException {
        process.send(parser.apply(words), new ConsoleReply(console));
        return Main.DONE;
    }
}
