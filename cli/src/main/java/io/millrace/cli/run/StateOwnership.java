package io.millrace.cli.run;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.report.Formats;
import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.store.ConnectionStore;
import io.millrace.store.Restoration;
import io.millrace.store.StateException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides which process forwards: the one that owns the {@code --state} directory. Without that flag, this process
 * always does.
 *
 * <p>During an upgrade the old process only pauses, and keeps its interfaces until the new one has confirmed. So if a
 * takeover fails, the old process need only resume.
 */
final class StateOwnership implements AutoCloseable {
    /** The engine's workers that the store takes. */
    static final int WORKERS = 1;

    private static final Duration TAKEOVER_TIMEOUT = Duration.ofSeconds(10);

    private final Engine engine;
    private final Pairing pairing;
    private final Reporter reporter;
    private final String directory;
    private final int requestedConnections;
    private final @Nullable ConnectionStore store;
    private volatile @Nullable ForwardingSwitch forwarding;

    StateOwnership(Engine engine, @Nullable FileName state, Pairing pairing, Reporter reporter) throws StateException {
        this.engine = engine;
        this.pairing = pairing;
        this.reporter = reporter;
        directory = state == null ? "" : state.text();
        requestedConnections = engine.maxConnections();
        store = state == null
                ? null
                : ConnectionStore.builder(engine, state.path())
                        .onError(failure -> reporter.notice(String.valueOf(failure.getMessage())))
                        .onHandover(this::stepAside, this::stepIn)
                        .onPredecessorStopped(() -> ifAttached(ForwardingSwitch::discardDuplicates))
                        .open();
    }

    boolean hasPredecessor() {
        return store != null && !store.isOwner();
    }

    /** Gives a paused dataplane the interfaces, as soon as no other process on this machine has them. */
    @SuppressWarnings("FutureReturnValueIgnored") // the handler is all that is wanted
    void takeOver(ForwardingSwitch paused, Runnable onHandedOver) throws IOException {
        forwarding = paused;
        boolean succeeding = hasPredecessor();
        if (store != null && succeeding) {
            store.takeOver(TAKEOVER_TIMEOUT);
        }
        pairing.start(paused, succeeding);
        paused.own();
        if (store == null) {
            return;
        }
        store.handedOver().thenRun(onHandedOver);
        store.start();
        reporter.status((succeeding ? "took over " : "") + directory + ": " + store.restoration());
        if (engine.maxConnections() > requestedConnections) {
            reporter.warning("%s has more connections than --max-connections %s, so the table has grown to %s"
                    .formatted(directory, requestedConnections, engine.maxConnections()));
        }
    }

    /** Any thread may call it. */
    List<Metric> metrics() {
        if (store == null || !store.isOwner()) {
            return List.of();
        }
        String help = "Whether connections are being saved";
        return List.of(new Metric("state_saving", Metric.Kind.GAUGE, help, Map.of(), store.isSaving() ? 1 : 0));
    }

    /** The status line to print when the process stops. */
    String exitMessage() {
        if (store == null || (!store.isOwner() && !store.handedOver().isDone())) {
            return "stopped";
        }
        return store.isOwner()
                ? "stopped: saved %s in %s"
                        .formatted(Reporter.count(engine.counters().connectionsOpen(), "connection"), directory)
                : "stopped: handed over to a new process";
    }

    @Override
    public void close() throws StateException {
        if (store != null) {
            store.close();
        }
    }

    /**
     * Refuses a takeover that would lose connections for lack of room, since the old process can simply keep
     * forwarding.
     */
    void requireRoom() throws CommandException {
        Long excess = store == null ? null : store.restoration().refused().get(Restoration.Reason.NO_ROOM);
        if (excess != null && hasPredecessor()) {
            throw new CommandException(
                    "%s: taking over would lose %s; raise the port's limit, widen its NAT pool, or free memory"
                            .formatted(directory, Formats.count(excess, "connection")));
        }
    }

    private void stepAside() {
        pairing.offerRole();
        ifAttached(ForwardingSwitch::stepAside);
    }

    private void stepIn() {
        ifAttached(ForwardingSwitch::stepIn);
        pairing.withdrawRole();
    }

    private void ifAttached(Consumer<ForwardingSwitch> action) {
        ForwardingSwitch attached = forwarding;
        if (attached != null) {
            action.accept(attached);
        }
    }
}
