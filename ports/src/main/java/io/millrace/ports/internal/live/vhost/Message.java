package io.millrace.ports.internal.live.vhost;

import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Struct;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * One vhost-user message. Whoever receives one closes the descriptors that its handler has not taken.
 *
 * @param payload in the machine's byte order, and only ever read by index
 */
public record Message(int code, int flags, ByteBuffer payload, List<Fd> fds) {
    public static final int VERSION = 1;

    static final int VERSION_MASK = 3;

    private static final int REPLY = 4;
    private static final int NEED_REPLY = 8;

    /** A request whose payload is these words. */
    static Message of(int code, List<Fd> fds, long... words) {
        ByteBuffer payload = Struct.of(words.length * Long.BYTES);
        payload.asLongBuffer().put(words);
        return new Message(code, VERSION, payload, fds);
    }

    static Message of(Request request, long... words) {
        return of(request.code, List.of(), words);
    }

    /** A ring's index and a number, as the one word that they fill on a little-endian machine. */
    static long ringState(int index, int number) {
        return (long) number << Integer.SIZE | index;
    }

    Message reply(long word) {
        return new Message(code, VERSION | REPLY, Struct.of(Long.BYTES).putLong(0, word), List.of());
    }

    boolean needsReply() {
        return (flags & NEED_REPLY) != 0;
    }

    int u32(int at) throws ProtocolFault {
        require(at + Integer.BYTES);
        return payload.getInt(at);
    }

    long u64(int at) throws ProtocolFault {
        require(at + Long.BYTES);
        return payload.getLong(at);
    }

    /** The caller now owns the descriptors. */
    List<Fd> takeFds() {
        List<Fd> taken = List.copyOf(fds);
        fds.clear();
        return taken;
    }

    public void closeFds() {
        fds.forEach(Fd::close);
    }

    private void require(int bytes) throws ProtocolFault {
        if (payload.capacity() < bytes) {
            throw new ProtocolFault("%d bytes of payload are too few", payload.capacity());
        }
    }
}
