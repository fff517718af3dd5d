package io.millrace.ports.internal.live.linux;

import static io.millrace.ports.internal.live.linux.SystemException.check;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import java.lang.ref.Reference;

/**
 * Signals another process's eventfds, without blocking or allocating. One thread uses it at a time.
 *
 * <p>A {@code write} would not do. The other process shares the descriptor's flags, so it could clear O_NONBLOCK, fill
 * the counter, and hold our thread for ever. The kernel's own signal never waits, and Linux AIO sends one when a request
 * completes. The request here polls the eventfd itself, which is always readable or writable, so it completes at once.
 *
 * <pre>
 *  0      64                 72                 88
 *  | iocb | the iocb's address | a timeout of zero | io_event ... |
 * </pre>
 */
public final class Signaller {
    private static final int OPCODE = 16;
    private static final int FILDES = 20;
    private static final int POLL_EVENTS = 24;
    private static final int FLAGS = 56;
    private static final int RESFD = 60;
    private static final int REQUESTS = 64;
    private static final int TIMEOUT = REQUESTS + Long.BYTES;
    private static final int COMPLETIONS = TIMEOUT + 2 * Long.BYTES;
    private static final int COMPLETION_BYTES = 32;
    private static final int MAX_COMPLETIONS = 4;

    private static final int IOCB_CMD_POLL = 5;
    private static final int IOCB_FLAG_RESFD = 1;
    private static final int POLLIN_OR_POLLOUT = 1 | 4;
    /** A thread has one request outstanding at a time, so this bounds the threads. */
    private static final int MAX_OUTSTANDING = 512;

    private static final Host.Calls CALLS = Host.calls();

    /** The process has one context and keeps it, since destroying one takes the kernel tens of milliseconds. */
    private static long sharedContext;

    private final long context;
    private final Scratch memory = new Scratch(COMPLETIONS + MAX_COMPLETIONS * COMPLETION_BYTES);

    public Signaller() throws SystemException {
        context = context();
        long base = memory.address;
        Memory.putChar(base + OPCODE, IOCB_CMD_POLL);
        Memory.putLong(base + POLL_EVENTS, POLLIN_OR_POLLOUT);
        Memory.putInt(base + FLAGS, IOCB_FLAG_RESFD);
        Memory.putLong(base + REQUESTS, base);
    }

    public void signal(Fd event) {
        long base = memory.address;
        Memory.putInt(base + FILDES, event.number);
        Memory.putInt(base + RESFD, event.number);
        Libc.syscall(CALLS.ioSubmit(), context, 1, base + REQUESTS, 0, 0);
        Libc.syscall(CALLS.ioGetEvents(), context, 0, MAX_COMPLETIONS, base + COMPLETIONS, base + TIMEOUT);
        Reference.reachabilityFence(memory);
    }

    private static synchronized long context() throws SystemException {
        if (sharedContext == 0) {
            var result = new Scratch(Long.BYTES);
            check("io_setup", Libc.syscall(CALLS.ioSetup(), MAX_OUTSTANDING, result.address, 0, 0, 0));
            sharedContext = Memory.getLong(result.address);
            Reference.reachabilityFence(result);
        }
        return sharedContext;
    }
}
