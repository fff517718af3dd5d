package io.millrace.ports.internal.live;

import io.millrace.ports.internal.live.linux.Resource;
import io.millrace.ports.internal.live.linux.SystemException;

/**
 * Turns reception off and on for a binding's queues, so that another process can take the interface's traffic. Any
 * thread may call it. Once closed it does nothing.
 */
final class ReceiveControl implements Resource {
    interface Mechanism {
        void setReceiving(int queue, boolean receiving) throws SystemException;
    }

    private final int queues;
    private final Mechanism mechanism;
    private boolean receiving = true;
    private boolean closed;

    ReceiveControl(int queues, Mechanism mechanism) {
        this.queues = queues;
        this.mechanism = mechanism;
    }

    /** For a binding that takes no frames from other processes, or that has no way to stop receiving. */
    static ReceiveControl none() {
        return new ReceiveControl(0, (queue, receiving) -> {});
    }

    synchronized void setReceiving(boolean wanted) {
        if (closed || wanted == receiving) {
            return;
        }
        receiving = wanted;
        for (int queue = 0; queue < queues; queue++) {
            try {
                mechanism.setReceiving(queue, wanted);
            } catch (SystemException e) {
                // The queue is already in that state, or its interface has gone, which the port's thread will handle.
            }
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
    }
}
