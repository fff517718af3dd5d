package io.millrace.ports.internal.live.linux;

import static io.millrace.ports.internal.live.linux.SystemException.check;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/** A non-blocking file descriptor that no child process inherits. Its owner must not use it after closing it. */
public final class Fd implements Resource {
    public static final int SOL_SOCKET = 1;

    static final int CLOEXEC = 0x80000;
    static final int NONBLOCK_AND_CLOEXEC = 0x800 | CLOEXEC;

    private static final int SOCK_RAW = 3;
    private static final int O_RDWR = 2;
    private static final int SO_ERROR = 4;
    private static final int SO_SNDBUF = 7;
    private static final int SO_RCVBUF = 8;
    private static final int SO_SNDBUFFORCE = 32;
    private static final int SO_RCVBUFFORCE = 33;

    public final int number;

    private boolean closed;

    Fd(long number) {
        this.number = (int) number;
    }

    public static Fd rawSocket(int family) throws SystemException {
        return new Fd(check("socket", Libc.socket(family, SOCK_RAW | NONBLOCK_AND_CLOEXEC, 0)));
    }

    public static Fd open(String path) throws SystemException {
        return new Fd(check(path, Libc.open(path, O_RDWR | NONBLOCK_AND_CLOEXEC)));
    }

    public static Fd event() throws SystemException {
        return new Fd(check("eventfd", Libc.eventfd(0, NONBLOCK_AND_CLOEXEC)));
    }

    public boolean isEvent() {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/fd/" + number))
                    .toString()
                    .equals("anon_inode:[eventfd]");
        } catch (IOException e) {
            return false;
        }
    }

    public void bind(ByteBuffer address) throws SystemException {
        check("bind", Libc.bind(number, Struct.bytes(address), address.capacity()));
    }

    public ByteBuffer boundAddress(int bytes) throws SystemException {
        ByteBuffer address = Struct.of(bytes);
        check("getsockname", Libc.getsockname(number, Struct.bytes(address), new int[] {bytes}));
        return address;
    }

    public void set(int level, int option, int value) throws SystemException {
        set(level, option, Struct.ofInts(value));
    }

    public void set(int level, int option, ByteBuffer value) throws SystemException {
        check("socket option " + option, Libc.setsockopt(number, level, option, Struct.bytes(value), value.capacity()));
    }

    /** Reads a socket option. Bytes that the kernel does not fill stay zero. */
    public ByteBuffer get(int level, int option, int bytes) throws SystemException {
        ByteBuffer value = Struct.of(bytes);
        check("getsockopt", Libc.getsockopt(number, level, option, Struct.bytes(value), new int[] {bytes}));
        return value;
    }

    /** Returns and clears the socket's pending error, or 0. While an error is pending, every poll returns at once. */
    public int takeError() throws SystemException {
        return get(SOL_SOCKET, SO_ERROR, Integer.BYTES).getInt(0);
    }

    public void growSendBuffer(int bytes) throws SystemException {
        growBuffer(SO_SNDBUFFORCE, SO_SNDBUF, bytes);
    }

    public void growReceiveBuffer(int bytes) throws SystemException {
        growBuffer(SO_RCVBUFFORCE, SO_RCVBUF, bytes);
    }

    /** Sets a buffer's size. Without CAP_NET_ADMIN, the size is capped at the system's limit. */
    private void growBuffer(int forced, int capped, int bytes) throws SystemException {
        try {
            set(SOL_SOCKET, forced, bytes);
        } catch (SystemException unprivileged) {
            set(SOL_SOCKET, capped, bytes);
        }
    }

    public ByteBuffer control(long request, ByteBuffer argument) throws SystemException {
        check("ioctl", Libc.ioctl(number, request, Struct.bytes(argument)));
        return argument;
    }

    public void control(long request, long argument) throws SystemException {
        check("ioctl", Libc.ioctl(number, request, argument));
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            Libc.close(number);
        }
    }
}
