package io.millrace.store.internal;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A private temporary file for one map, in memory if the system allows. A map that is open on it stays usable after the
 * file is deleted.
 */
record ScratchFile(Path path) implements AutoCloseable {
    private static final Path MEMORY = Path.of("/dev/shm");
    private static final String PREFIX = "millrace-scratch-";
    private static final String SUFFIX = ".map";
    /** A scratch file is needed for seconds at most, so one of this age has been abandoned. */
    private static final long ORPHAN_MILLIS = TimeUnit.MINUTES.toMillis(5);

    private static final AtomicBoolean SWEPT = new AtomicBoolean();

    static ScratchFile create() throws IOException {
        boolean inMemory = Files.isWritable(MEMORY) && MEMORY.toFile().getUsableSpace() > 3L * PageMap.PAYLOAD_BYTES;
        Path folder = inMemory ? MEMORY : Path.of(System.getProperty("java.io.tmpdir"));
        if (!SWEPT.getAndSet(true)) {
            deleteOrphans(folder);
        }
        return new ScratchFile(Files.createTempFile(folder, PREFIX, SUFFIX));
    }

    /** Deletes the scratch files that killed processes left behind. */
    static void deleteOrphans(Path folder) {
        File[] files = folder.toFile().listFiles((parent, name) -> name.startsWith(PREFIX) && name.endsWith(SUFFIX));
        for (File file : files == null ? new File[0] : files) {
            if (System.currentTimeMillis() - file.lastModified() > ORPHAN_MILLIS) {
                file.delete();
            }
        }
    }

    @Override
    public void close() {
        if (!path.toFile().delete()) {
            path.toFile().deleteOnExit();
        }
    }
}
