package io.millrace.cli.ops;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.control.ControlDirectory;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that choose a running process. */
final class ProcessOptions {
    @Option(
            names = "--control",
            paramLabel = "DIR",
            order = 100,
            description = "The --control of 'millrace run', if it had one.")
    @Nullable
    FileName control;

    @Option(names = "--pid", paramLabel = "N", order = 101, description = "Which process, if several are running.")
    @Nullable
    Long pid;

    ControlDirectory.RunningProcess find() throws CommandException {
        return ControlDirectory.toAsk(control).find(pid);
    }

    void send(Request request, Reply reply) throws IOException {
        find().client().handle(request, reply);
    }
}
