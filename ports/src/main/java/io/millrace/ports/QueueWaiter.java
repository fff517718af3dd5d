package io.millrace.ports;

import io.millrace.ports.internal.live.PollWaiter;
import java.util.List;

/** Lets a worker sleep until one of its queues has packets. It is for the thread that reads those queues. */
public sealed interface QueueWaiter extends AutoCloseable permits PollWaiter {
    /**
     * The queues may be of several ports. The waiter holds a file descriptor until the caller closes it.
     *
     * @throws PortException if the process is out of file descriptors, or this is not Linux
     */
    static QueueWaiter of(List<? extends PortQueue> queues) throws PortException {
        return PollWaiter.of(queues);
    }

    /**
     * Returns when a queue may have packets, after {@link #wake}, or when the time is up; now and then sooner. It
     * allocates nothing. Flush first. Once the waiter is closed it returns at once. An interrupt does not end it.
     *
     * @throws IllegalStateException if another thread is waiting here
     */
    void await(long timeoutNanos);

    /** Ends the current sleep, or else the next. Any thread may call it. */
    void wake();

    /** Ends the current sleep. Any thread may call it, also twice. The queues stay open. */
    @Override
    void close();
}
