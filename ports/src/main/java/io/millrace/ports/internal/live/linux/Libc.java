package io.millrace.ports.internal.live.linux;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;

/**
 * The C library of 64-bit Linux, by JNA's direct mapping. Forms that take an address allocate nothing, and serve the
 * packet path. Forms that take an array copy it in and out. A failure is -1, and then {@link #errno} has the cause.
 */
public final class Libc {
    static {
        Native.register(Libc.class, NativeLibrary.getProcess());
    }

    private Libc() {}

    public static int errno() {
        return Native.getLastError();
    }

    public static native long read(int fd, long buffer, long bytes);

    public static native long write(int fd, long buffer, long bytes);

    public static native long send(int fd, long buffer, long bytes, int flags);

    public static native long recv(int fd, long buffer, long bytes, int flags);

    public static native int ppoll(long fds, long count, long timeout, long signals);

    static native int socket(int family, int type, int protocol);

    static native int open(String path, int flags);

    static native int eventfd(int value, int flags);

    static native int close(int fd);

    static native int bind(int fd, byte[] address, int bytes);

    static native int getsockname(int fd, byte[] address, int[] bytes);

    static native int listen(int fd, int backlog);

    static native int accept4(int fd, long address, long bytes, int flags);

    static native int connect(int fd, byte[] address, int bytes);

    static native long sendmsg(int fd, long message, int flags);

    static native long recvmsg(int fd, long message, int flags);

    static native int epoll_create1(int flags);

    static native int epoll_ctl(int epoll, int operation, int fd, byte[] event);

    static native int epoll_wait(int epoll, long events, int count, int timeoutMillis);

    static native int fstatfs(int fd, byte[] statistics);

    static native long lseek(int fd, long offset, int whence);

    static native int geteuid();

    static native int setsockopt(int fd, int level, int name, byte[] value, int bytes);

    static native int getsockopt(int fd, int level, int name, byte[] value, int[] bytes);

    static native int ioctl(int fd, long request, byte[] argument);

    static native int ioctl(int fd, long request, long argument);

    static native long mmap(long address, long bytes, int protection, int flags, int fd, long offset);

    static native int munmap(long address, long bytes);

    static native int madvise(long address, long bytes, int advice);

    static native long syscall(long number, long first, long second, long third, long fourth, long fifth);

    static native long syscall(long number, long command, byte[] argument, long bytes);

    static native String strerror(int errno);
}
