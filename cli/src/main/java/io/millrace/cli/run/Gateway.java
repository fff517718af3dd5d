package io.millrace.cli.run;

import static java.util.stream.Collectors.joining;

import io.millrace.cli.CommandException;
import io.millrace.cli.EngineOptions;
import io.millrace.cli.control.Exports;
import io.millrace.cli.control.ManagementPlane;
import io.millrace.cli.policy.Policy;
import io.millrace.cli.policy.PolicyException;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.cli.run.EventQueue.Event;
import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.ports.Dataplane;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs one {@code millrace run} from start-up to shutdown, on the main thread.
 *
 * <p>Everything that can fail is done before the takeover, so that a process that cannot work leaves the old one
 * forwarding. At shutdown the interfaces are closed before the state is released, so that a process waiting for the
 * state finds them free.
 */
final class Gateway {
    private final RunOptions options;
    private final Reporter reporter;
    private final EventQueue events;
    private final Engine.Builder engineBuilder;
    private final ServiceManager manager;
    private final Reloader reloader;
    /** Once the process is ready, only the reloader's action uses it, under the reloader's lock. */
    private Policy policy;

    // These are set late, because the callbacks that use them must be registered before they can be created.
    private volatile @Nullable ManagementPlane errorSink;
    private volatile List<Supplier<List<Metric>>> metricSources = List.of();

    Gateway(RunOptions options, Reporter reporter, EventQueue events) throws IOException {
        this.options = options;
        this.reporter = reporter;
        this.events = events;
        manager = new ServiceManager(System.getenv("NOTIFY_SOCKET"), reporter::warning);
        reloader = new Reloader(options.policy.text(), reporter, manager);
        engineBuilder = options.engine.builder();
        policy = readPolicy(null);
    }

    /** Returns once it has stopped; false if that was for an internal error. */
    boolean run() throws IOException {
        HugePages.turnOff();
        Event end;
        String exitMessage;
        Exports exports = options.management.exportsOf(engineBuilder);
        try (Engine engine = buildEngine();
                ManagementPlane management = ManagementPlane.start(
                        options.management,
                        engine,
                        exports,
                        policy,
                        System::nanoTime,
                        this::metrics,
                        reporter::notice)) {
            errorSink = management;
            management.serve("reload", reloader);
            if (options.state != null) {
                management.keepingState();
            }
            WarmUp.run(options.engine.builder());
            try (Pairing pairing = new Pairing(options, engine, management, reporter);
                    StateOwnership ownership = new StateOwnership(engine, options.state, pairing, reporter)) {
                end = events.hasEnded() ? Event.STOP : forward(engine, management, ownership, pairing);
                pairing.leave(); // before the state is saved, which takes seconds and must find the connections still
                exitMessage = ownership.exitMessage();
            }
        }
        reporter.status(exitMessage);
        return end != Event.FAILED;
    }

    private Event forward(Engine engine, ManagementPlane management, StateOwnership ownership, Pairing pairing)
            throws IOException {
        ownership.requireRoom();
        InterfaceLocks locks = InterfaceLocks.acquire(options.ports, options.state);
        try (locks;
                LivePorts links =
                        LivePorts.open(options.ports, options.workers, ownership.hasPredecessor(), reporter::notice);
                Dataplane dataplane = buildDataplane(engine, links)) {
            metricSources = List.of(dataplane::metrics, ownership::metrics, pairing::metrics, reloader::metrics);
            dataplane.pause();
            dataplane.start(options.idle);
            watch(dataplane.stopped());
            watch(pairing.stopped());
            if (events.hasEnded()) {
                return events.take();
            }
            ownership.takeOver(new ForwardingSwitch(dataplane, links), () -> {
                management.handedOver();
                events.end(Event.HANDED_OVER);
            });
            reloader.open(() -> reload(engine, management, dataplane));
            pairing.awaitFirstPromotion(events::hasEnded);
            Event event = serve(management, pairing);
            pairing.holdStill();
            if (event == Event.HANDED_OVER) {
                links.detach(); // first, since the successor may be waiting for an XDP queue or a TAP device
            }
            return event;
        }
    }

    /** Says that the process is ready, and handles events. Returns the one that ends it. */
    private Event serve(ManagementPlane management, Pairing pairing) {
        Event event;
        try {
            management.forwarding();
            String ready = "ready: %s, %s%s, pid %d"
                    .formatted(
                            options.ports.stream().map(PortFlag::toString).collect(joining(" ")),
                            Reporter.count(options.workers, "worker"),
                            pairing.describe(),
                            ProcessHandle.current().pid());
            manager.ready(ready);
            reporter.status(ready);
            for (event = events.take(); event == Event.RELOAD; event = events.take()) {
                reloader.onSignal();
            }
        } finally {
            reloader.close(); // before the dataplane closes under a reload on a client's thread
        }
        if (event != Event.HANDED_OVER) {
            manager.stopping();
        }
        return event;
    }

    private Engine buildEngine() throws CommandException {
        return EngineOptions.build(policy.applyTo(engineBuilder)
                .maxWorkers(options.workers
                        + ManagementPlane.WORKERS
                        + StateOwnership.WORKERS
                        + (options.sync.isPaired() ? Pairing.WORKERS : 0))
                .onError(this::report));
    }

    private Dataplane buildDataplane(Engine engine, LivePorts links) {
        Dataplane.Builder builder = Dataplane.builder(engine).onWarning(this::warnOfPolicy);
        links.forEach(builder::attach);
        options.addresses.forEach(
                flag -> builder.address(flag.port(), flag.prefix().toString()));
        return builder.build();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the handler is all that is wanted
    private void watch(CompletableFuture<Void> stopped) {
        stopped.whenComplete((unused, failure) -> {
            if (failure != null) {
                try {
                    report(failure.getCause() != null ? failure.getCause() : failure);
                } finally {
                    events.end(Event.FAILED);
                }
            }
        });
    }

    private void reload(Engine engine, ManagementPlane management, Dataplane dataplane)
            throws PolicyException, CommandException {
        try {
            Policy next = readPolicy(policy).reusingPortsOf(policy);
            dataplane.replacePorts(next.ports());
            engine.setTimeouts(next.timeouts());
            policy = next;
        } catch (IllegalArgumentException e) {
            throw new CommandException(options.policy.text() + ": " + e.getMessage(), e);
        }
        management.reloaded(policy);
    }

    /** Warns only of a policy that can be used, so that a refusal is one line. */
    private Policy readPolicy(@Nullable Policy running) throws PolicyException, CommandException {
        List<String> warnings = new ArrayList<>();
        Policy read = PolicyFile.check(options.policy.path(), options.policy.text(), warnings::add);
        PolicyValidator validator = new PolicyValidator(options, read);
        if (running == null) {
            validator.requireEveryFlagUsed();
        } else {
            validator.requireUplinkOf(running);
        }
        validator.requireWorkable();
        warnings.forEach(reloader::warn);
        validator.warnOfSharedAddresses(this::warnOfPolicy);
        return read;
    }

    private void warnOfPolicy(String line) {
        reloader.warn("warning: " + line);
    }

    private List<Metric> metrics() {
        return metricSources.stream().flatMap(part -> part.get().stream()).toList();
    }

    private void report(Throwable error) {
        ManagementPlane management = errorSink;
        if (management != null) {
            management.reportError(error);
        }
    }
}
