package io.millrace.store;

import io.millrace.engine.Engine;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Keeps an engine's connections in a directory. The signatures are settled; the engine's side is not here yet. */
public final class ConnectionStore implements AutoCloseable {
    private ConnectionStore() {}

    public static Builder builder(Engine engine, Path directory) {
        return new Builder();
    }

    public static Optional<Instant> savedAt(Path directory) throws StateException {
        throw unfinished();
    }

    public boolean isOwner() {
        return false;
    }

    public void takeOver(Duration patience) throws StateException {
        throw unfinished();
    }

    public Restoration restoration() {
        throw new UnsupportedOperationException();
    }

    public int poll() {
        return 0;
    }

    public void start() {}

    public CompletableFuture<Void> handedOver() {
        return new CompletableFuture<>();
    }

    @Override
    public void close() throws StateException {}

    private static StateException unfinished() {
        return new StateException("this build cannot keep state");
    }

    public static final class Builder {
        private Builder() {}

        public Builder clock(LongSupplier nanos) {
            return this;
        }

        public Builder epochClock(LongSupplier nanos) {
            return this;
        }

        public Builder onError(Consumer<StateException> handler) {
            return this;
        }

        public Builder onHandover(Runnable stopForwarding) {
            return this;
        }

        public ConnectionStore open() throws StateException {
            throw unfinished();
        }

        public Restoration load() throws StateException {
            throw unfinished();
        }
    }
}
