package io.millrace.cli.socket;

import java.io.Closeable;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import jdk.net.ExtendedSocketOptions;

/**
 * Serves its owner's and root's requests on a Unix-domain socket. Each client has a thread, so none waits for another. At the
 * limit of clients, the one that has stalled longest is disconnected to make room.
 */
public final class ControlServer implements Closeable {
    static final int MAX_CLIENTS = 16;

    private static final Duration ACCEPT_RETRY = Duration.ofMillis(500);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(2);

    private final Path socket;
    private final ServerSocketChannel listener;
    private final UserPrincipal owner;
    private final RequestHandler handler;
    private final Function<Throwable, String> report;
    private final Map<Session, Thread> sessions = new ConcurrentHashMap<>();
    private final Thread acceptor = Threads.daemon("control", this::acceptAll);

    /** {@code report} turns an internal error into the text of a bug report. */
    public ControlServer(Path socket, UserPrincipal owner, RequestHandler handler, Function<Throwable, String> report)
            throws IOException {
        this.socket = socket;
        this.owner = owner;
        this.handler = handler;
        this.report = report;
        listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        try {
            listener.bind(UnixDomainSocketAddress.of(socket));
            Files.setPosixFilePermissions(socket, PosixFilePermissions.fromString("rw-------"));
        } catch (IOException e) {
            listener.close();
            throw e;
        }
        acceptor.start();
    }

    /**
     * Call it periodically. It disconnects clients that never finish their request, or that do not read their capture.
     */
    public void dropOverdueClients() {
        sessions.keySet().stream().filter(Session::isOverdue).forEach(Session::disconnect);
    }

    @Override
    public void close() throws IOException {
        long deadline = System.nanoTime() + CLOSE_TIMEOUT.toNanos();
        listener.close();
        Threads.await(acceptor, deadline);
        sessions.keySet().forEach(Session::disconnect);
        sessions.values().forEach(thread -> Threads.await(thread, deadline));
        Files.deleteIfExists(socket);
    }

    private void acceptAll() {
        while (listener.isOpen()) {
            try {
                admit(listener.accept());
            } catch (IOException closedOrOutOfDescriptors) {
                LockSupport.parkNanos(listener.isOpen() ? ACCEPT_RETRY.toNanos() : 0);
            }
        }
    }

    private void admit(SocketChannel channel) {
        var session = new Session(channel);
        if (!isFromOwnerOrRoot(channel)) {
            session.refuse("the running process answers only its owner, " + owner.getName() + ", and root");
        } else if (!makeRoom()) {
            session.refuse("the running process is busy with " + MAX_CLIENTS + " other commands; end one of them");
        } else {
            Thread thread = Threads.daemon("client", () -> {
                try {
                    session.serve(handler, report);
                } finally {
                    sessions.remove(session);
                }
            });
            sessions.put(session, thread);
            thread.start();
        }
    }

    private boolean makeRoom() {
        if (sessions.size() >= MAX_CLIENTS) {
            StalledClients.disconnectLongestStalled(sessions.keySet()).ifPresent(sessions::remove);
        }
        return sessions.size() < MAX_CLIENTS;
    }

    private boolean isFromOwnerOrRoot(SocketChannel channel) {
        try {
            UserPrincipal peer =
                    channel.getOption(ExtendedSocketOptions.SO_PEERCRED).user();
            return peer.equals(owner) || Users.isRoot(peer);
        } catch (IOException | UnsupportedOperationException unknown) {
            return false;
        }
    }
}
