package io.millrace.store.internal;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Syncs files, so that what has been written survives a power cut. */
interface Disk {
    /**
     * Runs each sync on a thread of its own. Saving changes must not wait for the disk, and interrupting the caller
     * must not close the channel.
     */
    Disk SYSTEM = paths -> CompletableFuture.runAsync(() -> paths.forEach(Disk::force), job -> {
        var thread = new Thread(job, "millrace-sync");
        thread.setDaemon(true);
        thread.start();
    });

    /** Starts syncing the given files and directories, in order. */
    CompletableFuture<Void> sync(List<Path> paths);

    private static void force(Path path) {
        boolean directory = Files.isDirectory(path);
        try (var channel = FileChannel.open(path, directory ? StandardOpenOption.READ : StandardOpenOption.WRITE)) {
            channel.force(true);
        } catch (IOException e) {
            if (!directory) { // not every system can sync a directory
                throw new UncheckedIOException(e);
            }
        }
    }
}
