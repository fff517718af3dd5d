package io.millrace.ports.internal.live.linux;

import static io.millrace.ports.internal.live.linux.SystemException.check;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * A connected Unix socket that carries bytes and descriptors, and never blocks. One thread uses it.
 *
 * <pre>
 *  0        56      72        88            120
 *  | msghdr | iovec | cmsghdr | descriptors | data |
 * </pre>
 */
public final class UnixStream implements Resource {
    /** The most descriptors that one call carries. The kernel closes any more that arrive. */
    public static final int MAX_FDS = 8;
    /** What {@link #receive} returns once the peer has closed. */
    public static final int END = -1;

    private static final int MSG_IOV = 16;
    private static final int MSG_IOVLEN = MSG_IOV + Long.BYTES;
    private static final int MSG_CONTROL = MSG_IOVLEN + Long.BYTES;
    private static final int MSG_CONTROLLEN = MSG_CONTROL + Long.BYTES;
    private static final int IOV_BASE = MSG_CONTROLLEN + 2 * Long.BYTES;
    private static final int IOV_LEN = IOV_BASE + Long.BYTES;
    private static final int CMSG_LEN = IOV_LEN + Long.BYTES;
    private static final int CMSG_LEVEL = CMSG_LEN + Long.BYTES;
    private static final int CMSG_TYPE = CMSG_LEVEL + Integer.BYTES;
    private static final int FDS = CMSG_TYPE + Integer.BYTES;
    private static final int DATA = FDS + MAX_FDS * Integer.BYTES;
    private static final int DATA_BYTES = 512;

    private static final int SCM_RIGHTS = 1;
    private static final int MSG_NOSIGNAL = 0x4000;
    private static final int MSG_CMSG_CLOEXEC = 0x40000000;

    public final Fd fd;

    private final Scratch memory = new Scratch(DATA + DATA_BYTES);
    private final long base = memory.address;

    /** Takes ownership of the socket. */
    public UnixStream(Fd fd) {
        this.fd = fd;
        Memory.putLong(base + MSG_IOV, base + IOV_BASE);
        Memory.putLong(base + MSG_IOVLEN, 1);
        Memory.putLong(base + MSG_CONTROL, base + CMSG_LEN);
        Memory.putLong(base + IOV_BASE, base + DATA);
    }

    /** Reads into a buffer that has room, and adds any descriptors to {@code fds}. Returns the bytes, or {@link #END}. */
    public int receive(ByteBuffer into, List<Fd> fds) throws SystemException {
        Memory.putLong(base + IOV_LEN, Math.min(into.remaining(), DATA_BYTES));
        Memory.putLong(base + MSG_CONTROLLEN, DATA - CMSG_LEN);
        long result = Libc.recvmsg(fd.number, base, MSG_CMSG_CLOEXEC);
        if (result < 0 && Libc.errno() == Errno.EAGAIN) {
            return 0;
        }
        int bytes = (int) check("recvmsg", result);
        if (Memory.getLong(base + MSG_CONTROLLEN) > 0 && Memory.getInt(base + CMSG_TYPE) == SCM_RIGHTS) {
            long end = CMSG_LEN + Memory.getLong(base + CMSG_LEN);
            for (long at = FDS; at < end; at += Integer.BYTES) {
                fds.add(new Fd(Memory.getInt(base + at)));
            }
        }
        into.put(memory.buffer().slice(DATA, bytes));
        return bytes == 0 ? END : bytes;
    }

    /** Writes some of a buffer, and returns how many bytes. The descriptors have gone too, unless that is 0. */
    public int send(ByteBuffer from, List<Fd> fds) throws SystemException {
        if (fds.size() > MAX_FDS) {
            throw new IllegalArgumentException(fds.size() + " descriptors are too many for one message");
        }
        int offered = Math.min(from.remaining(), DATA_BYTES);
        memory.buffer().put(DATA, from, from.position(), offered);
        Memory.putLong(base + IOV_LEN, offered);
        int controlBytes = FDS - CMSG_LEN + fds.size() * Integer.BYTES;
        Memory.putLong(base + MSG_CONTROLLEN, fds.isEmpty() ? 0 : controlBytes);
        Memory.putLong(base + CMSG_LEN, controlBytes);
        Memory.putInt(base + CMSG_LEVEL, Fd.SOL_SOCKET);
        Memory.putInt(base + CMSG_TYPE, SCM_RIGHTS);
        for (int i = 0; i < fds.size(); i++) {
            Memory.putInt(base + FDS + (long) i * Integer.BYTES, fds.get(i).number);
        }
        long result = Libc.sendmsg(fd.number, base, MSG_NOSIGNAL);
        Reference.reachabilityFence(memory);
        int bytes = result < 0 && Libc.errno() == Errno.EAGAIN ? 0 : (int) check("sendmsg", result);
        from.position(from.position() + bytes);
        return bytes;
    }

    @Override
    public void close() {
        fd.close();
    }
}
