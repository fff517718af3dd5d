package io.millrace.ports.internal.live;

import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Errno;
import java.util.concurrent.atomic.AtomicLongArray;

/** A value for each {@link PortCounter}. One thread adds at a time, and any may read. */
@SuppressWarnings("EnumOrdinal") // an index that never leaves this class
final class Counts {
    /** A cache line at each end keeps two workers' counts apart. */
    private static final int PADDING = 8;

    private final AtomicLongArray values = new AtomicLongArray(PortCounter.values().length + 2 * PADDING);

    void add(PortCounter counter, long amount) {
        int index = PADDING + counter.ordinal();
        values.setOpaque(index, values.getPlain(index) + amount);
    }

    void sent(int packets, long bytes) {
        add(PortCounter.TX_PACKETS, packets);
        add(PortCounter.TX_BYTES, bytes);
    }

    /** Counts packets that a system call would not take. */
    void unsent(int packets, int errno) {
        PortCounter why = switch (errno) {
            case Errno.EAGAIN, Errno.ENOBUFS, Errno.ENOMEM -> PortCounter.TX_FULL;
            case Errno.ENETDOWN, Errno.ENXIO, Errno.EIO, Errno.EBADFD -> PortCounter.TX_LINK_DOWN;
            case Errno.EMSGSIZE -> PortCounter.TX_TOO_LONG;
            default -> PortCounter.TX_REFUSED;
        };
        add(why, packets);
    }

    long get(PortCounter counter) {
        return values.getOpaque(PADDING + counter.ordinal());
    }
}
