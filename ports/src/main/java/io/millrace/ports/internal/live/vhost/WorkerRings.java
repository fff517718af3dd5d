package io.millrace.ports.internal.live.vhost;

import io.millrace.ports.internal.live.linux.Epoll;
import io.millrace.ports.internal.live.linux.Resource;
import io.millrace.ports.internal.live.linux.SystemException;
import org.jspecify.annotations.Nullable;

/** The rings that one worker is to use. The port's thread changes them as front ends come and go. */
public final class WorkerRings implements Resource {
    /** The kicks of the transmit queues. */
    final Epoll kicks = new Epoll(Device.MAX_QUEUE_PAIRS);

    private volatile TransmitQueue[] transmitQueues = {};
    private volatile @Nullable ReceiveQueue receiveQueue;
    private volatile boolean takesOffloadedTcp;

    public WorkerRings() throws SystemException {}

    void assign(TransmitQueue[] toRead, @Nullable ReceiveQueue toWrite, Features features) {
        transmitQueues = toRead;
        receiveQueue = toWrite;
        takesOffloadedTcp = features.takesOffloadedTcp();
    }

    public TransmitQueue[] transmitQueues() {
        return transmitQueues;
    }

    public @Nullable ReceiveQueue receiveQueue() {
        return receiveQueue;
    }

    public boolean takesOffloadedTcp() {
        return takesOffloadedTcp;
    }

    /** After {@link #prepareToSleep}, this descriptor becomes readable when the guest transmits. */
    public int fd() {
        return kicks.fd.number;
    }

    /** Asks the guest for kicks, and returns how long the worker may sleep. */
    public long prepareToSleep() {
        TransmitQueue[] queues = transmitQueues;
        long nanos = Long.MAX_VALUE;
        for (int i = 0; i < queues.length && nanos > 0; i++) {
            // Clearing again could swallow a kick for a queue that has already been found empty.
            nanos = Math.min(nanos, queues[i].prepareToSleep(i == 0 ? kicks : null));
        }
        return transmitQueues == queues ? nanos : 0; // or the kick of a queue that has just started
    }

    /** Close the device first. */
    @Override
    public void close() {
        kicks.close();
    }
}
