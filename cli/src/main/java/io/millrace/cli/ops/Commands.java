package io.millrace.cli.ops;

import io.millrace.cli.Console;
import java.util.List;
import java.util.concurrent.Callable;

/** The commands that inspect and service an engine. */
public final class Commands {
    private Commands() {}

    public static List<Callable<Integer>> of(Console console) {
        return List.of(
                new StatCommand(console),
                new ConnectionsCommand(console),
                new ExplainCommand(console),
                new CaptureCommand(console),
                new PreviewCommand(console),
                new BackendCommand(console),
                new ServiceCommand(console),
                new ExportCommand(console),
                new ImportCommand(console));
    }
}
