package io.millrace.store.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A private file for one map, in memory if the system allows. A map that was opened on it outlives its name. */
record ScratchFile(Path path) implements AutoCloseable {
    private static final Path MEMORY = Path.of("/dev/shm");
    private static final String PREFIX = "millrace";

    static ScratchFile create() throws IOException {
        boolean inMemory = Files.isWritable(MEMORY) && MEMORY.toFile().getUsableSpace() > 3L * PageMap.PAYLOAD_BYTES;
        return new ScratchFile(
                inMemory ? Files.createTempFile(MEMORY, PREFIX, null) : Files.createTempFile(PREFIX, null));
    }

    @Override
    public void close() {
        if (!path.toFile().delete()) {
            path.toFile().deleteOnExit();
        }
    }
}
