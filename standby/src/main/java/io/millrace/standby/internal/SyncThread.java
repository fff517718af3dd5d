package io.millrace.standby.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.millrace.standby.ConnectionSync.Role;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;

/** Runs a {@link SyncAgent} on a thread of its own, and brings it other threads' promotions and demotions, in order. */
public final class SyncThread {
    private static final long IDLE_NANOS = MILLISECONDS.toNanos(1);
    private static final long CONNECT_RETRY_NANOS = MILLISECONDS.toNanos(20);

    /** A predecessor lets go of the port as it exits, so only a longer wait is a fault. */
    private static final long CONNECT_PATIENCE_NANOS = SECONDS.toNanos(10);

    private static final long MAX_DRAIN_NANOS = SECONDS.toNanos(1);

    private record Request(boolean promotes, CompletableFuture<Void> done) {}

    private final SyncAgent agent;
    private final AeronTransport transport;
    private final Faults faults;
    private final Queue<Request> requests = new ConcurrentLinkedQueue<>();
    private final List<CompletableFuture<Void>> promotions = new ArrayList<>();
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private final Thread thread = new Thread(this::run, "millrace-sync");
    private volatile boolean stopping;

    public SyncThread(SyncAgent agent, AeronTransport transport, Faults faults) {
        this.agent = agent;
        this.transport = transport;
        this.faults = faults;
        thread.setDaemon(true);
    }

    /** A role that forwards does so when this returns. */
    public void start(Role role) {
        if (thread.getState() != Thread.State.NEW || stopping) {
            throw new IllegalStateException("it has been started or closed before");
        }
        agent.begin(role);
        thread.start();
    }

    public CompletableFuture<Void> request(boolean promotes) {
        var request = new Request(promotes, new CompletableFuture<>());
        requests.add(request);
        LockSupport.unpark(thread);
        if (stopped.isDone()) {
            refuseRequests();
        }
        return request.done;
    }

    public CompletableFuture<Void> stopped() {
        return stopped.copy();
    }

    /** Waits for the thread, which first stops forwarding and sends the last changes. */
    public void stop() {
        if (Thread.currentThread() == thread) {
            throw new IllegalStateException("a callback cannot close its own sync; leave that to another thread");
        }
        stopping = true;
        if (thread.getState() == Thread.State.NEW) {
            stopped.complete(null);
            refuseRequests();
        }
        LockSupport.unpark(thread);
        stopped.exceptionally(failure -> null).join();
    }

    private void run() {
        try {
            long began = System.nanoTime();
            for (long connectDue = began; !stopping; ) {
                if (!transport.isConnected() && System.nanoTime() - connectDue >= 0) {
                    connectDue = System.nanoTime() + CONNECT_RETRY_NANOS;
                    connect(connectDue - began > CONNECT_PATIENCE_NANOS);
                }
                takeRequests();
                cycle();
            }
            agent.demote();
            long end = System.nanoTime() + MAX_DRAIN_NANOS;
            do {
                cycle();
            } while (agent.isDraining() && end - System.nanoTime() > 0);
            stopped.complete(null);
        } catch (RuntimeException | Error e) {
            stopped.completeExceptionally(e);
        } finally {
            cancelPromotions("it was closed first");
            refuseRequests();
        }
    }

    private void cycle() {
        int work = agent.poll();
        if (!promotions.isEmpty() && agent.view().role().forwarding()) {
            promotions.forEach(done -> done.complete(null));
            promotions.clear();
        } else if (!promotions.isEmpty() && agent.isOutranked()) {
            cancelPromotions("the peer was promoted later");
        }
        if (work == 0) {
            LockSupport.parkNanos(IDLE_NANOS);
        }
    }

    private void connect(boolean overdue) {
        try {
            transport.connect();
        } catch (IOException e) {
            if (overdue) {
                faults.note(Fault.TRANSPORT, String.valueOf(e.getMessage()));
            }
        }
    }

    private void takeRequests() {
        for (Request request; (request = requests.poll()) != null; ) {
            if (request.promotes) {
                agent.promote();
                promotions.add(request.done);
                continue;
            }
            cancelPromotions("it was demoted first");
            try {
                agent.demote();
                request.done.complete(null);
            } catch (RuntimeException e) {
                request.done.completeExceptionally(e);
            }
        }
    }

    private void cancelPromotions(String why) {
        promotions.forEach(done -> done.completeExceptionally(new CancellationException(why)));
        promotions.clear();
    }

    private void refuseRequests() {
        for (Request request; (request = requests.poll()) != null; ) {
            request.done.completeExceptionally(new CancellationException("it was closed first"));
        }
    }
}
