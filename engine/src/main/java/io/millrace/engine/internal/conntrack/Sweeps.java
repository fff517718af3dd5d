package io.millrace.engine.internal.conntrack;

import io.millrace.engine.Connection;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Walks over all connections that other threads ask for, and that workers do in bounded steps. */
public final class Sweeps {
    private static final int MAX_WAITING = 1024;

    /** A walk that removes what its filter selects. Each step is taken by whichever worker is next. */
    public static final class Removal {
        public final Predicate<Connection> filter;
        public final boolean resets;
        public final CompletableFuture<Integer> result = new CompletableFuture<>();
        public final Walk walk = new Walk();
        public int removed;
        private final AtomicBoolean taken = new AtomicBoolean();

        Removal(Predicate<Connection> filter, boolean resets) {
            this.filter = filter;
            this.resets = resets;
        }
    }

    /** Oldest first, and replaced whole. A ring would jam, a lap later, on the cell of a suspended worker. */
    private final AtomicReference<Removal[]> removals = new AtomicReference<>(new Removal[0]);

    private final AtomicBoolean reviewWanted = new AtomicBoolean();
    private volatile long wrongSince = Long.MAX_VALUE;
    private volatile boolean closed;

    public CompletableFuture<Integer> remove(Predicate<Connection> filter, boolean resets) {
        Removal removal = new Removal(filter, resets);
        removals.updateAndGet(waiting -> {
            if (waiting.length == MAX_WAITING) {
                throw new IllegalStateException(MAX_WAITING + " removals are waiting; poll a worker");
            }
            return Stream.concat(Stream.of(waiting), Stream.of(removal)).toArray(Removal[]::new);
        });
        if (closed) {
            close();
        }
        return removal.result;
    }

    /** The oldest that no worker has. The caller puts it back, finished or not. */
    public @Nullable Removal takeRemoval() {
        for (Removal removal : waiting()) {
            if (!removal.taken.get() && removal.taken.compareAndSet(false, true)) {
                return removal;
            }
        }
        return null;
    }

    public void putBack(Removal removal) {
        if (removal.result.isDone()) {
            removals.updateAndGet(waiting ->
                    Stream.of(waiting).filter(other -> other != removal).toArray(Removal[]::new));
        } else {
            removal.taken.set(false);
        }
    }

    /** Asks for a walk that ends removed ports' connections, and brings deadlines forward to shorter timeouts. */
    public void requestReview() {
        reviewWanted.set(true);
    }

    /** Asks for a walk that forgets the times from {@code since} on, which came from a clock that has now gone back. */
    public void reportWrongTime(long since) {
        wrongSince = since;
        requestReview();
    }

    /** Whether a connection's time is such a one, and still to come. */
    public boolean isWrongTime(long time, long now) {
        return time > now && time >= wrongSince && now < wrongSince;
    }

    public boolean takeReview() {
        return reviewWanted.get() && reviewWanted.getAndSet(false);
    }

    public boolean anyWaiting() {
        for (Removal removal : waiting()) {
            if (!removal.taken.get()) {
                return true;
            }
        }
        return reviewWanted.get();
    }

    /** We write "closed" and then take the removals; {@link #remove} adds one and then reads it. One sees the other. */
    public void close() {
        closed = true;
        for (Removal removal : removals.getAndSet(new Removal[0])) {
            removal.result.completeExceptionally(new IllegalStateException("the engine is closed"));
        }
    }

    private Removal[] waiting() {
        return Objects.requireNonNull(removals.get());
    }
}
