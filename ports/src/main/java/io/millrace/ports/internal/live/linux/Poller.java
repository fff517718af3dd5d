package io.millrace.ports.internal.live.linux;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import java.lang.ref.Reference;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Sleeps until a descriptor is readable or another thread wakes it, and allocates nothing. One thread watches and
 * sleeps; any may wake and close.
 *
 * <pre>
 *  0          16    24      32       40
 *  | timespec | one | taken | pollfd | pollfd ...      the first pollfd is the event that wakes it
 * </pre>
 */
public final class Poller implements Resource {
    private static final int SECONDS = 0;
    private static final int NANOS = SECONDS + Long.BYTES;
    private static final int ONE = NANOS + Long.BYTES;
    private static final int TAKEN = ONE + Long.BYTES;
    private static final int FDS = TAKEN + Long.BYTES;
    private static final int POLLFD_BYTES = 8;
    private static final int EVENTS = 4;
    private static final int RETURNED_EVENTS = 6;
    private static final int POLLIN = 1;
    private static final long NANOS_PER_SECOND = 1_000_000_000;
    private static final int CLOSED = Integer.MIN_VALUE;

    private final Scratch memory;
    private final Fd event;
    private final int capacity;
    /**
     * Counts the threads that are using the eventfd. The last one closes it, so that none writes to a reused
     * descriptor.
     */
    private final AtomicInteger users = new AtomicInteger();

    private int watched;

    public Poller(int capacity) throws SystemException {
        this.capacity = capacity;
        memory = new Scratch(FDS + (1 + capacity) * POLLFD_BYTES);
        Memory.putLong(memory.address + ONE, 1);
        event = Fd.event();
        put(0, event.number);
    }

    /** Adds a descriptor for the next sleep only. */
    public void watch(int fd) {
        int index = Objects.checkIndex(watched, capacity);
        put(1 + index, fd);
        watched = index + 1;
    }

    /** Returns at once if it is closed. */
    public void sleep(long nanos) {
        int count = 1 + watched;
        watched = 0;
        if (nanos <= 0 || !enter()) {
            return;
        }
        long base = memory.address;
        Memory.putLong(base + SECONDS, nanos / NANOS_PER_SECOND);
        Memory.putLong(base + NANOS, nanos % NANOS_PER_SECOND);
        if (Libc.ppoll(base + FDS, count, base + SECONDS, 0) > 0 && Memory.getChar(base + FDS + RETURNED_EVENTS) != 0) {
            Libc.read(event.number, base + TAKEN, Long.BYTES);
        }
        leave();
    }

    public void wake() {
        if (enter()) {
            signal();
            leave();
        }
    }

    public boolean isClosed() {
        return users.get() < 0;
    }

    @Override
    public void close() {
        if (enter()) {
            users.updateAndGet(count -> count | CLOSED);
            signal();
            leave();
        }
    }

    private void signal() {
        Libc.write(event.number, memory.address + ONE, Long.BYTES);
    }

    private void put(int index, int fd) {
        long at = memory.address + FDS + (long) index * POLLFD_BYTES;
        Memory.putInt(at, fd);
        Memory.putChar(at + EVENTS, POLLIN);
        Reference.reachabilityFence(memory);
    }

    private boolean enter() {
        for (int count = users.get(); count >= 0; count = users.get()) {
            if (users.compareAndSet(count, count + 1)) {
                return true;
            }
        }
        return false;
    }

    private void leave() {
        if (users.decrementAndGet() == CLOSED) {
            event.close();
        }
        Reference.reachabilityFence(memory);
    }
}
