package io.millrace.ports.internal.live.vhost;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.millrace.ports.internal.live.linux.Errno;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.linux.UnixSockets;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipalNotFoundException;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The path at which we meet front ends, by listening or by connecting. Only the port's thread uses it. */
public final class SocketFile {
    private static final int TYPE_MASK = 0xf000;
    private static final int TYPE_SOCKET = 0xc000;

    final Path path;
    final boolean listens;

    private final @Nullable String group;
    private @Nullable Fd listener;
    /** The identity of the file that the listener is bound to. */
    private @Nullable Object fileKey;

    private @Nullable String refusal;

    public SocketFile(Path path, boolean listens, @Nullable String group) {
        this.path = path;
        this.listens = listens;
        this.group = group;
    }

    /** The same for every path that leads to this file, whether or not it exists. */
    String identity() throws Unavailable {
        Path directory = Objects.requireNonNull(path.getParent());
        try {
            Object key =
                    Files.readAttributes(directory, BasicFileAttributes.class).fileKey();
            return key + "/" + path.getFileName() + "/" + listens;
        } catch (IOException e) {
            throw unavailable(e);
        }
    }

    @Nullable
    Fd listener() {
        return listener;
    }

    /** If we are to listen, makes the socket, unless ours is still there. One that nothing listens on is replaced. */
    void open() throws Unavailable {
        if (!listens && (Files.isRegularFile(path) || Files.isDirectory(path))) {
            throw notASocket();
        }
        if (!listens || isOurs()) {
            return;
        }
        close(false);
        try (var opened = new Resources()) {
            removeStaleSocket();
            listener = UnixSockets.bind(path.toString());
            fileKey = currentKey();
            opened.add(() -> close(true));
            setPermissions(path);
            UnixSockets.listen(listener);
            opened.handOver();
        } catch (SystemException e) {
            throw new Unavailable(e.getMessage() + "; choose a directory that this user can write", false);
        } catch (IOException e) {
            throw unavailable(e);
        }
    }

    /** Takes the listener of the process before this one. */
    void adopt(Fd inherited) {
        listener = inherited;
        fileKey = currentKey();
    }

    /** Fails now, while the old process can still carry on, if {@link #renewPermissions} would. */
    void tryGroup() throws Unavailable {
        if (group == null) {
            return;
        }
        try {
            Path trial = Files.createTempFile(path.getParent(), ".millrace", null);
            try {
                setPermissions(trial);
            } finally {
                Files.delete(trial);
            }
        } catch (IOException e) {
            throw unavailable(e);
        }
    }

    /** Gives an adopted socket this process's group, which may differ from the last one's. */
    void renewPermissions() throws Unavailable {
        try {
            if (isOurs() && !isRevoked()) {
                setPermissions(path);
            }
        } catch (IOException e) {
            throw unavailable(e);
        }
    }

    /** Returns the next front end's connection, or null if there is none yet. */
    @Nullable
    Fd meet() throws SystemException {
        if (listener != null) {
            return UnixSockets.accept(listener);
        }
        refusal = null;
        try {
            return UnixSockets.connect(path.toString());
        } catch (SystemException e) {
            if (e.errno != Errno.ENOENT && e.errno != Errno.ECONNREFUSED && e.errno != Errno.EAGAIN) {
                refusal = e.getMessage() + "; check the path, and that this user may write to the socket";
            }
            return null;
        }
    }

    /** Why the last try to connect failed, unless it was only that nobody listened. */
    Optional<String> refusal() {
        return Optional.ofNullable(refusal);
    }

    /** A socket with no permissions is like an interface that is set down. */
    boolean isRevoked() {
        try {
            return Files.getPosixFilePermissions(path).isEmpty();
        } catch (IOException absent) {
            return false;
        }
    }

    void close(boolean remove) {
        try {
            if (remove && isOurs()) {
                Files.delete(path);
            }
        } catch (IOException e) {
            // The next process to listen here replaces it.
        }
        if (listener != null) {
            listener.close();
            listener = null;
        }
    }

    private boolean isOurs() {
        return listener != null && fileKey != null && fileKey.equals(currentKey());
    }

    private @Nullable Object currentKey() {
        try {
            return Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS)
                    .fileKey();
        } catch (IOException absent) {
            return null;
        }
    }

    private void removeStaleSocket() throws IOException, Unavailable {
        if (!Files.exists(path, NOFOLLOW_LINKS)) {
            return;
        }
        if (((int) Files.getAttribute(path, "unix:mode", NOFOLLOW_LINKS) & TYPE_MASK) != TYPE_SOCKET) {
            throw notASocket();
        }
        try {
            UnixSockets.connect(path.toString()).close();
        } catch (SystemException e) {
            if (e.errno == Errno.ECONNREFUSED) {
                Files.delete(path);
                return;
            }
            if (e.errno != Errno.EAGAIN) {
                throw new Unavailable(e.getMessage() + "; remove " + path + ", or choose another path", false);
            }
        }
        throw new Unavailable(
                "another process listens there; stop it, or if it is a front end use vhost-user-client:", true);
    }

    private void setPermissions(Path file) throws IOException {
        if (group != null) {
            var lookup = path.getFileSystem().getUserPrincipalLookupService();
            Files.getFileAttributeView(file, PosixFileAttributeView.class, NOFOLLOW_LINKS)
                    .setGroup(lookup.lookupPrincipalByGroupName(group));
        }
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString(group == null ? "rw-------" : "rw-rw----"));
    }

    private Unavailable notASocket() {
        return new Unavailable(path + " exists and is not a socket; choose another path", false);
    }

    private Unavailable unavailable(IOException cause) {
        String line = cause.getMessage() + "; choose another path or group";
        if (cause instanceof NoSuchFileException) {
            line = "there is no directory " + path.getParent() + "; make it first";
        } else if (cause instanceof AccessDeniedException) {
            line = "this user may not use " + path.getParent() + "; choose another directory";
        } else if (cause instanceof UserPrincipalNotFoundException) {
            line = "there is no group " + group + "; list them with: getent group";
        }
        return new Unavailable(line, false);
    }
}
