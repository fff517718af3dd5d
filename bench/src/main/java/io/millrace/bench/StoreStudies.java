package io.millrace.bench;

import static io.millrace.bench.Gateway.HOP;
import static io.millrace.bench.Gateway.SNAT;

import io.millrace.store.ConnectionStore;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** How long connections take to reach the disk, to come back from it, and to pass between two stores. */
final class StoreStudies {
    /** With a burst of new connections between pauses, about 30,000 a second. */
    private static final long PAUSE_NANOS = 1_000_000;

    private static final int MAX_NEWCOMERS = 1 << 20;

    private StoreStudies() {}

    /** A clean stop, with its sync, and then a start. Chronicle Map's own start-up, once a process, is apart from both. */
    static String saveAndRestore(int flows, double seconds) {
        try (var folder = new StateFolder();
                Gateway old = gateway(flows);
                Gateway next = gateway(flows)) {
            long began = System.nanoTime();
            ConnectionStore store = folder.storeFor(old).open();
            long opened = System.nanoTime();
            old.establish(flows);
            StateFolder.catchUp(store);
            long stopping = System.nanoTime();
            store.close();
            long saved = System.nanoTime();
            long bytes = folder.bytes();
            next.now = old.now;
            try (ConnectionStore restored = folder.storeFor(next).open()) {
                long ready = System.nanoTime();
                requireAll(restored, flows, folder, next);
                return "first-open-ms %d bytes-per-connection %d save-ms %d restore-ms %d"
                        .formatted(millis(began, opened), bytes / flows, millis(stopping, saved), millis(saved, ready));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The gap runs from the owner's last packet until the successor may forward. Until then the owner opens connections. */
    static String handover(int flows, double seconds) {
        var stop = new AtomicBoolean();
        try (var folder = new StateFolder();
                Gateway old = gateway(flows + MAX_NEWCOMERS);
                Gateway next = gateway(flows + MAX_NEWCOMERS)) {
            old.establish(flows);
            var total = new CompletableFuture<Integer>();
            var stoppedAt = new AtomicLong();
            Runnable stopForwarding = () -> {
                stop.set(true);
                total.join();
                stoppedAt.set(System.nanoTime());
            };
            try (ConnectionStore owner =
                    folder.storeFor(old).onHandover(stopForwarding, () -> {}).open()) {
                StateFolder.catchUp(owner);
                owner.start();
                var unused = total.completeAsync(() -> openUntil(stop, old, flows));
                long began = System.nanoTime();
                try (ConnectionStore successor = folder.storeFor(next).open()) {
                    long ready = System.nanoTime();
                    successor.takeOver(Duration.ofSeconds(30));
                    long owns = System.nanoTime();
                    requireAll(successor, total.join(), folder, next);
                    return "ready-ms %d gap-ms %d".formatted(millis(began, ready), millis(stoppedAt.get(), owns));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            stop.set(true);
        }
    }

    private static int openUntil(AtomicBoolean stop, Gateway gateway, int flows) {
        int total = flows;
        for (; !stop.get() && total - flows < MAX_NEWCOMERS; total += Workload.BURST) {
            gateway.handshake(total, Workload.BURST);
            LockSupport.parkNanos(PAUSE_NANOS);
        }
        return total;
    }

    private static void requireAll(ConnectionStore store, int flows, StateFolder folder, Gateway gateway) {
        folder.verify();
        Workload.require(store.restoration().restored() == flows, "it " + store.restoration() + ", not " + flows);
        gateway.acknowledge(0, Math.min(flows, Workload.BURST));
        Workload.require(gateway.engine.counters().connectionsOpen() == flows, "packets missed their connections");
    }

    private static Gateway gateway(int connections) {
        return new Gateway(Gateway.engine(connections, SNAT, HOP).build(), Shape.IPV4);
    }

    private static long millis(long from, long to) {
        return (to - from) / 1_000_000;
    }
}
