package io.millrace.ports.internal.live.linux;

import static io.millrace.ports.internal.live.linux.SystemException.check;

import io.millrace.hash.internal.Scratch;
import java.lang.ref.Reference;

/**
 * One descriptor that becomes readable when any of several eventfds is signalled. It is edge-triggered, so the eventfds
 * need never be read. That matters when they are another process's, which could make a read block.
 */
public final class Epoll implements Resource {
    private static final int ADD = 1;
    private static final int DELETE = 2;
    private static final int READABLE_EDGE = 1 | 1 << 31;
    /** An {@code epoll_event} has 12 bytes on x86-64, and 16 elsewhere. We use only its first field. */
    private static final int EVENT_BYTES = 16;

    public final Fd fd;

    private final int capacity;
    private final Scratch events;

    public Epoll(int capacity) throws SystemException {
        this.capacity = capacity;
        events = new Scratch(capacity * EVENT_BYTES);
        fd = new Fd(check("epoll_create", Libc.epoll_create1(Fd.CLOEXEC)));
    }

    public void add(Fd event) throws SystemException {
        byte[] interest = Struct.bytes(Struct.of(EVENT_BYTES).putInt(READABLE_EDGE));
        check("epoll_ctl", Libc.epoll_ctl(fd.number, ADD, event.number, interest));
    }

    /** Closing an eventfd does not remove it while another process has it open, so call this first. */
    public void remove(Fd event) {
        Libc.epoll_ctl(fd.number, DELETE, event.number, new byte[EVENT_BYTES]);
    }

    /** Forgets the signals so far. It neither blocks nor allocates. */
    public void clear() {
        Libc.epoll_wait(fd.number, events.address, capacity, 0);
        Reference.reachabilityFence(events);
    }

    @Override
    public void close() {
        fd.close();
    }
}
