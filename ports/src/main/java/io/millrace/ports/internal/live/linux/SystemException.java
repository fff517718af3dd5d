package io.millrace.ports.internal.live.linux;

/** A system call failed. */
public final class SystemException extends Exception {
    private static final long serialVersionUID = 1;

    public final int errno;

    /** The kernel's or the driver's own words for the cause, which only netlink gives; else empty. */
    public final String explanation;

    SystemException(String call, int errno) {
        this(call, errno, "");
    }

    SystemException(String call, int errno, String explanation) {
        super(call + ": " + Libc.strerror(errno));
        this.errno = errno;
        this.explanation = explanation;
    }

    /** Returns the result of the call just made, unless it is a failure. */
    static long check(String call, long result) throws SystemException {
        if (result == -1) {
            throw new SystemException(call, Libc.errno());
        }
        return result;
    }
}
