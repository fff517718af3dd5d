package io.millrace.cli.run;

import static java.util.stream.Collectors.joining;

import io.millrace.cli.CommandException;
import io.millrace.cli.EngineOptions;
import io.millrace.cli.control.EndQueue;
import io.millrace.cli.control.Operator;
import io.millrace.cli.policy.Policy;
import io.millrace.cli.policy.PolicyException;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.cli.run.Inbox.Event;
import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.ports.Dataplane;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The life of one {@code millrace run}, on the main thread.
 *
 * <p>All that can fail comes before the takeover, so that a process that cannot work leaves its predecessor forwarding.
 * At the end the interfaces go before the state does, so that whoever waits for the state finds them free.
 */
final class Gateway {
    private final RunOptions options;
    private final Reporter reporter;
    private final Inbox inbox;
    private final Engine.Builder engineBuilder;
    private Policy policy;

    // Each is needed by callbacks that must be given before it can be made.
    private volatile @Nullable Operator errorSink;
    private volatile List<Supplier<List<Metric>>> measured = List.of();

    Gateway(RunOptions options, Reporter reporter, Inbox inbox) throws IOException {
        this.options = options;
        this.reporter = reporter;
        this.inbox = inbox;
        engineBuilder = options.engine.builder();
        policy = readPolicy(null);
    }

    /** Returns once it has stopped; false if that was for an internal error. */
    boolean run() throws IOException {
        HugePages.turnOff();
        Event end;
        String farewell;
        EndQueue ends = options.operator.collectEnds(engineBuilder);
        try (Engine engine = buildEngine();
                Operator operator = Operator.start(
                        options.operator, engine, ends, policy, System::nanoTime, this::metrics, reporter::notice)) {
            errorSink = operator;
            if (options.state != null) {
                operator.keepingState();
            }
            Rehearsal.perform(options.engine.builder());
            try (Custody custody = new Custody(engine, options.state, reporter)) {
                end = inbox.hasEnded() ? Event.STOP : forward(engine, operator, custody);
                farewell = custody.farewell();
            }
        }
        reporter.status(farewell);
        return end != Event.FAILED;
    }

    private Event forward(Engine engine, Operator operator, Custody custody) throws IOException {
        custody.requireRoom();
        Claims claims = Claims.stake(options.ports, options.state);
        try (claims;
                Links links = Links.open(options.ports, options.workers, custody.hasPredecessor(), reporter::notice);
                Dataplane dataplane = join(engine, links)) {
            measured = List.of(dataplane::metrics, custody::metrics);
            dataplane.pause();
            dataplane.start(options.idle);
            watch(dataplane);
            if (inbox.hasEnded()) {
                return inbox.take();
            }
            custody.assume(new Forwarding(dataplane, links), () -> {
                operator.handedOver();
                inbox.end(Event.HANDED_OVER);
            });
            operator.forwarding();
            reporter.status("ready: %s, %s, pid %d"
                    .formatted(
                            options.ports.stream().map(PortFlag::toString).collect(joining(" ")),
                            Reporter.count(options.workers, "worker"),
                            ProcessHandle.current().pid()));
            Event event = inbox.take();
            for (; event == Event.RELOAD; event = inbox.take()) {
                reload(engine, operator, dataplane);
            }
            if (event == Event.HANDED_OVER) {
                links.detach(); // first, since the successor may be waiting for an XDP queue or a TAP device
            }
            return event;
        }
    }

    private Engine buildEngine() throws CommandException {
        return EngineOptions.build(policy.applyTo(engineBuilder)
                .maxWorkers(options.workers + Operator.WORKERS + Custody.WORKERS)
                .onError(this::report));
    }

    private Dataplane join(Engine engine, Links links) {
        Dataplane.Builder builder = Dataplane.builder(engine).onWarning(reporter::warning);
        links.forEach(builder::attach);
        options.addresses.forEach(
                flag -> builder.address(flag.port(), flag.prefix().toString()));
        return builder.build();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the handler is all that is wanted
    private void watch(Dataplane dataplane) {
        dataplane.stopped().whenComplete((unused, failure) -> {
            if (failure != null) {
                try {
                    report(failure.getCause() != null ? failure.getCause() : failure);
                } finally {
                    inbox.end(Event.FAILED);
                }
            }
        });
    }

    private void reload(Engine engine, Operator operator, Dataplane dataplane) {
        try {
            Policy next = readPolicy(policy).following(policy);
            dataplane.replacePorts(next.ports());
            engine.setTimeouts(next.timeouts());
            policy = next;
        } catch (PolicyException | CommandException e) {
            refuseReload(String.valueOf(e.getMessage()));
            return;
        } catch (IllegalArgumentException e) {
            refuseReload(options.policy.text() + ": " + e.getMessage());
            return;
        }
        operator.reloaded(policy);
        reporter.status("reloaded " + options.policy.text());
    }

    private void refuseReload(String cause) {
        reporter.notice(cause + " (not reloaded: the running policy stays)");
    }

    /** Warns only of a policy that can be used, so that a refusal is one line. */
    private Policy readPolicy(@Nullable Policy running) throws PolicyException, CommandException {
        List<String> warnings = new ArrayList<>();
        Policy read = PolicyFile.check(options.policy.path(), options.policy.text(), warnings::add);
        Fit fit = new Fit(options, read);
        if (running == null) {
            fit.requireEveryFlagUsed();
        } else {
            fit.requireUplink(running.uplink());
        }
        fit.requireWorkable();
        warnings.forEach(reporter::notice);
        fit.warnOfSharedAddresses(reporter::warning);
        return read;
    }

    private List<Metric> metrics() {
        return measured.stream().flatMap(part -> part.get().stream()).toList();
    }

    private void report(Throwable error) {
        Operator operator = errorSink;
        if (operator != null) {
            operator.reportError(error);
        }
    }
}
