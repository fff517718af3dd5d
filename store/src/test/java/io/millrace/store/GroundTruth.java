package io.millrace.store;

import io.millrace.engine.Address;
import io.millrace.engine.Endpoint;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.invoke.VarHandle;
import java.nio.LongBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.stream.IntStream;

/**
 * Records what really happened to each numbered connection, in a mapped file that survives a kill and is independent of
 * the store.
 */
final class GroundTruth {
    private static final int MAX_CONNECTIONS = 1 << 22;
    private static final int COUNT = 0;
    private static final int PORT = 1;
    private static final int ESTABLISHED_AT = 2;
    private static final int FIELDS = 2;

    private final LongBuffer words;

    GroundTruth(Path path) throws IOException {
        try (var file = new RandomAccessFile(path.toFile(), "rw")) {
            words = file.getChannel()
                    .map(FileChannel.MapMode.READ_WRITE, 0, (1L + FIELDS * MAX_CONNECTIONS) * Long.BYTES)
                    .asLongBuffer();
        }
    }

    // Both endpoints are derived from the connection's number, so a record that mixes two connections is detected.

    static Endpoint client(int id) {
        return new Endpoint(Address.ipv4(10 << 24 | id), 30_000 + id % 30_011);
    }

    static Endpoint server(int id) {
        return new Endpoint(Address.ipv4(0xc6336400 | id % 251), 1 + id % 65_521);
    }

    int newConnection() {
        int id = count();
        put(COUNT, id + 1);
        return id;
    }

    int count() {
        return (int) words.get(COUNT);
    }

    void established(int id, int port, long nanos) {
        put(FIELDS * id + PORT, port);
        put(FIELDS * id + ESTABLISHED_AT, nanos);
    }

    void ending(int id) {
        put(FIELDS * id + ESTABLISHED_AT, 0);
    }

    /** Returns the connection's NAT port, or zero if the kill came before the port was recorded. */
    int port(int id) {
        return (int) words.get(FIELDS * id + PORT);
    }

    long establishedAt(int id) {
        return words.get(FIELDS * id + ESTABLISHED_AT);
    }

    int[] live() {
        return IntStream.range(0, count()).filter(id -> establishedAt(id) != 0).toArray();
    }

    private void put(int index, long value) {
        words.put(index, value);
        VarHandle.fullFence();
    }
}
