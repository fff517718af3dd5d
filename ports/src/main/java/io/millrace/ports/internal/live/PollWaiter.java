package io.millrace.ports.internal.live;

import io.millrace.ports.PortException;
import io.millrace.ports.PortQueue;
import io.millrace.ports.QueueWaiter;
import java.util.List;

/** Makes waiters. */
public final class PollWaiter {
    private PollWaiter() {}

    public static QueueWaiter of(List<? extends PortQueue> queues) throws PortException {
        throw new PortException("this build has no live ports to wait for");
    }
}
