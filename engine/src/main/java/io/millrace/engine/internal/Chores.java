package io.millrace.engine.internal;

import io.millrace.engine.Connection;
import io.millrace.engine.internal.state.Walk;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.jctools.queues.atomic.MpmcAtomicArrayQueue;
import org.jspecify.annotations.Nullable;

/** Walks over all connections that other threads ask for, and that workers do in bounded steps. */
public final class Chores {
    private static final int MAX_WAITING = 1024;

    /** A walk that removes what its filter selects. It waits in the queue between steps, for whichever worker is next. */
    public static final class Removal {
        public final Predicate<Connection> filter;
        public final CompletableFuture<Integer> result = new CompletableFuture<>();
        public final Walk walk = new Walk();
        public int removed;

        Removal(Predicate<Connection> filter) {
            this.filter = filter;
        }
    }

    /** Twice the limit, so that a worker can always put back what it took. */
    private final MpmcAtomicArrayQueue<Removal> removals = new MpmcAtomicArrayQueue<>(2 * MAX_WAITING);

    private final AtomicBoolean reviewWanted = new AtomicBoolean();
    private volatile boolean closed;

    public synchronized CompletableFuture<Integer> remove(Predicate<Connection> filter) {
        if (removals.size() >= MAX_WAITING) {
            throw new IllegalStateException(MAX_WAITING + " removals are waiting; poll a worker");
        }
        Removal removal = new Removal(filter);
        putBack(removal);
        return removal.result;
    }

    public @Nullable Removal takeRemoval() {
        return removals.relaxedPoll();
    }

    public void putBack(Removal removal) {
        if (!removals.relaxedOffer(removal)) {
            removal.result.completeExceptionally(new IllegalStateException("the queue of removals is full"));
        }
        if (closed) {
            close();
        }
    }

    /** Asks for a walk that ends removed ports' connections, and brings deadlines forward to shorter timeouts. */
    public void requestReview() {
        reviewWanted.set(true);
    }

    public boolean takeReview() {
        return reviewWanted.get() && reviewWanted.getAndSet(false);
    }

    public boolean anyWaiting() {
        return reviewWanted.get() || !removals.isEmpty();
    }

    void close() {
        closed = true;
        for (Removal removal = removals.poll(); removal != null; removal = removals.poll()) {
            removal.result.completeExceptionally(new IllegalStateException("the engine is closed"));
        }
    }
}
