package io.millrace.store.internal;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One store's locks on single bytes of an empty file. The system releases a dead process's locks, and they need no disk
 * space.
 *
 * <p>POSIX releases all of a process's locks on a file when it closes any descriptor of that file, so the stores of one
 * JVM share one descriptor.
 */
final class LockFile implements AutoCloseable {
    enum Flag {
        OWNS(0),
        WILL_HAND_OVER(1),
        ASKS(2),
        HAS_STOPPED(3);

        private final int offset;

        Flag(int offset) {
            this.offset = offset;
        }
    }

    private static final class Descriptor {
        final RandomAccessFile file;
        int users;

        Descriptor(RandomAccessFile file) {
            this.file = file;
        }
    }

    private static final Map<Path, Descriptor> OPEN = new HashMap<>();

    private final Path path;
    private final Descriptor descriptor;
    private final Map<Flag, FileLock> held = new EnumMap<>(Flag.class);

    LockFile(Directory directory) throws IOException {
        synchronized (OPEN) {
            try {
                directory.createFile(directory.lock());
            } catch (FileAlreadyExistsException expected) {
                // The lock file is never deleted, because two processes could then lock two different files.
            }
            path = directory.lock().toRealPath();
            Descriptor shared = OPEN.get(path);
            descriptor = shared != null ? shared : new Descriptor(new RandomAccessFile(path.toFile(), "rw"));
            descriptor.users++;
            OPEN.put(path, descriptor);
        }
    }

    /**
     * Tries to take a flag's lock. This can also fail briefly while another process probes it with {@link #isRaised}.
     */
    boolean raise(Flag flag) throws IOException {
        synchronized (descriptor) {
            FileLock lock = held.containsKey(flag) ? held.get(flag) : tryLock(flag, false);
            if (lock != null) {
                held.put(flag, lock);
            }
            return lock != null;
        }
    }

    void lower(Flag flag) throws IOException {
        synchronized (descriptor) {
            FileLock lock = held.remove(flag);
            if (lock != null) {
                lock.release();
            }
        }
    }

    void set(Flag flag, boolean raised) throws IOException {
        if (raised) {
            raise(flag);
        } else {
            lower(flag);
        }
    }

    boolean isRaised(Flag flag) throws IOException {
        synchronized (descriptor) {
            try (FileLock probe = tryLock(flag, true)) {
                return probe == null;
            }
        }
    }

    @Override
    public void close() throws IOException {
        try {
            for (Flag flag : Flag.values()) {
                lower(flag);
            }
        } finally {
            synchronized (OPEN) {
                if (--descriptor.users == 0) {
                    OPEN.remove(path);
                    descriptor.file.close();
                }
            }
        }
    }

    private @Nullable FileLock tryLock(Flag flag, boolean shared) throws IOException {
        try {
            return descriptor.file.getChannel().tryLock(flag.offset, 1, shared);
        } catch (OverlappingFileLockException heldInThisJvm) {
            return null;
        }
    }
}
