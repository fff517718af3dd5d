package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.parser.internal.Frames;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Resource;
import io.millrace.ports.internal.live.linux.SystemException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One queue's receive and transmit rings on one interface. The port's thread may close it while a worker uses it.
 *
 * <p>A worker's call and {@link #close} each acquire {@code state} by CAS, so the descriptors and rings are never used
 * once closed, and the worker never waits. Packets that are still in a burst must keep their bytes, so their memory is
 * freed only after both the close and the worker's release. Tested by LivePortTest.closeUnderTraffic.
 */
final class Channel {
    private static final int IDLE = 0;
    /** A burst holds received packets, and the worker has not yet released them. */
    private static final int RELEASE_PENDING = 1;

    private static final int BUSY = 2;
    private static final int CLOSED = 3;

    private final Receiver receiver;
    private final Sender sender;
    private final Resource packetMemory;
    private final Counts counts;
    private final ReceiveBatch batch;
    private final AtomicInteger state = new AtomicInteger(IDLE);
    private final AtomicInteger memoryReferences = new AtomicInteger(2);

    Channel(Receiver receiver, Sender sender, Resource packetMemory, Link link, Counts counts) {
        this.receiver = receiver;
        this.sender = sender;
        this.packetMemory = packetMemory;
        this.counts = counts;
        batch = new ReceiveBatch(counts, link, this);
    }

    /** If this returns more than 0, the caller must later call {@link #release} once, however many receives follow. */
    int receive(Frames burst, @Nullable EchoFilter echoes) {
        int before = enter();
        if (before == CLOSED) {
            return 0;
        }
        int received = 0;
        try {
            if (sender.hasBacklog()) {
                sender.flush();
            }
            batch.begin(burst, echoes);
            receiver.receive(batch);
            received = batch.end();
            if (received == 0 && before == IDLE) {
                receiver.release(); // frees any frames that were read and then dropped
            }
            return received;
        } finally {
            state.setRelease(received > 0 ? RELEASE_PENDING : before);
        }
    }

    void release() {
        if (enter() == CLOSED) {
            freeIfLast();
            return;
        }
        try {
            receiver.release();
        } finally {
            state.setRelease(IDLE);
        }
    }

    boolean send(long packet, int length) {
        int before = enter();
        if (before == CLOSED) {
            counts.add(PortCounter.TX_LINK_DOWN, 1);
            return false;
        }
        try {
            return sender.send(packet, length);
        } finally {
            state.setRelease(before);
        }
    }

    void flush() {
        int before = enter();
        if (before != CLOSED) {
            try {
                sender.flush();
            } finally {
                state.setRelease(before);
            }
        }
    }

    int fd() {
        return receiver.fd();
    }

    long prepareToSleep() {
        return receiver.prepareToSleep();
    }

    boolean mayDuplicate() {
        return receiver.mayDuplicate();
    }

    boolean hasBacklog() {
        return sender.hasBacklog();
    }

    void collectStatistics(Counts portCounts) throws SystemException {
        receiver.collectStatistics(portCounts);
    }

    void setMtu(int mtu) {
        receiver.setMtu(mtu);
    }

    /**
     * Waits for a worker's current call, which never blocks, and flushes the sender. Call it only once. Returns how
     * many frames were left unread.
     */
    int close() {
        int before = state.get();
        while (before == BUSY || !state.compareAndSet(before, CLOSED)) {
            LockSupport.parkNanos(1);
            before = state.get();
        }
        sender.flush();
        int unread = receiver.unread();
        if (before == IDLE) {
            freeIfLast();
        }
        freeIfLast();
        return unread;
    }

    static IllegalStateException usedByTwoThreads() {
        return new IllegalStateException("two threads are using one queue; give each worker its own");
    }

    private void freeIfLast() {
        if (memoryReferences.decrementAndGet() == 0) {
            packetMemory.close();
        }
    }

    /**
     * Marks the channel busy, unless it is closed, and returns its previous state. The caller then has exclusive use
     * until it sets the state again.
     */
    private int enter() {
        while (true) {
            int before = state.get();
            if (before == BUSY) {
                throw usedByTwoThreads();
            }
            if (before == CLOSED || state.compareAndSet(before, BUSY)) {
                return before;
            }
        }
    }
}
