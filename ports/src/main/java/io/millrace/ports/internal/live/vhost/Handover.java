package io.millrace.ports.internal.live.vhost;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.ports.internal.live.linux.Errno;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.linux.UnixSockets;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * How the two processes of an upgrade find each other, and what they say.
 *
 * <p>The process that has a port listens on an abstract socket named after the port's path, and one that stands by
 * connects there. To step aside, the old process stops its rings and plays front end to the new one: it sends the
 * vhost-user requests that make the same device, and then its sockets. The real front end notices nothing.
 *
 * <p>That is only a loan. The new process runs the rings, but reads none of the sockets, so the old one's copy of the
 * device stays true and it can {@link #RECALL} the loan. The loan becomes final when the old process hangs up.
 *
 * <p>Anyone can bind or connect to an abstract name, so each end hears only its own user.
 */
final class Handover {
    // These requests are our own, and far from those of vhost-user. Each of the first three carries a socket.
    static final int FRONT_END = 0x4d520001;
    static final int LISTENER = 0x4d520002;
    /** The abstract socket. It comes last, and so says that the loan is whole. */
    static final int SUCCESSORS = 0x4d520003;

    static final int RECALL = 0x4d520004;

    private final String address;

    Handover(SocketFile file) throws Unavailable {
        address = "\0millrace-vhost-user/"
                + UUID.nameUUIDFromBytes(file.identity().getBytes(UTF_8));
    }

    /** Returns the socket on which successors will call, or null if another process has the name. */
    @Nullable
    Fd listen() throws SystemException {
        try (var opened = new Resources()) {
            Fd listener = opened.add(UnixSockets.bind(address));
            UnixSockets.listen(listener);
            opened.handOver();
            return listener;
        } catch (SystemException e) {
            if (e.errno == Errno.EADDRINUSE) {
                return null;
            }
            throw e;
        }
    }

    /** Returns null unless a process of this user has the name. */
    @Nullable
    Connection callPredecessor() {
        try {
            return ifThisUser(UnixSockets.connect(address));
        } catch (SystemException nobodyAnswers) {
            return null;
        }
    }

    /** Returns null unless a process of this user is calling. */
    static @Nullable Connection acceptSuccessor(Fd listener) throws SystemException {
        Fd socket = UnixSockets.accept(listener);
        return socket == null ? null : ifThisUser(socket);
    }

    private static @Nullable Connection ifThisUser(Fd socket) throws SystemException {
        try (var opened = new Resources()) {
            if (!UnixSockets.isPeerThisUser(opened.add(socket))) {
                return null;
            }
            opened.handOver();
            return new Connection(socket);
        }
    }
}
