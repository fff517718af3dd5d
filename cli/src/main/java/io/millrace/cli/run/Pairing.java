package io.millrace.cli.run;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.millrace.cli.CommandException;
import io.millrace.cli.UsageException;
import io.millrace.cli.control.ManagementPlane;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Threads;
import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.standby.ConnectionSync;
import io.millrace.standby.ConnectionSync.Role;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** This process's part in a pair of machines. Without {@code --sync-listen} it is always the active side. */
final class Pairing implements AutoCloseable {
    /** The engine's workers that a pair takes: one to copy, and one to grow the table. */
    static final int WORKERS = 2;

    private static final int PROMOTION_PATIENCE_SECONDS = 120;

    private final SyncOptions options;
    private final ManagementPlane management;
    private final Reporter reporter;
    private final RoleFile roleFile;
    private final @Nullable ConnectionSync sync;
    private volatile @Nullable ForwardingSwitch forwarding;
    private volatile boolean closing;
    private volatile CompletableFuture<Void> exports = CompletableFuture.completedFuture(null);
    private CompletableFuture<Void> firstPromotion = CompletableFuture.completedFuture(null);

    /** Does all that can fail while an old process still forwards, but for taking the port, which that one has. */
    Pairing(RunOptions run, Engine engine, ManagementPlane management, Reporter reporter) throws IOException {
        options = run.sync;
        this.management = management;
        this.reporter = reporter;
        roleFile = new RoleFile(run.state, reporter::warning);
        sync = options.isPaired() ? open(engine) : null;
        management.setActive(sync == null);
        management.serve("promote", (request, reply) -> await(requireSync().promote(), "active", reply));
        management.serve("demote", (request, reply) -> await(requireSync().demote(), "standby", reply));
    }

    /** Once this process has the state. If it has taken that over from a running one, it takes over its role too. */
    void start(ForwardingSwitch dataplane, boolean succeeding) throws CommandException {
        forwarding = dataplane;
        if (sync == null) {
            dataplane.setActive(true);
            roleFile.delete();
            return;
        }
        Optional<Role> inherited = succeeding ? roleFile.read() : Optional.empty();
        try {
            if (succeeding) {
                sync.startAs(inherited.orElse(Role.STANDBY));
            } else {
                sync.start();
            }
        } catch (IOException e) {
            throw refusal(e);
        }
        if (inherited.isEmpty() && !options.standby) {
            firstPromotion = sync.promote();
        }
        roleFile.write(null);
    }

    /** A side that starts as the active one is not ready until it has whatever connections its peer has. */
    void awaitFirstPromotion(BooleanSupplier ended) {
        while (!firstPromotion.isDone() && !ended.getAsBoolean()) {
            LockSupport.parkNanos(MILLISECONDS.toNanos(10));
        }
    }

    /** For a process that is about to take over from this one. */
    void offerRole() {
        if (sync != null) {
            roleFile.write(sync.role());
        }
    }

    void withdrawRole() {
        if (sync != null) {
            roleFile.write(null);
        }
    }

    /** For the line that says the process is ready. */
    String describe() {
        return sync == null ? "" : sync.role().forwarding() ? ", active" : ", standby";
    }

    List<Metric> metrics() {
        return sync == null ? List.of() : sync.metrics();
    }

    CompletableFuture<Void> stopped() {
        return sync == null ? new CompletableFuture<>() : sync.stopped();
    }

    /** The dataplane is about to close, so a promotion must not start it again. */
    void holdStill() {
        closing = true;
    }

    /** Call it once the dataplane has stopped, so that the peer gets the last changes. */
    void leave() throws IOException {
        holdStill();
        if (sync != null) {
            if (sync.isInStep()) {
                management.keepingState(); // the connections go on at the peer, so their ends are not ours to report
            }
            sync.close();
            exports.join();
        }
    }

    @Override
    public void close() throws IOException {
        leave();
    }

    private ConnectionSync open(Engine engine) throws CommandException {
        byte[] key = options.readKey();
        try {
            return ConnectionSync.builder(engine, options.listenAddress(), options.peerAddress(), key)
                    .onForwarding(() -> setActive(true), () -> setActive(false))
                    .onAnnounce(() -> Optional.ofNullable(forwarding).ifPresent(ForwardingSwitch::announce))
                    .beforeCopy(() -> exports)
                    .onEvent(line -> reporter.notice("sync: " + line))
                    .open();
        } catch (IllegalArgumentException e) {
            throw new UsageException("--sync-listen and --sync-peer: " + e.getMessage());
        } catch (IOException e) {
            throw refusal(e);
        }
    }

    /**
     * Going inactive exports what is outstanding, which keeps to a rate and may take seconds. So it has a thread of its own,
     * and neither the peer nor a promotion waits for it. Going active is at once, unless it must queue behind that.
     */
    private void setExporting(boolean active) {
        Executor thread =
                active ? Runnable::run : task -> Threads.daemon("flush", task).start();
        exports = exports.thenRunAsync(() -> management.setActive(active), thread)
                .exceptionally(failure -> {
                    management.reportError(failure);
                    return null;
                });
    }

    private void setActive(boolean active) {
        ForwardingSwitch dataplane = forwarding;
        if (dataplane == null || (active && closing)) {
            return;
        }
        if (active) {
            setExporting(true);
        }
        dataplane.setActive(active);
        if (!active && !closing) {
            setExporting(false);
        }
        if (!closing) {
            reporter.status(active ? "active" : "standby");
        }
    }

    private ConnectionSync requireSync() throws CommandException {
        if (sync == null) {
            throw new CommandException(
                    "the process is not one of a pair; it needs --sync-listen, --sync-peer and --sync-key");
        }
        return sync;
    }

    private static void await(CompletableFuture<Void> change, String role, Reply reply) throws IOException {
        try {
            change.get(PROMOTION_PATIENCE_SECONDS, SECONDS);
        } catch (CancellationException e) {
            throw new CommandException("this side is not %s: %s".formatted(role, reason(e)), e);
        } catch (TimeoutException e) {
            throw new CommandException(
                    "this side is not %s yet, after %d s; the request stands"
                            .formatted(role, PROMOTION_PATIENCE_SECONDS),
                    e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CommandException("the process is stopping", e);
        } catch (ExecutionException e) {
            throw new IllegalStateException(e.getCause());
        }
        reply.print(role + "\n");
    }

    /** Later JDKs wrap the exception that a future was cancelled with in another. */
    private static String reason(Throwable cancellation) {
        Throwable cause = cancellation.getCause();
        return String.valueOf((cause != null ? cause : cancellation).getMessage());
    }

    private static CommandException refusal(IOException cause) {
        return new CommandException("--sync-listen: " + cause.getMessage(), cause);
    }
}
