package io.millrace.cli.ops;

import io.millrace.cli.CommandException;
import io.millrace.cli.EngineOptions;
import io.millrace.cli.FileName;
import io.millrace.cli.RestoreChecks;
import io.millrace.cli.UsageException;
import io.millrace.cli.handlers.ManagedEngine;
import io.millrace.cli.handlers.RequestDispatcher;
import io.millrace.cli.policy.Policy;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.engine.Engine;
import io.millrace.store.ConnectionStore;
import io.millrace.store.Restoration;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags that choose where a request goes: to a running process, or to an offline engine built from files. */
final class TargetOptions {
    @Mixin
    ProcessOptions process = new ProcessOptions();

    @Option(
            names = "--policy",
            paramLabel = "P",
            order = 102,
            description = "Ask no process, but an engine with this policy.")
    @Nullable
    FileName policy;

    @Option(
            names = "--state",
            paramLabel = "DIR",
            order = 103,
            description = "With --policy: the connections saved here, which are only read.")
    @Nullable
    FileName state;

    @Option(
            names = "--max-connections",
            paramLabel = "N",
            order = 104,
            description = "With --state: room for N (default: 1048576).")
    @Nullable
    Integer maxConnections;

    /** Refuses {@code --policy} without {@code --state}, for commands that need connections. */
    TargetOptions needingState() {
        if (policy != null && state == null) {
            throw new UsageException("--policy needs --state DIR here; with neither, the running process is asked");
        }
        return this;
    }

    void send(Request request, Reply reply) throws IOException {
        if (state != null && policy == null) {
            throw new UsageException("--state needs --policy, the one under which it was saved");
        }
        if (maxConnections != null && state == null) {
            throw new UsageException("--max-connections needs --state");
        }
        if (policy == null) {
            process.send(request, reply);
        } else if (process.control != null || process.pid != null) {
            throw new UsageException("--policy asks no process, so it cannot go with --control or --pid");
        } else {
            handleOffline(PolicyFile.read(policy.path(), policy.text()), request, reply);
        }
    }

    /** The offline engine's clock is set to the time of the last save, so that no saved connection has expired. */
    private void handleOffline(Policy rules, Request request, Reply reply) throws IOException {
        Instant time = state == null ? Instant.now() : savedAt(state);
        long now = Instant.EPOCH.until(time, ChronoUnit.NANOS);
        try (Engine engine = build(rules);
                ManagedEngine managed = ManagedEngine.frozenAt(now, engine, rules)) {
            if (state != null) {
                Restoration loaded = ConnectionStore.builder(engine, state.path())
                        .epochClock(() -> now)
                        .load();
                RestoreChecks.requireRoom(state, loaded, engine);
                if (!loaded.refused().isEmpty()) {
                    reply.note(state.text() + ": " + loaded);
                }
            }
            new RequestDispatcher(managed).handle(request, reply);
        }
    }

    /**
     * Fails if the directory has no saved state, because an empty answer would hide that the wrong directory was named.
     */
    private static Instant savedAt(FileName directory) throws IOException {
        return ConnectionStore.savedAt(directory.path())
                .orElseThrow(() -> new CommandException(
                        directory.text() + " holds no saved state; name the --state of a 'run' or a 'replay'"));
    }

    private Engine build(Policy rules) throws CommandException {
        int room = state == null ? 1024 : Objects.requireNonNullElse(maxConnections, EngineOptions.DEFAULT_CONNECTIONS);
        return EngineOptions.build(rules.applyTo(new EngineOptions(room).builder()));
    }
}
