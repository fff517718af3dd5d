package io.millrace.cli;

import io.millrace.cli.replay.BlockLog;
import io.millrace.cli.replay.ConnectionLog;
import io.millrace.cli.replay.ConnectionStats;
import io.millrace.cli.replay.IngressClassifier;
import io.millrace.cli.replay.Inputs;
import io.millrace.cli.replay.IpfixLog;
import io.millrace.cli.replay.Policies;
import io.millrace.cli.replay.PolicyFeed;
import io.millrace.cli.replay.PortFiles;
import io.millrace.cli.replay.Progress;
import io.millrace.cli.replay.Replay;
import io.millrace.cli.replay.TextSummary;
import io.millrace.cli.replay.Totals;
import io.millrace.cli.replay.TraceFile;
import io.millrace.cli.report.Formats;
import io.millrace.engine.CaptureFilter;
import io.millrace.engine.Engine;
import io.millrace.store.Restoration;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Checks all that can be checked, and only then touches an output and runs the replay. */
@Command(
        name = "replay",
        description = "Run captures through the engine, and sum up what happened.",
        sortOptions = false,
        customSynopsis = {
            "millrace replay [FLAGS] FILE",
            "       millrace replay [FLAGS] --policy P --in PORT=FILE...",
            "       millrace replay [FLAGS] --policy P --inside PREFIX... FILE"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the annotated fields
final class ReplayCommand implements Callable<Integer> {
    private final Console console;

    @Mixin
    private ReplayOptions options;

    ReplayCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        String conflict = options.conflict();
        if (conflict != null) {
            throw new UsageException(conflict);
        }
        Engine.Builder engine = options.engine();
        BlockLog blocks = options.blocks == null ? null : new BlockLog(options.blocks);
        if (blocks != null) {
            engine.onPortBlock(blocks);
        }
        IpfixOptions.Prepared ipfix = options.ipfix.prepare(engine);
        Policies policies = options.policy == null ? null : Policies.read(options.policy, options.reloads);
        IngressClassifier classifier = policies == null || options.inside.isEmpty() ? null : classifier(policies);
        List<Inputs.Source> sources = sources(policies);
        CaptureFilter traced = traceFilter(policies);
        refuseOverwriting(sources, policies);

        List<String> refusals = policies == null ? List.of() : policies.refusals();
        try (Inputs inputs = Inputs.open(sources, console)) {
            refusals.forEach(console::error);
            long start = startTime(inputs, policies);
            try (Replay replay =
                    new Replay(policies == null ? engine.port(Replay.ONLY_PORT) : policies.applyTo(engine))) {
                restore(replay, start);
                replay(replay, inputs, policies, classifier, traced, blocks, ipfix);
            }
            inputs.failures().forEach(failure -> console.error(String.valueOf(failure.getMessage())));
            return refusals.isEmpty() && inputs.failures().isEmpty() ? Main.DONE : Main.BAD_INPUT;
        }
    }

    /**
     * Returns the time at which the saved state is restored, if there is one. Reloads due by then are treated as
     * already applied.
     */
    private long startTime(Inputs inputs, @Nullable Policies policies) throws IOException {
        long start = options.state == null ? Long.MIN_VALUE : Replay.resumesAt(options.state, inputs);
        if (policies != null) {
            policies.startAt(start);
        }
        return start;
    }

    /** Restores the saved state. This comes before any output is touched, because the state may be refused. */
    private void restore(Replay replay, long start) throws IOException {
        if (options.state != null) {
            Restoration restored = replay.keepStateIn(options.state, start);
            if (!restored.refused().isEmpty() || (restored.restored() > 0 && !options.json)) {
                console.error(options.state.text() + ": " + restored);
            }
        }
    }

    @SuppressWarnings("try") // the block log and the IPFIX are only opened and closed here
    private void replay(
            Replay replay,
            Inputs inputs,
            @Nullable Policies policies,
            @Nullable IngressClassifier classifier,
            CaptureFilter traced,
            @Nullable BlockLog blocks,
            IpfixOptions.@Nullable Prepared ipfix)
            throws IOException {
        ConnectionStats stats = options.json ? null : new ConnectionStats();
        boolean screenIsBusy = options.connections != null && options.connections.isStandardStream();
        Totals totals;
        try (TraceFile trace = options.trace.file == null ? null : replay.traceTo(options.trace.file, traced);
                PortFiles files = policies == null ? null : portFiles(policies);
                ConnectionLog log = connectionLog();
                BlockLog blockLog = blocks == null ? null : blocks.open(console);
                IpfixLog ipfixLog = ipfix == null ? null : replay.exportTo(ipfix, console);
                Progress progress = new Progress(console.err(), console.errIsTerminal() && !screenIsBusy, inputs)) {
            replay.reportTo(stats, log, files);
            if (policies == null) {
                replay.forwardAll(inputs, progress);
            } else {
                new PolicyFeed(replay, policies, classifier).feed(inputs, progress);
            }
            totals = replay.finish();
            if (trace != null && trace.missed() > 0) {
                console.error("--trace missed " + Formats.count(trace.missed(), "packet") + " that came all at once");
            }
        } catch (Console.OutputException e) {
            if (options.state != null) { // a closed pipe would otherwise exit with success, though nothing was saved
                throw new CommandException(e.getMessage() + "; " + options.state.text() + " is as it was", e);
            }
            throw e;
        }
        replay.commit(); // only now that every output is whole, so that a replay that failed can be run again
        if (totals.received() > 0 || inputs.failures().isEmpty()) {
            String summary = stats == null ? totals.toJson() : TextSummary.of(totals, stats);
            console.out().write(summary.getBytes(StandardCharsets.UTF_8));
        }
        console.out().flush(); // the results come out before any message about a truncated capture
    }

    private @Nullable PortFiles portFiles(Policies policies) throws IOException {
        return options.out == null ? null : PortFiles.create(options.out, policies.links());
    }

    private @Nullable ConnectionLog connectionLog() throws IOException {
        return options.connections == null
                ? null
                : ConnectionLog.create(options.connections, console, options.policy != null);
    }

    private List<Inputs.Source> sources(@Nullable Policies policies) {
        if (policies == null || options.file != null) {
            return List.of(new Inputs.Source(Replay.ONLY_PORT, Objects.requireNonNull(options.file)));
        }
        options.sources.forEach(source -> requirePort("--in", source.port(), policies));
        return options.sources;
    }

    private CaptureFilter traceFilter(@Nullable Policies policies) {
        CaptureFilter filter = options.trace.filter();
        if (options.trace.port != null) {
            if (policies == null) {
                throw new UsageException("--trace-port needs --policy");
            }
            requirePort("--trace-port", options.trace.port, policies);
        }
        return filter;
    }

    private IngressClassifier classifier(Policies policies) {
        List<IngressClassifier.InsidePrefix> prefixes = new ArrayList<>();
        for (ReplayOptions.Inside inside : options.inside) {
            String port = inside.port() != null ? inside.port() : onlyPort(policies);
            requirePort("--inside", port, policies);
            if (port.equals(policies.uplink())) {
                throw new UsageException("--inside names the uplink, \"" + port + "\", which gets what is not inside");
            }
            prefixes.add(new IngressClassifier.InsidePrefix(port, inside.prefix()));
        }
        return new IngressClassifier(prefixes, policies.uplink());
    }

    private String onlyPort(Policies policies) {
        List<String> ports = policies.firstPorts();
        if (ports.size() != 1) {
            throw new UsageException("the policy has " + ports.size() + " ports, so name one: --inside PORT=PREFIX");
        }
        return ports.get(0);
    }

    /**
     * Checks that a flag names a known port. The check is skipped if a reload was refused, because that policy may have
     * had the port.
     */
    private void requirePort(String flag, String port, Policies policies) {
        if (!policies.links().containsKey(port) && policies.refusals().isEmpty()) {
            List<String> names = policies.links().keySet().stream().limit(10).toList();
            throw new UsageException("%s names the port \"%s\", but the policy has %s%s"
                    .formatted(
                            flag,
                            port,
                            String.join(", ", names),
                            policies.links().size() > 10 ? ", ..." : ""));
        }
    }

    private void refuseOverwriting(List<Inputs.Source> sources, @Nullable Policies policies) {
        OverwriteGuard files = new OverwriteGuard().reads(options.policy).readsState(options.state);
        sources.forEach(source -> files.reads(source.file()));
        options.reloads.forEach(reload -> files.reads(reload.file()));
        files.writes("--connections", options.connections)
                .writes("--blocks", options.blocks)
                .writes("--ipfix", options.ipfix.file())
                .writes("--trace", options.trace.file)
                .writes("--out", options.out);
        if (policies != null && options.out != null) {
            for (String port : policies.links().keySet()) {
                files.writes("--out", PortFiles.fileOf(options.out, port));
            }
        }
    }
}
