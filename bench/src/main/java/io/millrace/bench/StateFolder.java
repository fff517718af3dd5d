package io.millrace.bench;

import io.millrace.store.ConnectionStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A temporary state directory. Any failure to save in it voids the run. */
final class StateFolder implements AutoCloseable {
    private final Path path = Files.createTempDirectory("millrace-state");
    private volatile String failure = "";

    StateFolder() throws IOException {}

    /** The gateways' clocks all start at 0, so they may as well count from 1970. */
    ConnectionStore.Builder storeFor(Gateway gateway) {
        return ConnectionStore.builder(gateway.engine, path)
                .epochClock(() -> gateway.now)
                .onError(error -> failure = error.toString());
    }

    /** Returns with all that the engine has on the disk. */
    static void catchUp(ConnectionStore store) {
        while (store.poll() > 0) {
            Thread.onSpinWait();
        }
    }

    void verify() {
        Workload.require(failure.isEmpty(), failure);
    }

    long bytes() throws IOException {
        return files().stream().mapToLong(file -> file.toFile().length()).sum();
    }

    @Override
    public void close() throws IOException {
        for (Path file : files()) {
            Files.delete(file);
        }
        Files.delete(path);
    }

    private List<Path> files() throws IOException {
        try (var files = Files.list(path)) {
            return files.toList();
        }
    }
}
