package io.millrace.cli.run;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.store.internal.Directory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps two processes from forwarding on one interface, unless they share a state and so take turns.
 *
 * <p>A lock is the name of an abstract Unix socket, {@code millrace/INTERFACE/STATE/PID}, on which nothing listens.
 * Like an interface's name it belongs to a network namespace, and it disappears with its process. Each process binds
 * its names before it looks for others, so if two start together, at least one sees the other. If the system does not
 * allow binding or listing them, nothing is refused.
 */
final class InterfaceLocks implements AutoCloseable {
    private static final String NO_STATE = "none";
    private static final Pattern LISTED = Pattern.compile(" (\\d+) @millrace/([^/]+)/([^/]+)/(\\d+)$");

    private final List<UnixSocket> sockets = new ArrayList<>();

    private InterfaceLocks() {}

    /** Locks the ports' interfaces. The state directory, if there is one, must already be open. */
    static InterfaceLocks acquire(List<PortFlag> ports, @Nullable FileName state) throws CommandException {
        List<String> interfaces = ports.stream()
                .flatMap(port -> port.interfaces().stream())
                .filter(name -> !name.startsWith("/")) // a vhost-user port guards its own socket
                .distinct()
                .toList();
        String ours = state == null ? NO_STATE : identityOf(state);
        var locks = new InterfaceLocks();
        interfaces.forEach(name -> locks.bind("@millrace/%s/%s/%s"
                .formatted(name, ours, ProcessHandle.current().pid())));
        for (String line : unixSockets()) {
            Matcher entry = LISTED.matcher(line);
            if (entry.find()
                    && interfaces.contains(entry.group(2))
                    && (state == null || !ours.equals(entry.group(3)))
                    && isHeldByAnother(entry.group(4), entry.group(1))) {
                locks.close();
                throw new CommandException("%s is in use by 'millrace run', pid %s; stop that%s"
                        .formatted(
                                entry.group(2),
                                entry.group(4),
                                entry.group(3).equals(NO_STATE) ? " first" : ", or take over with its --state"));
            }
        }
        return locks;
    }

    @Override
    public void close() {
        sockets.forEach(UnixSocket::close);
        sockets.clear();
    }

    private void bind(String name) {
        try {
            sockets.add(UnixSocket.boundTo(name));
        } catch (IOException notAllowed) {
            // The lock only guards against a mistake, so the gateway starts without it.
        }
    }

    /**
     * Identifies a state directory by its lock file's device and inode. Those are the same under every path, and the
     * file is held open, so its inode cannot be reused.
     */
    private static String identityOf(FileName state) throws CommandException {
        try {
            Map<String, Object> lock = Files.readAttributes(new Directory(state.path()).lock(), "unix:dev,ino");
            return lock.get("dev") + ":" + lock.get("ino");
        } catch (IOException e) {
            throw new CommandException(state, e);
        }
    }

    private static List<String> unixSockets() {
        try {
            return Files.readAllLines(Path.of("/proc/self/net/unix"), ISO_8859_1);
        } catch (IOException hidden) {
            return List.of();
        }
    }

    /**
     * Anyone can bind such a name, so only this user's processes count. Otherwise another user could keep a gateway
     * from starting.
     */
    private static boolean isHeldByAnother(String pid, String inode) {
        Path self = Path.of("/proc/self");
        Path process = self.resolveSibling(pid);
        try (Stream<Path> descriptors = Files.list(process.resolve("fd"))) {
            return !Files.isSameFile(process, self)
                    && Files.getOwner(process).equals(Files.getOwner(self))
                    && descriptors.anyMatch(descriptor -> pointsTo(descriptor, "socket:[" + inode + "]"));
        } catch (IOException | UncheckedIOException goneOrHidden) {
            return false;
        }
    }

    private static boolean pointsTo(Path descriptor, String target) {
        try {
            return Files.readSymbolicLink(descriptor).toString().equals(target);
        } catch (IOException justClosed) {
            return false;
        }
    }
}
