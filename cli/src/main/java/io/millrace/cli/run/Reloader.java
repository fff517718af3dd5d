package io.millrace.cli.run;

import io.millrace.cli.CommandException;
import io.millrace.cli.policy.PolicyException;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.cli.socket.RequestHandler;
import io.millrace.engine.Metric;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reloads the policy for SIGHUP and for {@code millrace reload}, one at a time, and tells the log, the service manager,
 * the metrics and the asker how it went. Any thread may call it.
 */
final class Reloader implements RequestHandler {
    /** Reads the policy file, and puts it to use. If it throws, the running policy has stayed. */
    interface Action {
        void reload() throws PolicyException, CommandException;
    }

    /** Immutable, so that reading the metrics never waits for a reload. */
    private record History(long taken, long refused, boolean lastTaken, Instant lastTakenAt) {
        History after(boolean success) {
            return success
                    ? new History(taken + 1, refused, true, Instant.now())
                    : new History(taken, refused + 1, false, lastTakenAt);
        }
    }

    private final String file;
    private final Reporter reporter;
    private final ServiceManager manager;
    private final List<String> warnings = new ArrayList<>();
    private volatile History history = new History(0, 0, true, Instant.now());
    private @Nullable Action action;
    private String unavailable = "the process is still starting; try again when it is ready";

    Reloader(String file, Reporter reporter, ServiceManager manager) {
        this.file = file;
        this.reporter = reporter;
        this.manager = manager;
    }

    synchronized void open(Action reload) {
        action = reload;
    }

    /** Waits for a reload that is under way, and refuses later ones. */
    synchronized void close() {
        action = null;
        unavailable = "the process is stopping, and has not read its policy again";
    }

    /** Logs a warning about a policy. If a reload has caused it, the asker gets it too. */
    synchronized void warn(String line) {
        reporter.notice(line);
        warnings.add(line);
    }

    void onSignal() {
        try {
            reload();
        } catch (CommandException alreadyLogged) {
            // A signal has no sender to answer.
        }
    }

    @Override
    public void handle(Request request, Reply reply) throws IOException {
        for (String warning : reload()) {
            reply.note(warning);
        }
        reply.print(Reporter.line(takenLine()));
    }

    List<Metric> metrics() {
        History now = history;
        return List.of(
                gauge("policy_last_reload_successful", "0 if the last reload was refused", now.lastTaken ? 1 : 0),
                gauge(
                        "policy_last_reload_success_timestamp_seconds",
                        "When the running policy was read, since the epoch",
                        now.lastTakenAt.getEpochSecond()),
                reloads("taken", now.taken),
                reloads("refused", now.refused));
    }

    /** Returns the new policy's warnings. */
    private synchronized List<String> reload() throws CommandException {
        if (action == null) {
            throw new CommandException(unavailable);
        }
        warnings.clear();
        manager.reloading();
        boolean taken = false;
        String outcome = file + ": the reload met an internal error";
        try {
            action.reload();
            taken = true;
            outcome = takenLine();
        } catch (PolicyException | CommandException e) {
            outcome = e.getMessage() + " (not reloaded: the running policy stays)";
            throw new CommandException(outcome, e);
        } finally {
            history = history.after(taken);
            if (taken) {
                reporter.status(outcome);
            } else {
                reporter.notice(outcome);
            }
            manager.reloaded(outcome);
        }
        return List.copyOf(warnings);
    }

    private String takenLine() {
        return "reloaded " + file;
    }

    private static Metric gauge(String name, String help, long value) {
        return new Metric(name, Metric.Kind.GAUGE, help, Map.of(), value);
    }

    private static Metric reloads(String outcome, long count) {
        return new Metric(
                "policy_reloads", Metric.Kind.COUNTER, "Reloads of the policy", Map.of("outcome", outcome), count);
    }
}
