package io.millrace.ports.internal.live.linux;

/** A system call failed. */
public final class SystemException extends Exception {
    private static final long serialVersionUID = 1;

    public final int errno;

    SystemException(String call, int errno) {
        super(call + ": " + Libc.strerror(errno));
        this.errno = errno;
    }

    /** Returns the result of the call just made, unless it is a failure. */
    static long check(String call, long result) throws SystemException {
        if (result == -1) {
            throw new SystemException(call, Libc.errno());
        }
        return result;
    }
}
