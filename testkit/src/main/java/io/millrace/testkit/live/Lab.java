package io.millrace.testkit.live;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;

/**
 * Owns some network namespaces, the processes in them and a scratch directory. Closing it removes them all, and so does
 * the JVM's exit. The namespaces have no link to the host's network.
 */
public final class Lab implements AutoCloseable {
    private final Path directory;
    private final List<String> namespaces = new ArrayList<>();
    private final Deque<Child> children = new ArrayDeque<>();
    private final Thread atExit = new Thread(this::dismantle);
    private int started;

    public Lab() {
        try {
            directory = Files.createTempDirectory("millrace-");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Runtime.getRuntime().addShutdownHook(atExit);
    }

    /** A new namespace with loopback up. Its IPv6 addresses are usable at once. */
    public synchronized Namespace namespace(String role) {
        String name = directory.getFileName() + "-" + role;
        start(List.of("ip", "netns", "add", name)).succeed();
        namespaces.add(name);
        return new Namespace(this, name)
                .set("ipv6/conf/default/accept_dad", 0)
                .set("ipv6/conf/all/accept_dad", 0)
                .ip("link set lo up");
    }

    /** A place in the scratch directory. */
    public Path path(String name) {
        return directory.resolve(name);
    }

    public Path write(String name, String text) {
        try {
            return Files.writeString(path(name), text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    synchronized Child start(List<String> command) {
        started++;
        var child = new Child(command, path(started + ".out"), path(started + ".err"));
        children.push(child);
        return child;
    }

    @Override
    public void close() {
        dismantle();
        Runtime.getRuntime().removeShutdownHook(atExit);
    }

    private synchronized void dismantle() {
        children.forEach(Child::close);
        namespaces.forEach(name -> start(List.of("ip", "netns", "delete", name)).exitStatus());
        namespaces.clear();
        try (Stream<Path> files = Files.walk(directory)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(file);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
