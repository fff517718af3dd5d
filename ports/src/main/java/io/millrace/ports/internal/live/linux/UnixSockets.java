package io.millrace.ports.internal.live.linux;

import static io.millrace.ports.internal.live.linux.SystemException.check;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Unix stream sockets. The JDK's own cannot pass descriptors. An address is a path, or after a zero byte an abstract
 * name.
 */
public final class UnixSockets {
    private static final short AF_UNIX = 1;
    private static final int SOCK_STREAM = 1;
    private static final int SO_PEERCRED = 17;
    private static final int UCRED_BYTES = 12;
    private static final int UCRED_UID = 4;
    private static final int BACKLOG = 4;

    private UnixSockets() {}

    /** Nothing can connect until {@link #listen}, so there is time to set the file's permissions. */
    public static Fd bind(String address) throws SystemException {
        try (var opened = new Resources()) {
            Fd socket = opened.add(open());
            socket.bind(struct(address));
            opened.handOver();
            return socket;
        }
    }

    public static void listen(Fd socket) throws SystemException {
        check("listen", Libc.listen(socket.number, BACKLOG));
    }

    /** Returns null if nobody is waiting. */
    public static @Nullable Fd accept(Fd listener) throws SystemException {
        int socket = Libc.accept4(listener.number, 0, 0, Fd.NONBLOCK_AND_CLOEXEC);
        return socket < 0 && Libc.errno() == Errno.EAGAIN ? null : new Fd(check("accept", socket));
    }

    public static Fd connect(String address) throws SystemException {
        try (var opened = new Resources()) {
            Fd socket = opened.add(open());
            ByteBuffer name = struct(address);
            check("connect", Libc.connect(socket.number, Struct.bytes(name), name.capacity()));
            opened.handOver();
            return socket;
        }
    }

    public static boolean isPeerThisUser(Fd socket) throws SystemException {
        return socket.get(Fd.SOL_SOCKET, SO_PEERCRED, UCRED_BYTES).getInt(UCRED_UID) == Libc.geteuid();
    }

    private static Fd open() throws SystemException {
        return new Fd(check("socket", Libc.socket(AF_UNIX, SOCK_STREAM | Fd.NONBLOCK_AND_CLOEXEC, 0)));
    }

    private static ByteBuffer struct(String address) {
        byte[] name = address.getBytes(UTF_8);
        return Struct.of(Short.BYTES + name.length).putShort(AF_UNIX).put(name);
    }
}
