package io.millrace.ports.internal.live.vhost;

import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Resource;
import io.millrace.ports.internal.live.linux.Struct;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.linux.UnixStream;
import java.io.EOFException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes whole messages on a socket. So between two calls, another process can take the socket over.
 *
 * <pre>
 *  0         4       8               12
 *  | request | flags | payload bytes | payload |
 * </pre>
 */
public final class Connection implements Resource {
    private static final int CODE = 0;
    private static final int FLAGS = CODE + Integer.BYTES;
    private static final int SIZE = FLAGS + Integer.BYTES;
    private static final int HEADER_BYTES = SIZE + Integer.BYTES;
    /** The longest is a table of eight regions. */
    private static final int MAX_PAYLOAD_BYTES = 8 + UnixStream.MAX_FDS * 32;

    /** How long a peer may hold the port's thread in the middle of a message. */
    private static final long PATIENCE_NANOS = 1_000_000_000;

    private static final long RETRY_NANOS = 100_000;

    private final UnixStream stream;

    /** Takes ownership of the socket. */
    public Connection(Fd socket) {
        stream = new UnixStream(socket);
    }

    public Fd fd() {
        return stream.fd;
    }

    /** Returns null if no message has begun to arrive, and throws {@link EOFException} if the peer has gone. */
    public @Nullable Message receive() throws EOFException, ProtocolFault {
        List<Fd> fds = new ArrayList<>();
        try {
            ByteBuffer header = Struct.of(HEADER_BYTES);
            if (read(header, fds) == 0) {
                return null;
            }
            long deadline = System.nanoTime() + PATIENCE_NANOS;
            fill(header, fds, deadline);
            int size = header.getInt(SIZE);
            if ((header.getInt(FLAGS) & Message.VERSION_MASK) != Message.VERSION) {
                throw new ProtocolFault("a message is not of vhost-user's version 1");
            }
            if (size < 0 || size > MAX_PAYLOAD_BYTES) {
                throw new ProtocolFault("a message has a payload of %s bytes", Integer.toUnsignedString(size));
            }
            ByteBuffer payload = Struct.of(size);
            fill(payload, fds, deadline);
            return new Message(header.getInt(CODE), header.getInt(FLAGS), payload, fds);
        } catch (EOFException | ProtocolFault e) {
            fds.forEach(Fd::close);
            throw e;
        }
    }

    /** The message's descriptors stay open here too. */
    public void send(Message message) throws EOFException, ProtocolFault {
        int size = message.payload().capacity();
        ByteBuffer bytes = Struct.of(HEADER_BYTES + size)
                .putInt(CODE, message.code())
                .putInt(FLAGS, message.flags())
                .putInt(SIZE, size)
                .put(HEADER_BYTES, message.payload().duplicate().clear(), 0, size);
        long deadline = System.nanoTime() + PATIENCE_NANOS;
        try {
            while (bytes.hasRemaining()) {
                if (stream.send(bytes, bytes.position() == 0 ? message.fds() : List.of()) == 0) {
                    pause(deadline, "it does not read its replies");
                }
            }
        } catch (SystemException e) {
            throw new EOFException(e.getMessage());
        }
    }

    /** Waits for a peer that has nothing more to say to hang up, but for no longer than for the rest of a message. */
    void awaitHangUp() {
        List<Fd> fds = new ArrayList<>();
        try {
            fill(Struct.of(1), fds, System.nanoTime() + PATIENCE_NANOS);
        } catch (EOFException | ProtocolFault e) {
            // It has gone, or has had its time.
        }
        fds.forEach(Fd::close);
    }

    private void fill(ByteBuffer buffer, List<Fd> fds, long deadline) throws EOFException, ProtocolFault {
        while (buffer.hasRemaining()) {
            if (read(buffer, fds) == 0) {
                pause(deadline, "a message was left unfinished");
            }
        }
    }

    private int read(ByteBuffer buffer, List<Fd> fds) throws EOFException, ProtocolFault {
        int bytes;
        try {
            bytes = stream.receive(buffer, fds);
        } catch (SystemException e) {
            throw new EOFException(e.getMessage());
        }
        if (bytes == UnixStream.END) {
            throw new EOFException();
        }
        if (fds.size() > UnixStream.MAX_FDS) {
            throw new ProtocolFault("a message has over %d descriptors", UnixStream.MAX_FDS);
        }
        return bytes;
    }

    private static void pause(long deadline, String complaint) throws ProtocolFault {
        if (System.nanoTime() - deadline > 0) {
            throw new ProtocolFault("%s", complaint);
        }
        LockSupport.parkNanos(RETRY_NANOS);
    }

    @Override
    public void close() {
        stream.close();
    }
}
