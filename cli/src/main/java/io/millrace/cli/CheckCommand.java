package io.millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.policy.Policy;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.cli.report.Formats;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "check", description = "Check a policy file, and warn of rules that can never match.")
final class CheckCommand implements Callable<Integer> {
    private final Console console;

    @Parameters(paramLabel = "POLICY", description = "YAML or JSON.")
    @SuppressWarnings("NullAway.Init") // picocli sets it
    private FileName file;

    CheckCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        List<String> warnings = new ArrayList<>();
        Policy policy = PolicyFile.check(file.path(), file.text(), warnings::add);
        warnings.forEach(console::error);
        int layers =
                policy.ports().stream().mapToInt(port -> port.layers().size()).sum();
        String account = "%s: valid: uplink %s, %s, %s, %s\n"
                .formatted(
                        Messages.printable(file.text()),
                        policy.uplink(),
                        Formats.count(policy.ports().size(), "port"),
                        Formats.count(layers, "layer"),
                        Formats.count(warnings.size(), "warning"));
        console.out().write(account.getBytes(UTF_8));
        return Main.DONE;
    }
}
