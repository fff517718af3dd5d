package io.millrace.standby.internal;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import io.aeron.CommonContext;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.agrona.IoUtil;

/**
 * A private directory for one media driver's buffers, where Aeron would keep them: in memory, on Linux. A killed process
 * cannot delete its own, so each has a lock, and the next to start deletes those whose lock is free.
 */
final class DriverDirectory implements Closeable {
    private static final String PREFIX = "millrace-sync-";
    private static final String LOCK = "lock";

    /** Closing any descriptor of a file drops this process's lock on it, so its own are never tried. */
    private static final Set<Path> OURS = ConcurrentHashMap.newKeySet();

    private final Path path;
    private final FileChannel lock;

    DriverDirectory() throws IOException {
        Path parent =
                Path.of(CommonContext.AERON_DIR_PROP_DEFAULT).resolveSibling("").toAbsolutePath();
        synchronized (OURS) {
            path = Files.createTempDirectory(parent, PREFIX);
            OURS.add(path);
        }
        // It gets its name once it is locked, so that no other process finds it free.
        Path draft = path.resolve(LOCK + ".new");
        lock = FileChannel.open(draft, CREATE_NEW, WRITE);
        lock.lock();
        Files.move(draft, path.resolve(LOCK));
        try (DirectoryStream<Path> others = Files.newDirectoryStream(parent, PREFIX + "*")) {
            others.forEach(this::deleteIfAbandoned);
        }
    }

    /** For the driver, which creates it. */
    String name() {
        return path.resolve("aeron").toString();
    }

    @Override
    public void close() throws IOException {
        try (lock) {
            IoUtil.delete(path.toFile(), true);
            OURS.remove(path);
        }
    }

    private void deleteIfAbandoned(Path other) {
        synchronized (OURS) {
            try {
                if (OURS.contains(other)
                        || !Files.isDirectory(other, NOFOLLOW_LINKS)
                        || !Files.getOwner(other, NOFOLLOW_LINKS).equals(Files.getOwner(path))) {
                    return;
                }
                try (var channel = FileChannel.open(other.resolve(LOCK), WRITE)) {
                    if (channel.tryLock() != null) {
                        IoUtil.delete(other.toFile(), true);
                    }
                }
            } catch (IOException busy) {
                // Another process is creating it, or deleting it too.
            }
        }
    }
}
